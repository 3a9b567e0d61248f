"""Onsets and durations: their unit, and the clock that the onsets count on."""

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.datasets.facts import FILE, RULE, SETTINGS
from saliency_bench.datasets.own_data.headings import MILLISECONDS
from saliency_bench.datasets.own_data.settings import add_lines
from saliency_bench.datasets.own_data.table import (
    OBSERVER,
    Table,
    changes,
    count_of,
    for_each,
    in_order,
)
from saliency_bench.datasets.own_data.trials import ON_AN_IMAGE, is_scattered, pieces

_PLAUSIBLE_MS = (10, 9000)
"""A typical fixation, or step between two, that lies outside raises a question about its unit."""
_LATE_MS = 3000
"""Many trials that begin later than this raise a question about the clock."""


def to_milliseconds(table: Table) -> None:
    """Apply the stated units, and turn the times of samples into onsets."""
    if "duration" in table:
        _apply_unit(table, "duration", "duration")
        _ask_about_unit(table, "duration", table["duration"])
    if "onset" in table:
        _apply_unit(table, "onset", "onset")
        _ask_about_unit(table, "onset", _steps(table, "onset", table.key(*ON_AN_IMAGE, "eye")))
        # Where each sample has a time of its own, the duration may be the sample's as well.
        merged = "last onset" in table and "duration" in table and not table.header.format.merge
        if merged and np.mean(table["last onset"] - table["onset"] > table["duration"]) > 0.5:
            table.give_up("duration", "its column holds each sample's duration")
    elif "time" in table and "onset" not in table.unusable:
        _onsets_from_samples(table)
    elif "time" in table.unusable:
        table.give_up("onset", table.unusable["time"])


def _stated_unit(table: Table, fact: str) -> str | None:
    return table.stated.duration_unit if fact == "duration" else table.stated.onset_unit


def _apply_unit(table: Table, role: str, fact: str) -> None:
    own, stated = table.header.milliseconds(role), _stated_unit(table, fact)
    title, name = table.header.title(role), fact.capitalize()
    if own and stated and own != MILLISECONDS[stated]:
        table.unusable[fact] = (
            f"'{title}' is in another unit than {fact}_unit says. Delete that line of dataset.toml"
        )
    elif stated and not own:
        _scale(table, role, MILLISECONDS[stated])
        table.learn(name, f"The column '{title}', in {stated}", SETTINGS)
    elif own:
        unit = next(unit for unit, size in MILLISECONDS.items() if size == own)
        table.learn(name, f"The column '{title}', in {unit}", FILE)
    else:
        source = FILE if table.header.is_the_trackers(role) else RULE
        table.learn(name, f"The column '{title}', in ms", source)


def _scale(table: Table, role: str, factor: float) -> None:
    ends = ["slide start", "slide end"] if role == "time" else []
    for name in (name for name in (role, f"last {role}", *ends) if name in table):
        table.columns[name] = table[name] * factor


def _steps(table: Table, role: str, trial: Array) -> Array:
    """For each row, the time until its trial's next fixation; NaN for the last one."""
    order, steps = in_order(trial, table[role]), np.full(len(table), np.nan)
    steps[order[:-1]] = np.where(changes(order, trial)[1:], np.nan, np.diff(table[role][order]))
    return steps


def _typical(values: Array) -> float:
    positive = values[values > 0]
    return float(np.median(positive)) if len(positive) else np.nan


def _ask_about_unit(table: Table, fact: str, lengths: Array) -> None:
    typical = _typical(lengths)
    known = table.header.milliseconds(fact) or _stated_unit(table, fact)
    if not known and (typical < _PLAUSIBLE_MS[0] or typical > _PLAUSIBLE_MS[1]):
        unit = "s" if typical < _PLAUSIBLE_MS[0] else "us" if typical < 1e7 else "ns"
        table.unusable[fact] = (
            f"by '{table.header.title(fact)}', a typical fixation takes {typical:g}, which is too "
            f"{'small' if unit == 's' else 'large'} for milliseconds. State the unit "
            + add_lines(f'{fact}_unit = "{unit}"')
        )


