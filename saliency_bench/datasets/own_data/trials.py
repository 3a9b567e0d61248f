"""Which rows make one trial, and which eye's rows it keeps.

A table can often be read in two ways: an observer saw an image twice, or the rows were sorted. The
indices or the onsets decide that where they can. Where they cannot, the rows are taken to be in
recorded order. If the trials that result are implausibly short, the user is asked.
"""

from collections.abc import Mapping

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.datasets.facts import FILE, RULE
from saliency_bench.datasets.own_data.table import (
    OBSERVER,
    Table,
    changes,
    combined,
    count_of,
    for_each,
    in_order,
    runs,
)

ON_AN_IMAGE = (*OBSERVER, "image", "trial")
"""Rows that agree in these columns are one trial, unless the observer saw the image again."""
_NAME_THE_TRIAL = (
    "Add a column called trial, or name yours under [columns] in dataset.toml:\n"
    '  trial = "YOUR_COLUMN"'
)
_NAME_THE_BLOCK = "If the trials' numbers begin again in each block, add a column called block"
_FEWEST_FIXATIONS = 2.5
"""On average, in the trials on an image that an observer saw again. Fewer raise a question."""


def mark_runs_in_time(table: Table) -> None:
    """Number the runs by each column that may count through a recording.

    This comes before other slides are dropped, since they part two viewings of one image.
    """
    observer, slide = table.key(*OBSERVER), table.key("image", "trial")
    for role in (role for role in ("index", "onset") if role in table):
        table.columns[f"run by {role}"] = runs(in_order(observer, table[role]), observer, slide)


def find_trials(table: Table, counts_on: Mapping[str, bool]) -> None:
    """Add the column `viewing`, with one number for each trial.

    `counts_on` has the columns that order a trial's fixations, the best first. It says for each
    whether it counts on through the recording, or begins again with each trial.
    """
    whole = table.key(*ON_AN_IMAGE)
    if "slide start" in table:
        found: Array | None = table["run"]
        table.learn("Trial", "Each showing of an image in the recording", FILE)
    elif not counts_on:
        found = _on_their_own_clocks(table, None, whole)
    else:
        readings = (
            (_on_one_clock if counts_on[by] else _on_their_own_clocks)(table, by, whole)
            for by in counts_on
            if by == next(iter(counts_on)) or counts_on[by]
        )
        found = next((one for one in readings if one is not None), None)
    if found is None and "onset" in counts_on and "onset" in table.unusable:
        table.unusable["trial"] = table.unusable["onset"]  # Its answer may settle the trials.
    elif found is None:
        table.unusable["trial"] = (
            "an observer's rows on one image stand in several places, or their order begins again. "
            "The observer may have seen the image twice, or the rows may have been sorted. "
            + (_NAME_THE_BLOCK if "trial" in table else _NAME_THE_TRIAL)
        )
    elif "Trial" not in table.facts:
        rule = "An observer's rows on one image; coming back to it begins another trial"
        table.learn("Trial", rule, RULE)
    table.columns["viewing"] = whole if found is None else combined(len(table), found)


def _on_one_clock(table: Table, by: str, whole: Array) -> Array | None:
    roles = [role for role in dict.fromkeys([by, "index"]) if role in table]
    # Where the count begins again with each block of trials, the first reading fails.
    for trials in (table[f"run by {by}"], pieces(table, by), *([whole] * ("trial" in table))):
        keys = (combined(len(table), trials, table.key("eye", role)) for role in roles)
        twice = any(count_of(key) < len(table) for key in keys)
        if not twice and not is_scattered(trials, whole):
            return trials
    return None


def _on_their_own_clocks(table: Table, by: str | None, whole: Array) -> Array | None:
    stated, parts = "trial" in table, pieces(table, by)
    if count_of(parts) == count_of(whole):
        return whole
    scattered = is_scattered(parts, whole)
    if by is None:
        return (whole if scattered else None) if stated else (None if scattered else parts)
    values, track = table[by], table.key(*ON_AN_IMAGE, "eye")
    order = in_order(track, values)
    steps = np.where(changes(order, track)[1:], np.inf, np.diff(values[order]))
    timed = by == "onset" and "duration" in table
    # One eye cannot make two fixations at once, so these must come from two viewings.
    twice = (steps == 0).any()
    overlapping = timed and (steps < table["duration"][order][:-1] / 2).any()
    order = in_order(track)
    same, falls = ~changes(order, track)[1:], np.diff(values[order]) <= 0
    if twice or overlapping:
        begins_again = falls[same & changes(order, parts)[1:]].all()
        if begins_again and not scattered:
            return parts
        return whole if stated and not twice else None
    if by == "index" or timed or not (falls & same).any():
        return whole
    if stated or (falls & ~changes(order, track, table["run"])[1:]).any():
        return whole if scattered else None
    return None if scattered else parts


