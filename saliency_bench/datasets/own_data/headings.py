"""Which column of a table holds what: by the user's word, its plain name, or a tracker's."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from typing import Literal

from saliency_bench.core.errors import BenchError
from saliency_bench.core.files import read_toml
from saliency_bench.datasets.matching import same_text

OPTIONAL_ROLES = ("trial", "eye", "onset", "duration", "index", "group")
ROLES = ("image", "x", "y", "subject", *OPTIONAL_ROLES)
"""The columns that a plain table may have, and that dataset.toml may name."""
MILLISECONDS = {"s": 1000, "sec": 1000, "ms": 1, "μs": 1e-3, "us": 1e-3, "ns": 1e-6}
_UNIT = re.compile(rf"\((px|pixels?|%|{'|'.join(MILLISECONDS)})\)$")
_BRACKETS = re.compile(r"\s*[(\[]([^()\[\]]*)[)\]]")
_MAPPED = re.compile(
    r"\s*(mapped (?:fixation [xy]|eye movement type(?: index)?)"
    r"(?:\s*[(\[](?:mcs ?)?(?:px|norm)[)\]])?)\s*(?:\[(.+?)\])?\s*(\[(?:mcs ?)?(?:px|norm)\])?\s*",
    re.I,
)
_EYE = re.compile(r"(which|tracked|recorded)?[ _.]?eye[ _.]?(used|l[/_]?r|side|tracked|recorded)?")
_MEASURES = ("index", "onset", "duration")
_EVENT_HEADINGS = ("event", "event type", "event_type", "label", "type", "category")


@dataclass(frozen=True)
class Format:
    """An entry of trackers.toml, which explains the fields. The default is a plain table."""

    name: str = ""
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    needs: Sequence[str] = ()
    about: Mapping[str, str] = field(default_factory=dict)
    fixation: Sequence[str] = ("fixation",)
    rows_start_with: str = ""
    merge: Literal["mean", "last"] | None = None
    milliseconds: Mapping[str, float] = field(default_factory=dict)
    recording_clock: bool = False
    units: Literal["pixels", "fractions"] = "pixels"
    y_axis: Literal["down", "up"] = "down"
    of_the_screen: bool = False
    instead: str = ""
    scene_camera: bool = False


@dataclass(frozen=True)
class Header:
    positions: dict[str, int]
    """Each role's column. Further columns that may name the image are "image 2" and so on."""
    cells: Sequence[str] = ()
    format: Format = field(default_factory=Format)
    unusable: dict[str, str] = field(default_factory=dict)
    """Why an optional role has no column, where one was meant."""
    snapshots: Sequence[str] = ()
    """The images that Tobii Pro Lab mapped fixations onto. `positions` are those of the first."""

    def title(self, role: str) -> str:
        """The heading of a role's column, as the file spells it."""
        return self.cells[self.positions[role]].strip()

    def is_the_trackers(self, role: str) -> bool:
        """Whether the tracker wrote that column, so that its meaning is known."""
        own = self.format.columns.get(role, ())
        return role in self.positions and heading(self.title(role)) in own

    def says_percent(self) -> bool:
        return "x" in self.positions and _tidied(self.title("x")).endswith("(%)")

    def milliseconds(self, role: str) -> float | None:
        """How many there are in one unit of that column, if the heading or the format says so."""
        unit = _UNIT.search(_tidied(self.title(role)))
        stated = MILLISECONDS.get(unit[1]) if unit else None
        return stated or self.format.milliseconds.get(heading(self.title(role)))


@lru_cache(4096)
def heading(cell: str) -> str:
    """The spelling in which headings are compared.

    >>> heading("Fixation point X [DACS px]"), heading("Duration(ms)")
    ('fixation point x(dacspx)', 'duration')
    """
    return _UNIT.sub("", _tidied(cell)).lstrip("# ")


def _tidied(cell: str) -> str:
    text = " ".join(same_text(cell).strip('\ufeff \t"').casefold().split())
    return _BRACKETS.sub(lambda found: f"({found[1].replace(' ', '')})", text)


def plain_name(cell: str) -> str:
    """Remove the differences that nobody can see.

    >>> plain_name(" left\\xa0eye\\0")
    'left eye'
    """
    return " ".join(same_text(cell).replace("\0", "").split())


