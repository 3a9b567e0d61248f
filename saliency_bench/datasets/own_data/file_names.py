"""What the name of a file in `fixations/` says about its rows."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import PurePosixPath

from saliency_bench.core.errors import BenchError, unknown_name
from saliency_bench.datasets.own_data.image_names import ImageFinder
from saliency_bench.datasets.own_data.settings import add_lines

_FIELDS = ("subject", "image", "trial", "group")
_EXPORT_SUFFIX = re.compile(
    r"[-_ ]?(fixations|fixation-data|all-data|all_gaze|events|data_export)$", re.I
)
Fields = dict[str, str]


def by_pattern(pattern: str, name: str, finder: ImageFinder) -> Fields | None:
    """Read a path below `fixations/` as `file_names` says. None if it does not fit the pattern."""
    pieces = [piece for piece in re.split(r"(\{[^{}]*\}|\*)", pattern) if piece]
    for piece in pieces:
        if piece.startswith("{") and piece[1:-1] not in _FIELDS:
            raise unknown_name("field of file_names", piece[1:-1], _FIELDS)
    readings = list(_readings(pieces, name if "/" in pattern else name.rpartition("/")[2]))
    known = [one for one in readings if "image" in one and finder.find(one["image"]) is not None]
    if not known:
        return next(iter(readings), None)
    best = max(known, key=lambda one: len(one["image"]))
    for other in (one["image"] for one in known):
        if other not in best["image"]:
            raise BenchError(
                f"By file_names, {name} could be of the image {best['image']} or of {other}. "
                "Make the pattern in dataset.toml more exact."
            )
    return best


def _readings(pieces: Sequence[str], text: str) -> Iterator[Fields]:
    """Every way in which the text fits the pieces, beginning with the shortest first field."""
    if not pieces:
        yield from [] if text else [{}]
    elif pieces[0] == "*" or pieces[0].startswith("{"):
        for length in range(pieces[0] != "*", len(text) + 1):
            if "/" in text[:length] and pieces[0] != "{image}":
                break
            own = {} if pieces[0] == "*" else {pieces[0][1:-1]: text[:length]}
            yield from (own | rest for rest in _readings(pieces[1:], text[length:]))
    elif text[: len(pieces[0])].casefold() == pieces[0].casefold():
        yield from _readings(pieces[1:], text[len(pieces[0]) :])


def observer_named(name: str) -> str:
    """The observer of a file whose rows name their images."""
    path = PurePosixPath(name).with_suffix("")
    return _EXPORT_SUFFIX.sub("", path.as_posix()).rstrip("/") or path.name


def image_and_observer(name: str, finder: ImageFinder, *, split: bool) -> Fields:
    """The file is named after its image, or with `split` its name may begin or end with that."""
    path = PurePosixPath(name)
    if finder.find(stem := path.stem.removeprefix("fixations_on_surface_")) is not None:
        return {"image": stem} | ({"subject": str(path.parent)} if path.parent.name else {})
    text = observer_named(name)
    cuts = [found.start() for found in re.finditer(r"[-_ ./]", text)] if split else []
    last = [{"image": text[cut + 1 :], "subject": text[:cut]} for cut in cuts]
    first = [{"image": text[:cut], "subject": text[cut + 1 :]} for cut in reversed(cuts)]
    # On each side, the longest name of an image counts.
    sides = (
        [one for one in side if finder.find(one["image"]) is not None] for side in (last, first)
    )
    found = [side[0] for side in sides if side]
    if len(found) > 1:
        raise BenchError(
            f"{name} could be of the image {found[0]['image']} or of {found[1]['image']}. Say how "
            f"the files are named, {pattern_line(path.suffix)}"
        )
    return found[0] if found else {}


def pattern_line(suffix: str) -> str:
    return add_lines(f'file_names = "{{subject}}_{{image}}_*{suffix}"  # or whatever fits yours')


def sessions_of_one_observer(names: Collection[str]) -> list[str]:
    """Two names such as P1_block1 and P1_block2, if other observers have such a pair too."""
    endings: dict[str, dict[str, str]] = {}
    for name in names:
        for cut in (found.start() for found in re.finditer(r"[-_ /]", name)):
            start, end = name[:cut], name[cut + 1 :]
            # In patient_1 and patient_2, the number is the observer's.
            if re.search(r"\d", start) or not re.fullmatch(r"[A-Za-z]?\d+", end):
                endings.setdefault(start, {})[end] = name
    several = [own for own in endings.values() if len(own) > 1]
    shared = Counter(end for own in several for end in own)
    pairs = ([name for end, name in own.items() if shared[end] > 1] for own in several)
    return next((pair[:2] for pair in pairs if len(pair) > 1), [])
