"""From the files of a study to its trials, in the tracker's own coordinates."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from saliency_bench.core.errors import BenchError, abridged, refuse, unknown_name
from saliency_bench.datasets.facts import FILE, RULE, SETTINGS
from saliency_bench.datasets.own_data import indices, times, trials
from saliency_bench.datasets.own_data.headings import heading, plain_name
from saliency_bench.datasets.own_data.numbers import EMPTY
from saliency_bench.datasets.own_data.rows import RowReader
from saliency_bench.datasets.own_data.samples import to_fixations
from saliency_bench.datasets.own_data.settings import StudySettings
from saliency_bench.datasets.own_data.table import Table, count_of, for_each
from saliency_bench.datasets.own_data.twice import ask_about_two_eyes

_LIKELY = {
    "subject": r"participant|observer|subj|viewer",
    "onset": r"onset|start.?time|t.?start|^start$",
    "duration": r"^(fix\w*?.?)?dur(ation)?(.?ms)?$",
    "group": r"group",
}
"""Headings to suggest for a column that is absent. They are never used unasked."""
_NAMELESS = "one without a name"


def read_table(
    paths: Sequence[Path], folder: Path | None, ids: Sequence[str], stated: StudySettings
) -> Table:
    """Return one row for each fixation. `folder` holds the files, unless there is just one."""
    reader, source = RowReader(folder, ids, stated), folder or paths[0]
    table = reader.read(paths)
    kind = table.header.format.name or "A plain table"
    rows = f"{len(table['line']):,} rows in {len(set(reader.paths)):,} file(s)"
    table.learn("Format", f"{kind}: {rows}", FILE)
    _choose_coordinates(table)
    for role in table.unusable.keys() - {"subject"}:  # Doubtful observers still part the rows.
        table.columns.pop(role, None)
    _exclude_observers(table)
    # Until they are dropped, the other slides are told apart by negative codes.
    found = [reader.finder.position(name) for name in table.names["image"]]
    table.columns["nameless"] = np.array([not name for name in table.names["image"]])[
        table["image"]
    ]
    codes = [position if position >= 0 else -1 - code for code, position in enumerate(found)]
    table.columns["image"] = np.array(codes, np.int32)[table["image"]]
    refuse(f"{source} cannot be used", reader.finder.merged_by_a_spreadsheet(table.names["image"]))
    to_fixations(table)
    trials.mark_runs_in_time(table)
    _drop_other_slides(table, reader, source, ids)
    _check_names(table, are_scanpaths=paths[0].suffix.lower() == ".json")
    _order(table)
    _ask_for_absent_columns(table)
    return table


def _choose_coordinates(table: Table) -> None:
    """Prefer those relative to the image, which need no frame, unless the user names others."""
    columns, named = table.columns, "x" in table.stated.columns
    for prefix, other in (("relative_", ""), ("", "relative_")):
        pair = [columns.get(prefix + axis) for axis in "xy"]
        empty = any(values is None or np.isnan(values).all() for values in pair)
        if empty and other + "x" in columns and other + "y" in columns:
            columns.pop(prefix + "x", None), columns.pop(prefix + "y", None)
    table.relative = "relative_x" in columns and not (named and "x" in columns)
    first, second = ("relative_", "") if table.relative else ("", "relative_")
    for axis in "xy":
        if second + axis in columns:
            columns[f"other_{axis}"] = columns.pop(second + axis)
        columns[axis] = columns.pop(first + axis)
    titles = " and ".join(f"'{table.header.title(first + axis)}'" for axis in "xy")
    table.learn("Position", f"The columns {titles}", SETTINGS if named else FILE)


def _exclude_observers(table: Table) -> None:
    names = table.names["subject"] if "subject" in table else []
    excluded = [plain_name(str(name)) for name in table.stated.exclude]
    for name in (*excluded, *(plain_name(str(name)) for name in table.stated.keep)):
        if name not in names:
            raise unknown_name("observer in dataset.toml", name, names)
    if excluded:
        which = np.isin(table["subject"], [names.index(name) for name in excluded])
        table.skip(which, f"of the observers that dataset.toml excludes ({abridged(excluded)})")
        table.learn("Excluded", abridged(excluded, 30), SETTINGS)
        if not len(table):
            raise BenchError("dataset.toml excludes every observer.")


def _drop_other_slides(table: Table, reader: RowReader, source: Path, ids: Sequence[str]) -> None:
    others, problems = Counter[str](), []
    codes, rows, counts = np.unique(table["image"], return_index=True, return_counts=True)
    for code, row, count in zip(codes[codes < 0], rows, counts, strict=False):
        name = table.names["image"][-1 - code]
        # A tracker makes no typing errors, and lists every slide that it showed.
        by_a_tracker = table.header.format.name or "samples" in table
        if by_a_tracker and not reader.finder.is_ambiguous(name):
            others[name or _NAMELESS] += int(count)
        else:
            path = reader.paths[table["part"][row]]
            where = f"{path.name}, " if path != source else ""
            problems.append(f"{where}line {table['line'][row]}: {reader.finder.why_not(name)}")
    refuse(f"{source} cannot be used", problems)
    if not (codes >= 0).any():
        named = f" on these images; it names {abridged(others, 3)}" if others else ""
        raise BenchError(f"{source} has a header but no fixations{named}.")
    if others.keys() - {_NAMELESS} and (
        unseen := sorted(set(range(len(ids))) - set(codes.tolist()))
    ):
        raise BenchError(
            f"{source} names {abridged(others, 3)}, which are not in images/, and has no "
            f"fixations on {abridged((ids[n] for n in unseen), 3)}. Make the names agree, "
            "or take out the images that nobody saw."
        )
    table.skip(table["image"] < 0, f"on other slides ({abridged(others, 3)})")


def _check_names(table: Table, *, are_scanpaths: bool) -> None:
    for role in (role for role in ("subject", "group") if role in table):
        spellings: dict[str, str] = {}
        for code, row in zip(*np.unique(table[role], return_index=True), strict=True):
            name = table.names[role][code]
            twin = spellings.setdefault(re.sub(r"(?<!\d)0+(?=\d)", "", name.casefold()), name)
            # Either way, "the other observers" would be a guess.
            if name.casefold() in EMPTY:
                table.unusable[role] = (
                    f"some rows have no {role}, such as line {table['line'][row]}"
                )
            elif twin != name:
                table.unusable[role] = (
                    f"'{twin}' and '{name}' may or may not be one {role}; spell them alike, or "
                    "more unlike"
                )
    if "trial" in table:
        blank = np.array([n.casefold() in EMPTY for n in table.names["trial"]])[table["trial"]]
        if (blank & ~for_each(table["part"], np.logical_and, blank)[table["part"]]).any():
            line = table["line"][blank][0]
            table.unusable["trial"] = f"some rows have no trial, such as line {line}"
    if "subject" in table.unusable:
        table.unusable.setdefault("trial", table.unusable["subject"])
    elif are_scanpaths and count_of(table["part"]) > 1 and "trial" not in table:
        table.learn("Trial", "Each scanpath", FILE)
    elif not {"subject", "recording"} & table.columns.keys():
        table.unusable.setdefault(
            "trial",
            "it has no observer ids. Give each observer a file in fixations/, or do this: "
            + _how_to_add(table, "subject"),
        )


def _order(table: Table) -> None:
    """Find the trials, keep one eye of each, and put their fixations in order and in time."""
    unknown_trials = table.unusable.get("trial")
    indices.check_indices(table)
    times.to_milliseconds(table)
    counts_on = {"index": indices.index_counts_on(table)} if "index" in table else {}
    onsets_count_on = "onset" in table and times.onsets_count_on(table)
    if "onset" in table:
        table.columns["early"] |= (table["onset"] < 0) & (not onsets_count_on)
        counts_on |= {} if np.isnan(table["onset"]).any() else {"onset": onsets_count_on}
    trials.find_trials(table, counts_on)
    if unknown_trials:
        table.unusable["trial"] = unknown_trials
    trials.keep_one_eye(table)
    indices.set_indices(table, counts_on)
    indices.compare_with_onsets(table, counts_on)
    ask_about_two_eyes(table)
    if "onset" in table:
        times.count_from_the_trial(table, counts_on=onsets_count_on)
    if "trial" not in table.unusable:
        table.columns["label"] = trials.trial_labels(table)
    if table["early"].any():
        table.learn("Starting point", "The fixation during which the image appeared", RULE)


def _ask_for_absent_columns(table: Table) -> None:
    for role in ("subject", "onset", "duration", "group"):
        if role not in table:
            table.unusable.setdefault(role, f"it has none. {_how_to_add(table, role)}")


def _how_to_add(table: Table, role: str) -> str:
    others = (cell.strip() for cell in table.header.cells if heading(cell) != role)
    likely = (cell for cell in others if re.search(_LIKELY[role], cell, re.I))
    return (
        f"Add a column called {role}, or name yours under [columns] in dataset.toml:\n"
        f"  {role} = {json.dumps(next(likely, 'YOUR_COLUMN'), ensure_ascii=False)}"
    )