def fixation_header(
    cells: Sequence[str],
    named: Mapping[str, str],
    is_image: Callable[[str], bool],
    snapshot: str | None = None,
) -> Header | None:
    """Return None if this row is no header. `named` is the [columns] of dataset.toml."""
    snapshots = _snapshots(cells, named, is_image) if snapshot is None else [snapshot]
    headings = [_heading_on(snapshots[:1], cell) for cell in cells]
    own = {role: _heading_on(snapshots[:1], named.get(role, role)) for role in ROLES}
    if (found := _format(headings, own, bool({"x", "y"} & named.keys()))) is None:
        return None
    if snapshots and found.name and "mapped fixation x" not in found.columns.get("relative_x", ()):
        raise BenchError(
            f"its fixations were mapped onto {snapshots[0]}, but x and y under [columns] in "
            "dataset.toml name those in the scene camera's picture. Delete these two lines"
        )
    positions, unusable = {}, {}
    for role, names in _candidates(found, own, named, headings).items():
        present = [name for name in dict.fromkeys(names) if name in headings]
        if role in _MEASURES and role in present[:-1]:
            theirs = cells[headings.index(present[1])].strip()
            unusable[role] = (
                f"both '{role}' and '{theirs}' could hold it. Name one under [columns] in "
                f'dataset.toml:\n  {role} = "{theirs}"'
            )
        elif present and headings.count(present[0]) == 1:
            positions[role] = headings.index(present[0])
            for number, name in enumerate(present[1:] if role == "image" else (), 2):
                positions[f"image {number}"] = headings.index(name)
        elif present or (role in named and names):
            fault = (
                f"two columns are called '{present[0]}'"
                if present
                else f"no column is called '{named[role]}'"
            )
            if role in (*ROLES, "relative_x", "relative_y") and role not in OPTIONAL_ROLES:
                raise BenchError(fault)
            unusable[role] = fault
    return Header(positions, cells, found, unusable, snapshots)


def _format(headings: Sequence[str], own: Mapping[str, str], named: bool) -> Format | None:
    plain = own["x"] in headings and own["y"] in headings
    if named and not plain:
        return None
    # Coordinates that the user has chosen belong to a format only if they are that format's.
    usable = {own["x"], own["y"]} if plain else set(headings)
    for known in formats():
        if set(known.needs) <= set(headings) and any(
            all(usable & set(known.columns.get(prefix + axis, ())) for axis in "xy")
            for prefix in ("", "relative_")
        ):
            if known.scene_camera and named:
                break
            if known.instead:
                raise BenchError(_what_to_export(known))
            return known
    return Format() if plain else None


def _what_to_export(known: Format) -> str:
    if known.scene_camera:
        return (
            f"{known.name} gives these fixations in the scene camera's picture, not on an image. "
            f"Export {known.instead}. If they are the image's after all, name x and y under "
            "[columns] in dataset.toml"
        )
    return (
        f"it holds {known.name}'s raw gaze, with no fixations on the images marked. "
        f"Export {known.instead}"
    )


def _candidates(
    found: Format, own: Mapping[str, str], named: Mapping[str, str], headings: Sequence[str]
) -> dict[str, list[str]]:
    """The headings that each role may have, the best first."""
    names = {role: list(theirs) for role, theirs in found.columns.items()}
    taken = {own[role] for role in named}
    for role in ROLES:
        theirs = names.get(role, [])
        if role in named:
            names[role] = [own[role]] if own[role] else []  # "" says that there is none.
        elif role in ("trial", "eye"):
            # A tracker counts trials more reliably than a variable of the experiment does.
            usual = [role, *filter(_EYE.fullmatch, headings if role == "eye" else ())]
            names[role] = [*theirs, *(name for name in usual if name not in taken)]
        else:
            names[role] = [role, *theirs]
    if own["x"] in (*names.get("relative_x", ()), *names.get("relative_y", ())):
        names |= {"relative_x": names["x"], "relative_y": names["y"], "x": [], "y": []}
    if not found.name:
        names["block"] = ["block", "session"]
        names |= {f"event {name}": [name] for name in _EVENT_HEADINGS}
    return names


def _snapshots(
    cells: Sequence[str], named: Mapping[str, str], is_image: Callable[[str], bool]
) -> list[str]:
    """The snapshots whose columns are to be read."""

    def in_headings(cells: Sequence[str]) -> list[str]:
        mapped = filter(None, map(_MAPPED.fullmatch, cells))
        return list(dict.fromkeys(found[2] for found in mapped if found[2]))

    chosen = in_headings([named.get("x", "")])
    every = chosen or in_headings(cells)
    shown = [name for name in every if is_image(name)]
    # A recording on a screen may have snapshots too, of which the study makes no use.
    unused = not chosen and every and "presented media name" in map(heading, cells)
    return shown or ([] if unused else every)


def _heading_on(snapshot: Sequence[str], cell: str) -> str:
    """A heading, without the name of the snapshot that is being read."""
    found = _MAPPED.fullmatch(cell) if snapshot else None
    is_read = found and found[2] and found[2].casefold() == snapshot[0].casefold()
    return heading(found[1] + (found[3] or "") if found and is_read else cell)


@cache
def formats() -> list[Format]:
    return [
        Format(**one) for one in read_toml(Path(__file__).with_name("trackers.toml"))["formats"]
    ]
