"""From rows that may be samples, saccades or messages to one row for each fixation."""

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.datasets.facts import FILE, RULE, SETTINGS
from saliency_bench.datasets.own_data.settings import add_lines
from saliency_bench.datasets.own_data.table import (
    OBSERVER,
    Table,
    changes,
    count_of,
    for_each,
    in_order,
    runs,
)

NO_FIXATIONS, _REPEATS = "that are no fixations", "that repeat a fixation"
_FIXATION_WORDS = {"fixation", "fix", "fixa", "efix"}
_OTHER_EVENTS = {
    *("saccade", "sacc", "sac", "esacc", "blink", "eblink", "pursuit", "smooth pursuit", "purs"),
    *("pso", "noise", "lost", "missing", "invalid", "unclassified", "undefined", "eyesnotfound"),
}
_ROWS_LINE = add_lines('rows = "samples"  # or "fixations", if each row is a fixation of its own')


def to_fixations(table: Table) -> None:
    """Also add the columns `run` (an observer's consecutive rows on one slide) and `early`."""
    blank = np.isnan(table["x"]) & np.isnan(table["y"])
    has_event = ~_is_one_of(table, "event", {""}) if "event" in table else ~blank
    if table.header.snapshots:  # Elsewhere in the room, nothing is mapped.
        table.skip(~has_event, NO_FIXATIONS)
    else:
        # A message or a mouse click without an image does not interrupt the image around it.
        aside = ~_is_one_of(table, "sensor", {"eye tracker"}) if "sensor" in table else False
        table.skip(table["nameless"] & (aside | ~has_event), NO_FIXATIONS)
    _mark_runs(table)
    if "time" in table and "subject" in table and _is_out_of_order(table):
        table.take(in_order(table.key("recording", "subject"), table["time"]))
        _mark_runs(table)
    if "time" in table:
        table.columns["slide start"] = for_each(table["run"], np.fmin, table["time"])[table["run"]]
        table.columns["slide end"] = for_each(table["run"], np.fmax, table["time"])[table["run"]]
    table.skip(~_are_fixations(table), NO_FIXATIONS)
    table.columns["early"] = np.zeros(len(table), np.bool_)
    if len(table):
        (_merge_a_trackers_samples if table.header.format.merge else _merge_plain_samples)(table)


def _is_one_of(table: Table, role: str, words: set[str]) -> Array:
    return np.array([name.casefold() in words for name in table.names[role]])[table[role]]


def _mark_runs(table: Table) -> None:
    observer = table.key(*OBSERVER)
    table.columns["run"] = runs(in_order(observer), observer, table.key("image", "trial"))


def _is_out_of_order(table: Table) -> bool:
    """Whether the samples were sorted by something else than their time."""
    time, recording = table["time"], table.key("recording", "subject")
    order = in_order(recording)
    falls = (np.diff(time[order]) < 0) & ~changes(order, recording, table["part"])[1:]
    if (falls & ~changes(order, table["run"])[1:]).any():
        return True
    if not falls.any() or "id" not in table:
        return False
    # Between slides, the clock may also have begun again. Then the fixations' numbers disagree.
    order = in_order(recording, time)
    order = order[_are_fixations(table)[order]]
    numbers = np.array([int(n) if n.isdecimal() else -1 for n in table.names["id"]], object)
    same = ~changes(order, recording)[1:]
    at_once = (np.diff(time[order]) == 0) & changes(order, table["image"])[1:]
    return not (same & (at_once | (np.diff(numbers[table["id"][order]]) < 0))).any()


def _are_fixations(table: Table) -> Array:
    """A fixation may lack a position: it is dropped later, and keeps its index."""
    blank = np.isnan(table["x"]) & np.isnan(table["y"])
    if "event" in table:
        return _is_one_of(table, "event", set(table.header.format.fixation))
    for role in [role for role in table.columns if role.startswith("event ")]:
        marked = _is_one_of(table, role, _FIXATION_WORDS)
        if marked.any() and _is_one_of(table, role, _OTHER_EVENTS).any():
            table.learn("Events", f"Only the fixations of the column '{role[6:]}'", RULE)
            return marked
    return np.asarray(~(blank & bool(table.header.format.merge)))


def _merge_a_trackers_samples(table: Table) -> None:
    order = in_order(table.key(*OBSERVER, "eye"))
    same = [table[role] for role in (["id"] if "id" in table else ["x", "y"])]
    fixation = runs(order, table["run"], table.key("eye"), *same)
    if "id" in table:
        # The tracker's number stays the same when the next slide appears during a fixation.
        # An onset of 0 shows that the numbers began again with the slide.
        alike = [table[role] for role in ("onset", "duration") if role in table][:1]
        goes_on = ~changes(order, table.key(*OBSERVER, "eye"), table["id"], *alike)
        if "onset" in table:
            goes_on &= table["onset"][order] != 0
        table.columns["early"][order] = goes_on & changes(order, fixation)
        table.learn_column("Samples", "id", " numbers the fixations")
    else:
        _mark_positions_from_another_slide(table)
        table.learn("Samples", "Consecutive rows with one position are one fixation", RULE)
    _merge(table, fixation, mean=table.header.format.merge == "mean")
    if {"id", "subject", "onset"} <= table.columns.keys():
        distinct = count_of(table.key(*OBSERVER, "eye", "image", "trial", "id", "onset"))
        if distinct < 0.9 * len(table):
            table.doubts.append(
                "the rows of one fixation do not follow each other. Sort them in the order in "
                "which they were recorded."
            )