def pieces(table: Table, by: str | None) -> Array:
    """The trials if the rows are in recorded order: the runs, cut wherever `by` fails to rise."""
    track = table.key("run", "eye")
    order = in_order(track)
    starts = changes(order, track)
    falls = np.r_[False, np.diff(table[by][order]) <= 0] if by else False
    piece = np.empty(len(table), np.int32)
    piece[order] = np.cumsum(starts | falls)
    # The first piece of each eye belongs to the first trial, and so on.
    within = table.key(*ON_AN_IMAGE) if _one_eye_after_the_other(table) else table["run"]
    eye = combined(len(table), within, table.key("eye"))
    piece = combined(len(table), eye, piece)
    return combined(len(table), within, piece - for_each(eye, np.minimum, piece)[eye])


def _one_eye_after_the_other(table: Table) -> bool:
    """Whether the table lists all of an observer's rows for one eye, and then all for the other."""
    if "eye" not in table:
        return False
    observer, track = table.key(*OBSERVER), table.key(*OBSERVER, "eye")
    stretches = np.count_nonzero(changes(in_order(observer), track))
    return count_of(observer) < count_of(track) == stretches


def is_scattered(parts: Array, whole: Array) -> bool:
    """Whether the groups of rows that fall into several parts fall into very short ones."""
    owner = for_each(parts, np.maximum, whole)[np.bincount(parts) > 0]
    counts = np.bincount(owner)
    several = counts > 1
    return bool(np.bincount(whole)[several].sum() < _FEWEST_FIXATIONS * counts[several].sum())


def keep_one_eye(table: Table) -> None:
    """In each trial keep the eye with more fixations, or else the observer's better eye."""
    if "eye" not in table or count_of(table["eye"]) < 2:
        return
    seen = np.isfinite(table["x"] + table["y"])
    track, overall = table.key("viewing", "eye"), table.key("subject", "eye")
    in_trial, in_all = (np.bincount(key, seen)[key] for key in (track, overall))
    order = in_order(table["viewing"], -in_trial, -in_all, table["eye"])
    best = table["eye"][order[changes(order, table["viewing"])]]
    kept = table["eye"] == best[table["viewing"]]
    if not {"subject", "recording"} & table.columns.keys() and not kept.all():
        table.doubts.append(
            "it has rows for both eyes and no observer ids, so nothing says which rows show one "
            "fixation twice. Name the column under [columns] in dataset.toml:\n"
            '  subject = "YOUR_COLUMN"'
        )
    elif "trial" not in table and _eyes_differ(table, kept & seen):
        table.doubts.append(
            "an observer has rows for both eyes on one image. These may be two viewings, since the "
            f"eyes disagree or are seldom both recorded. {_NAME_THE_TRIAL}"
        )
    table.learn("Eye", "In each trial, the eye with more fixations", RULE)
    table.skip(~kept, "of a trial's other eye")


def _eyes_differ(table: Table, kept: Array) -> bool:
    """Two eyes make the same fixations, on most images. Two viewings need not."""
    from scipy.spatial import KDTree

    x, y, viewing = table["x"], table["y"], table["viewing"]
    if not (other := ~kept & np.isfinite(x + y)).any():
        return False
    spread = np.hypot(np.nanstd(x), np.nanstd(y))
    points, observer = np.c_[x, y, viewing * 10 * spread], table.key(*OBSERVER)
    apart = KDTree(points[kept]).query(points[other])[0]
    their_trials = count_of(viewing[np.isin(observer, observer[other])])
    return bool(np.median(apart) > 0.2 * spread) or count_of(viewing[other]) < their_trials / 2


def trial_labels(table: Table) -> Array:
    """The stated names of the trials, or else their numbers among an observer's on that image."""
    viewing, on_image = table["viewing"], table.key("subject", "image")
    if "trial" in table and count_of(table.key("subject", "image", "trial")) == count_of(viewing):
        names = table.names["trial"]
        used = [names[code] for code in np.unique(table["trial"])]
        if all(name.isdecimal() and name == str(int(name)) and len(name) < 10 for name in used):
            numbers = dict(zip(used, map(int, used), strict=True))
            return np.array([numbers.get(name, 0) for name in names], np.int32)[table["trial"]]
        if all(used):
            return np.array(names)[table["trial"]]
    ranks = combined(len(table), on_image, viewing)
    return np.asarray(ranks - for_each(on_image, np.minimum, ranks)[on_image] + 1)
