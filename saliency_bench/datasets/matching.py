"""Finding each image's file in a folder that somebody else named."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import NamedTuple

from saliency_bench.imaging.read import IMAGE_SUFFIXES, MAP_SUFFIXES

_SAMPLED_FILES = 60
_INNER_SUFFIX = re.compile("|".join(re.escape(s) + r"(?![a-z0-9])" for s in IMAGE_SUFFIXES), re.I)


class _Pattern(NamedTuple):
    """What all the file names have around the image's name."""

    lead: str
    prefix: str
    suffix: str

    def __str__(self) -> str:
        return f"{self.lead}{self.prefix}*{self.suffix}"


_EXACT = _Pattern("", "", "")


@dataclass(frozen=True)
class Matches:
    files: dict[str, list[int]]
    """For each id that has any, the positions of its files in the list."""
    names: Sequence[str]
    rivals: list[str]
    """Patterns that fit equally well, if there are several."""

    def problems(self, needed: Sequence[str], kind: str) -> list[str]:
        if self.rivals:
            return [f"it holds several sets of files ({', '.join(self.rivals)}); keep just one"]
        problems = []
        for id in needed:
            files = [self.names[index] for index in self.files.get(id, [])]
            if not files:
                problems.append(f"the {kind} for image {id} is missing")
            elif len(files) > 1:
                problems.append(f"image {id} has more than one {kind}: {', '.join(files)}")
        return problems

    def unique(self) -> dict[str, int]:
        return {id: files[0] for id, files in self.files.items() if len(files) == 1}


def same_text(name: str) -> str:
    """macOS spells accents in file names differently from everyone else."""
    return unicodedata.normalize("NFC", name)


def match_files(ids: Sequence[str], names: Sequence[str]) -> Matches:
    """Pair relative paths with ids, allowing folders, a prefix and a suffix that all share."""
    aliases = _aliases(ids)
    stems = {
        index: _plain(str(path.with_suffix("")))
        for index, path in enumerate(map(PurePosixPath, names))
        if path.suffix.lower() in MAP_SUFFIXES
    }
    sample = list(stems.values())[:: max(1, len(stems) // _SAMPLED_FILES) | 1]
    seen = Counter(pattern for stem in sample for pattern in _patterns(stem, aliases))
    patterns = dict.fromkeys([_EXACT, *(pattern for pattern, _ in seen.most_common(8))])
    found = {pattern: _apply(pattern, stems, aliases) for pattern in patterns}
    most = max(map(len, found.values()))
    contenders = [pattern for pattern in found if len(found[pattern]) > most / 2]
    if most == 0 or _EXACT in contenders:
        # Subfolders, such as one of overlays, are no rivals; files beside the exact names are.
        taken = {index for files in found[_EXACT].values() for index in files}
        rivals = [
            str(p)
            for p in contenders
            if not p.lead and taken.isdisjoint(i for files in found[p].values() for i in files)
        ]
        return Matches(found[_EXACT], names, [str(_EXACT), *rivals] if rivals else [])
    best = max(contenders, key=lambda pattern: len(found[pattern]))
    rivals = [
        str(p) for p in contenders if any(found[best].get(i) != f for i, f in found[p].items())
    ]
    return Matches(found[best], names, [str(best), *rivals] if rivals else [])


def _plain(stem: str) -> str:
    """`12.jpg.png` is a map for `12.jpg`."""
    return _INNER_SUFFIX.sub("", same_text(stem))


def _aliases(ids: Sequence[str]) -> dict[str, str]:
    """A file may leave out its image's category, or flatten it, where that is unambiguous."""
    short = [
        (alias, id)
        for id in ids
        for alias in {_plain(id).rpartition("/")[2], _plain(id).replace("/", "_")}
    ]
    uses = Counter(alias for alias, _ in short)
    return {alias: id for alias, id in short if uses[alias] == 1} | {_plain(id): id for id in ids}


def _patterns(stem: str, aliases: dict[str, str]) -> Iterator[_Pattern]:
    *folders, name = stem.split("/")
    # A cut inside a number would take map 112 for image 12.
    cuts = [
        i for i in range(len(name) + 1) if i in (0, len(name)) or not name[i - 1 : i + 1].isdigit()
    ]
    for depth in range(len(folders) + 1):
        lead, inner = (
            "".join(f"{f}/" for f in part) for part in (folders[:depth], folders[depth:])
        )
        for start in cuts:
            for stop in cuts:
                if start < stop and inner + name[start:stop] in aliases:
                    yield _Pattern(lead, name[:start], name[stop:])


def _apply(
    pattern: _Pattern, stems: dict[int, str], aliases: dict[str, str]
) -> dict[str, list[int]]:
    lead, prefix, suffix = map(re.escape, pattern)
    form = re.compile(f"{lead}(.*/)?{prefix}([^/]+){suffix}")
    files: dict[str, list[int]] = {}
    for index, stem in stems.items():
        if (match := form.fullmatch(stem)) and (id := aliases.get((match[1] or "") + match[2])):
            files.setdefault(id, []).append(index)
    return files
