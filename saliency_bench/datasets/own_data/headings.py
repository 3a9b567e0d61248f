"""Which column of a table holds what: by the user's word, its plain name, or a tracker's."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Literal

from saliency_bench.core.errors import BenchError
from saliency_bench.core.files import read_toml
from saliency_bench.datasets.matching import same_text

OPTIONAL_ROLES = ("onset", "duration", "index", "group")
ROLES = ("image", "x", "y", "subject", *OPTIONAL_ROLES)
_MILLISECONDS = {"s": 1000, "sec": 1000, "ms": 1, "μs": 1e-3, "us": 1e-3, "ns": 1e-6}
_UNIT = re.compile(rf"\s*[(\[](px|pixels?|{'|'.join(_MILLISECONDS)})[)\]]$")


@dataclass(frozen=True)
class Format:
    """An entry of trackers.toml, which explains the fields. The default is a plain table."""

    name: str = ""
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    needs: Sequence[str] = ()
    about: Mapping[str, str] = field(default_factory=dict)
    keep: Mapping[str, Sequence[str]] = field(default_factory=dict)
    rows_start_with: str = ""
    merge: Literal["mean", "last"] | None = None
    milliseconds: Mapping[str, float] = field(default_factory=dict)
    units: Literal["pixels", "fractions"] = "pixels"
    y_axis: Literal["down", "up"] = "down"
    of_the_screen: bool = False
    instead: str = ""


@dataclass(frozen=True)
class Header:
    places: dict[str, int]
    """By role; a column of the format's `keep` has its heading as its role."""
    cells: Sequence[str] = ()
    format: Format = field(default_factory=Format)
    unusable: dict[str, str] = field(default_factory=dict)
    """Why an optional role has no column, where one was meant."""

    def milliseconds(self, role: str) -> float:
        cell = self.cells[self.places[role]]
        unit = _UNIT.search(cell.strip().casefold())
        stated = _MILLISECONDS.get(unit[1]) if unit else None
        return stated or self.format.milliseconds.get(heading(cell), 1)


def heading(cell: str) -> str:
    return _UNIT.sub("", same_text(cell).strip('\ufeff \t"').casefold()).lstrip("# ")


def plain_name(cell: str) -> str:
    """Without the differences that nobody can see.

    >>> plain_name(" left\\xa0eye\\0")
    'left eye'
    """
    return " ".join(same_text(cell).replace("\0", "").split())


def fixation_header(cells: Sequence[str], named: Mapping[str, str]) -> Header | None:
    """None if this row is no header. `named` is the [columns] of dataset.toml."""
    headings = [heading(cell) for cell in cells]
    own = {role: heading(named.get(role, role)) for role in ROLES}
    plain = own["x"] in headings and own["y"] in headings
    if not plain and {"x", "y"} & named.keys():
        return None
    known = (f for f in _formats() if _fits(f, headings, own if plain else None))
    if (found := next(known, Format() if plain else None)) is None:
        return None
    if found.instead:
        raise BenchError(
            f"it holds {found.name}'s raw gaze, with no fixations on the images marked. "
            f"Export {found.instead}"
        )
    places, unusable = {}, {}
    for role in dict.fromkeys([*ROLES, *found.columns]):
        names = [own[role]] if role in named else [own.get(role), *found.columns.get(role, ())]
        name = next((name for name in names if name in headings), None)
        if name is not None and headings.count(name) == 1:
            places[role] = headings.index(name)
        elif name is not None or role in named:
            fault = (
                f"two columns are called '{name}'"
                if name
                else f"no column is called '{named[role]}'"
            )
            if role in ROLES and role not in OPTIONAL_ROLES:
                raise BenchError(fault)
            unusable[role] = fault
    places |= {name: headings.index(name) for name in found.keep if name in headings}
    return Header(places, cells, found, unusable)


def _fits(known: Format, headings: Sequence[str], own: Mapping[str, str] | None) -> bool:
    """With x and y that the user has chosen, only if those are this format's."""
    if own:
        has_axes = {own["x"], own["y"]} <= {*known.columns["x"], *known.columns["y"]}
    else:
        has_axes = all(set(known.columns[axis]) & set(headings) for axis in "xy")
    return has_axes and set(known.needs) <= set(headings)


@cache
def _formats() -> list[Format]:
    return [
        Format(**one) for one in read_toml(Path(__file__).with_name("trackers.toml"))["formats"]
    ]
