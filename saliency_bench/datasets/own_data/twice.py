"""Questions about a table whose rows seem to show each fixation twice, as two eyes do."""

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.datasets.own_data.table import Table, changes, in_order

_NEAR = 0.25
"""As a share of the usual step between fixations. Two eyes lie nearer, and two viewings do not."""
_FEWEST = 10
_ADVICE = (
    "If they are two eyes, name the eye's column under [columns] in dataset.toml, as in "
    'eye = "EYE", or read one eye\'s files, as with file_names = "{subject}_R.csv". If each row is '
    'a fixation of its own, say so with the line rows = "fixations".'
)


def ask_about_two_eyes(table: Table) -> None:
    """This runs once each trial has kept one eye, so it finds the eyes that no column names."""
    if table.stated.rows == "fixations" or "subject" not in table or "index" not in table:
        return
    order = in_order(table["viewing"], table["index"])
    same_trial, steps = ~changes(order, table["viewing"])[1:], _distances(table, order)
    if "onset" in table and "duration" in table:
        overlaps = np.diff(table["onset"][order]) < table["duration"][order][:-1] / 2
    else:
        overlaps = table["index"][order][:-1] % 2 == 1
    if _are_twins(steps[same_trial & overlaps], steps[same_trial & ~overlaps], len(table)):
        table.doubts.insert(0, f"its rows come in pairs at nearly one place and time. {_ADVICE}")
    twin = table.key("subject", "recording", "block", "image", "trial", "index")
    by_twin = in_order(twin)
    # Without trial numbers, two such runs of rows in one file are two viewings by the rule.
    suspect = True if "trial" in table else changes(by_twin, table["part"])[1:]
    apart = _distances(table, by_twin)[~changes(by_twin, twin)[1:] & suspect]
    if _are_twins(apart, steps[same_trial], len(table)):
        table.doubts.append(
            "an observer has two trials on one image with nearly the same scanpath. If they are "
            f"two viewings, give them different numbers in a column called trial. {_ADVICE}"
        )


def _distances(table: Table, order: Array) -> Array:
    return np.asarray(np.hypot(np.diff(table["x"][order]), np.diff(table["y"][order])))


def _are_twins(apart: Array, steps: Array, rows: int) -> bool:
    apart, steps = apart[~np.isnan(apart)], steps[~np.isnan(steps)]
    if len(apart) < max(_FEWEST, rows / 5) or not len(steps):
        return False
    return bool(0 < np.median(apart) < _NEAR * np.median(steps))