def _mark_positions_from_another_slide(table: Table) -> None:
    """A sample at the position of the last one on the cross continues that fixation."""
    order = in_order(track := table.key(*OBSERVER, "eye"))
    after_another_slide = np.roll(table["image"][order] < 0, 1) & changes(order, table["run"])
    stays = ~changes(order, track, table["x"], table["y"]) & ~np.isnan(table["x"][order])
    table.columns["early"][order] = after_another_slide & stays


def _merge_plain_samples(table: Table) -> None:
    order, stated = in_order(track := table.key("run", "eye")), table.stated.rows
    lost = (table["x"] == 0) & (table["y"] == 0) & (table.stated.origin != "center")
    empty = (np.isnan(table["x"]) & np.isnan(table["y"])) | lost
    position = runs(order, track, empty, table["x"], table["y"])
    index = runs(order, track, empty, table["index"]) if "index" in table else None
    # An index that changes with every row counts the rows, which need not be fixations.
    if index is not None and count_of(index[~empty]) < np.count_nonzero(~empty):
        fixation = index if stated == "samples" else runs(order, position, index)
    else:
        fixation = position
    lengths = np.bincount(fixation[~empty])
    all_repeat = lengths.any() and not (lengths == 1).any()
    if stated == "samples" or (
        all_repeat and not stated and (index is None or fixation is not position)
    ):
        _mark_positions_from_another_slide(table)
        table.columns["fixation"] = fixation
        if fixation is position:
            table.columns.pop("index", None)
        table.skip(empty, NO_FIXATIONS)
        _merge(table, table.columns.pop("fixation"), mean=fixation is index)
        how = "one index" if fixation is index else "one position"
        source = SETTINGS if stated else RULE
        table.learn("Samples", f"Consecutive rows with {how} are one fixation", source)
    else:
        source = SETTINGS if stated else FILE if table.header.format.name else RULE
        table.learn("Samples", "Each row is one fixation", source)
        if source == RULE:
            repeats = np.count_nonzero(~empty) - count_of(position[~empty])
            _ask_about_samples(table, order, empty, int(repeats))


def _ask_about_samples(table: Table, order: Array, empty: Array, repeats: int) -> None:
    count = np.count_nonzero(~empty)
    if repeats > max(10, 0.15 * count):
        table.doubts.append(
            f"{repeats:,} of its {count:,} rows have the position of the row before them, so they "
            f"may be samples, several for each fixation. Say what they are {_ROWS_LINE}"
        )
    for role in (role for role in ("index", "onset") if role in table and "subject" in table):
        again = ~changes(order, table["run"], table.key("eye"), table[role])
        if (rows := np.count_nonzero(again & ~np.isnan(table[role][order]))) > 10 + count / 3:
            table.doubts.append(
                f"{rows:,} of its {count:,} rows have the {role} of the row before them. If "
                'each eye has a row, name the eye\'s column under [columns], as in eye = "EYE". '
                "If the observer saw the image twice, give the viewings different numbers in a "
                f"column called trial or block. Otherwise say what the rows are {_ROWS_LINE}"
            )
    if "index" not in table and np.count_nonzero(empty) > 2 + count / 2:
        table.unusable["index"] = (
            f"{np.count_nonzero(empty):,} rows have no position. They may be saccades between "
            f"samples, or fixations that were lost and keep their index. Say which {_ROWS_LINE}"
        )


def _merge(table: Table, fixation: Array, *, mean: bool) -> None:
    """Keep the first row of each fixation, and give it the values of the whole."""
    rows = np.arange(len(table), dtype=np.int32)
    firsts = for_each(fixation, np.minimum, rows)[fixation] == rows
    own = fixation[firsts]
    whole = {}
    for role in (r for r in ("x", "y", "other_x", "other_y", "duration") if r in table):
        known = ~np.isnan(table[role])
        if mean and role != "duration":
            totals = np.bincount(fixation, np.where(known, table[role], 0))[own]
            counts = np.bincount(fixation, known)[own]
            whole[role] = totals / np.where(counts, counts, np.nan)
        else:
            last = for_each(fixation, np.maximum, np.where(known, rows, -1))[own]
            whole[role] = np.where(last >= 0, table[role][last], np.nan)
    for role in (role for role in ("time", "onset") if role in table):
        whole[f"last {role}"] = for_each(fixation, np.fmax, table[role])[own]
    whole["samples"] = np.bincount(fixation)[own].astype(np.int32)
    table.skip(~firsts, _REPEATS)
    table.columns |= whole
