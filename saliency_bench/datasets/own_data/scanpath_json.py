"""Scanpaths in JSON, as the rows of a table."""

from collections.abc import Iterator, Sequence
from typing import Any

from saliency_bench.core.errors import BenchError, abridged
from saliency_bench.datasets.own_data.cells import Rows, cell_text

_NAMES = {"name": "image", "t": "duration"}
_Record = dict[str, Any]


def scanpath_rows(content: Any) -> Rows:
    """Yield a header before each scanpath, whose lists become rows. A line is a record's number."""
    records = list(_records(content, ("image", "subject")))
    keys = list(dict.fromkeys(key for record in records for key in record))
    taken = {key.lower() for key in keys}
    header = [k if _NAMES.get(k.lower(), k.lower()) in taken else _NAMES[k.lower()] for k in keys]
    yield 0, header
    for number, record in enumerate(records, 1):
        lists = {key.lower(): len(v) for key, v in record.items() if isinstance(v, list)}
        lengths = {lists[axis] for axis in "xy" if axis in lists}
        if len(lengths) > 1:
            raise BenchError(f"record {number}: X and Y differ in length")
        if lists and not {"x", "y"} & taken:  # [columns] names them.
            lengths = {max(lists.values())}
        if lengths:
            yield number, header
        values = [record.get(key) for key in keys]
        for step in range(max(lengths, default=1)):
            row = (
                (v[step] if step < len(v) else None) if isinstance(v, list) else v for v in values
            )
            yield number, [cell_text(value) for value in row]


def _records(content: Any, levels: Sequence[str]) -> Iterator[_Record]:
    """Each scanpath. The keys of the objects around it are its image and then its observer."""
    if isinstance(content, list) and all(isinstance(record, dict) for record in content):
        yield from content
    elif _is_scanpath(content):
        yield content
    elif isinstance(content, dict) and levels and all(map(_may_hold_scanpaths, content.values())):
        own_names = {levels[0], *(key for key, role in _NAMES.items() if role == levels[0])}
        for key, inner in content.items():
            for record in _records(inner, levels[1:]):
                stated = own_names & {name.lower() for name in record}
                yield record if stated else record | {levels[0]: key}
    else:
        found = f"; it has the keys {abridged(content, 6)}" if isinstance(content, dict) else ""
        raise BenchError(
            'it must be a list of scanpaths, as in [{"name": ..., "X": [...], "Y": [...]}], or an '
            f"object of such scanpaths whose keys are the images{found}"
        )


def _is_scanpath(content: Any) -> bool:
    values = content.values() if isinstance(content, dict) else ()
    return any(isinstance(v, list) and v and not isinstance(v[0], dict | list) for v in values) or (
        isinstance(content, dict) and any(content.get(axis) == [] for axis in "xX")
    )


def _may_hold_scanpaths(content: Any) -> bool:
    return isinstance(content, dict | list)