def _onsets_from_samples(table: Table) -> None:
    """A fixation's onset is its first sample's time, counted from the slide's first sample."""
    _apply_unit(table, "time", "onset")
    if not (table.header.milliseconds("time") or table.stated.onset_unit):
        # Pro Lab has written this column in two units, which differ by a factor of 1000.
        durations = table.columns.get("duration", np.nan)
        spans = table["last time"] - table["time"]
        ratio = _typical(
            np.where(spans > 0, spans, _steps(table, "time", table["run"])) / durations
        )
        title = table.header.title("time")
        if 0.1 < ratio < 10 or 100 < ratio < 10_000:
            _scale(table, "time", 1 if ratio < 10 else 1e-3)
            unit = "ms" if ratio < 10 else "μs"
            table.learn("Onset", f"The column '{title}', in {unit}, as the durations show", FILE)
        else:
            table.unusable["onset"] = f"'{title}' has no unit. State it " + add_lines(
                'onset_unit = "us"  # or "ms"'
            )
    table.columns["onset"] = table["time"] - table["slide start"]
    if "duration" in table and "onset" not in table.unusable:
        _compare_with_durations(table)


def _compare_with_durations(table: Table) -> None:
    """Find the fixations whose samples cover less time than their stated duration."""
    spans = table["last time"] - table["time"]
    step = _typical(spans / np.maximum(table["samples"] - 1, 1))
    missing = table["duration"] - spans
    if table.header.snapshots:
        # Pro Lab states the duration of the fixation in the scene camera, not of the mapped one.
        other = np.abs(missing - step) > 2 * step
        table.columns["duration"] = np.where(other, spans + step, table["duration"])
        return
    first, last = table["time"] == table["slide start"], table["last time"] == table["slide end"]
    inner = missing[~first & ~last & ~np.isnan(missing)]
    if len(inner) and np.quantile(np.abs(inner), 0.9) <= 3 * step:
        # Where the export lacks the slide before, this alone shows that a fixation began on it.
        table.columns["early"] |= first & ~last & (missing > max(inner.max(), step) + step)


def onsets_count_on(table: Table) -> bool:
    """Whether the onsets are, or may be, on the recording's clock."""
    stated, header = table.stated.clock, table.header
    if "slide start" in table and "onset" not in header.positions:
        return stated == "recording"
    if header.format.recording_clock and header.is_the_trackers("onset"):
        if stated == "trial":
            table.unusable["onset"] = (
                f"{header.format.name} counts '{header.title('onset')}' from the recording's "
                'start, but dataset.toml says clock = "trial". Delete that line'
            )
        return True
    if stated or not (_begin_late(table) or _never_overlap(table)):
        return stated == "recording"
    table.unusable.setdefault(
        "onset",
        f"'{header.title('onset')}' seems to run on from one trial to the next. To count from each "
        "trial's first fixation, add "
        + add_lines('clock = "recording"  # or "trial", if it does count from each trial\'s start'),
    )
    return True


def _begin_late(table: Table) -> bool:
    firsts = for_each(table.key(*ON_AN_IMAGE), np.fmin, table["onset"])
    return "onset" not in table.unusable and bool(np.mean(firsts > _LATE_MS) > 0.25)


def _never_overlap(table: Table) -> bool:
    """Whether each observer's trials follow each other in time. On own clocks they overlap."""
    whole, parts = table.key(*ON_AN_IMAGE), pieces(table, "onset")
    trials = count_of(whole if is_scattered(parts, whole) else parts)
    for observer in (table.key(*OBSERVER), table.key("recording", "subject")):
        order = in_order(observer, table["onset"])
        stretches = changes(order, observer, whole)
        at_once = (np.diff(table["onset"][order]) == 0) & ~changes(order, observer)[1:]
        several = count_of(observer) < count_of(whole)
        if (
            several
            and np.count_nonzero(stretches) <= trials
            and not (at_once & stretches[1:]).any()
        ):
            return True
    return False


def count_from_the_trial(table: Table, *, counts_on: bool) -> None:
    """Put the onsets on each trial's own clock."""
    source = SETTINGS if table.stated.clock else FILE
    if not counts_on and table.header.format.name == "EyeLink ASC":
        message = table.stated.onset_message
        start = f"the message '{message}'" if message else "IMGLOAD in a recording, or else START"
        table.learn("Clock", f"Onsets count from {start}", RULE if message is None else SETTINGS)
    elif not counts_on:
        source = RULE if source == FILE and not table.header.format.name else source
        table.learn("Clock", "Onsets count from each trial's start", source)
    elif "trial" in table.unusable:
        table.give_up("onset", table.unusable["trial"])
    else:
        onsets = np.where(table["early"], np.nan, table["onset"])
        starts = for_each(table["viewing"], np.fmin, onsets)[table["viewing"]]
        table.columns["onset"] = table["onset"] - starts
        table.learn(
            "Clock", "The recording's; onsets count from each trial's first fixation", source
        )
        if "onset" not in table.unusable:
            table.notes.append("Onsets count from each trial's first fixation.")
    if "onset" in table:  # A change of unit must not move an onset across the edge of a window.
        table.columns["onset"] = np.round(table["onset"], 3)
