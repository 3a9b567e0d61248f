"""Each fixation's index in its trial."""

from collections.abc import Mapping

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.core.fixations import indices_in_runs
from saliency_bench.datasets.facts import RULE, SETTINGS
from saliency_bench.datasets.own_data.settings import add_lines
from saliency_bench.datasets.own_data.table import (
    Table,
    changes,
    combined,
    count_of,
    for_each,
    in_order,
)
from saliency_bench.datasets.own_data.trials import ON_AN_IMAGE, is_scattered, pieces


def check_indices(table: Table) -> None:
    """Give up an index column that holds anything but whole numbers from 0 or 1."""
    if "index" in table:
        index = table["index"]
        if wrong := np.count_nonzero(
            ~((index >= 0) & (index < 2**31) & (np.floor(index) == index))
        ):
            title = table.header.title("index")
            table.give_up("index", f"{wrong} row(s) have no whole number from 0 up in '{title}'")


def index_counts_on(table: Table) -> bool:
    """Whether the index column counts on from one trial to the next, as a row number does."""
    if table.stated.index_counts or table.header.is_the_trackers("index"):
        return table.stated.index_counts == "recording"
    whole, observer = table.key(*ON_AN_IMAGE), table.key("recording", "subject", "eye")
    several = count_of(table.key(*ON_AN_IMAGE, "eye")) > count_of(observer)
    never_repeats = count_of(table.key("recording", "subject", "eye", "index")) == len(table)
    row_numbers = count_of(whole) > 1 and count_of(table.key("index")) == len(table)
    if row_numbers or (never_repeats and several):
        return True
    parts = pieces(table, "index")
    trial = whole if is_scattered(parts, whole) else parts
    goes_on, is_last = _goes_on_from_the_trial_before(table, trial)
    # In blocks, every trial that begins again is followed by one that counts on.
    if goes_on.any() and (goes_on[:-1] | goes_on[1:] | is_last[:-1]).all():
        return True
    usual_length = np.median(np.bincount(combined(len(table), trial, table.key("eye"))))
    late = for_each(trial, np.minimum, table["index"]) > max(3, usual_length / 2)
    if late.mean() > 0.2:
        table.unusable["index"] = (
            f"{late.sum()} of {len(late)} trials begin high in '{table.header.title('index')}'. "
            "Say whether it counts on from one trial to the next, "
            + add_lines('index_counts = "recording"  # or "trial", if each trial has its own')
        )
    return False


def _goes_on_from_the_trial_before(table: Table, trial: Array) -> tuple[Array, Array]:
    """For each observer's trials in order: whether it counts on, and whether it is the last."""
    observer = for_each(trial, np.maximum, table.key("recording", "subject"))
    when = np.arange(len(table))
    if "trial" in table and all(name.isdecimal() for name in table.names["trial"]):
        numbers = np.array([float(name) for name in table.names["trial"]])[table["trial"]]
        if count_of(table.key("recording", "subject", "trial")) == count_of(trial):
            when = numbers
    order = in_order(observer, for_each(trial, np.minimum, when))
    first, last = (for_each(trial, end, table["index"])[order] for end in (np.minimum, np.maximum))
    begins = changes(order, observer)
    return np.r_[False, first[1:] > last[:-1]] & ~begins, np.r_[begins[1:], True]


def set_indices(table: Table, counts_on: Mapping[str, bool]) -> None:
    """Use the stated indices, or count each trial's fixations in the order of the best column.

    `counts_on` is the same as for `find_trials`.
    """
    by = next(iter(counts_on), None)
    if by == "index" and not counts_on[by]:
        from_zero = table["index"].min() == 0
        table.columns["index"] = (table["index"] + from_zero).astype(np.int32)
        table.learn_column("Fixation index", "index", ", plus 1" if from_zero else "")
    elif "trial" in table.unusable:
        table.give_up("index", table.unusable["trial"])
    else:
        trial = 2 * table["viewing"] + table["early"]
        order = in_order(trial, *([table[by]] if by else []))
        index = table.columns["index"] = np.empty(len(table), np.int32)
        index[order] = indices_in_runs(trial[order])
        role = by if by in table.header.positions else "time"
        what = f"'{table.header.title(role)}'" if by and role else "the rows"
        source = SETTINGS if by == "index" and table.stated.index_counts else RULE
        table.learn("Fixation index", f"From 1, in the order of {what}", source)


def compare_with_onsets(table: Table, counts_on: Mapping[str, bool]) -> None:
    """Give up an index column that puts a trial's fixations in another order than the onsets do."""
    if not {"index", "onset"} <= counts_on.keys() or "index" not in table:
        return
    order = in_order(table["viewing"], table["index"])
    falls = (np.diff(table["onset"][order]) < 0) & ~changes(
        order, table["viewing"], table["early"]
    )[1:]
    if (falls & (np.diff(table["index"][order]) > 0)).any() and "trial" not in table.unusable:
        titles = (
            table.header.title("index"),
            table.header.title("onset" if "onset" in table.header.positions else "time"),
        )
        table.unusable["index"] = (
            "'{}' and '{}' put a trial's fixations in different orders. ".format(*titles)
            + 'If the onsets are right, add under [columns] in dataset.toml:\n  index = ""'
        )
