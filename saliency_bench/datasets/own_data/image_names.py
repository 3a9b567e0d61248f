"""From the way that a table spells an image's name to the image."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from decimal import MAX_PREC, Context, Decimal
from pathlib import PurePosixPath

from saliency_bench.datasets.matching import same_text
from saliency_bench.imaging.read import IMAGE_SUFFIXES

_NUMBER = re.compile(r"\d+([.,]\d+)?([eE][+-]?\d\d?)?")


class ImageFinder:
    """Takes a name with or without its extension and folders, or as a spreadsheet mangled it."""

    def __init__(self, ids: Sequence[str]) -> None:
        self._exact = {same_text(id): position for position, id in enumerate(ids)}
        self._categories = {id.rpartition("/")[0].casefold() for id in self._exact} - {""}
        loose = [
            (alias, position)
            for id, position in self._exact.items()
            for alias in {self._loose(id), self._loose(id.rpartition("/")[2])}
        ]
        self._uses = Counter(alias for alias, _ in loose)
        self._ids = list(ids)
        self._unique = {alias: position for alias, position in loose if self._uses[alias] == 1}

    def find(self, name: str) -> int | None:
        for spelling in self._spellings(name):
            position = self._exact.get(spelling, self._unique.get(self._loose(spelling)))
            if position is not None:
                return position
        return None

    def position(self, name: str) -> int:
        """The same as `find`, with -1 for a name that is no image's."""
        return -1 if (found := self.find(name)) is None else found

    def is_ambiguous(self, name: str) -> bool:
        return any(self._uses[self._loose(spelling)] > 1 for spelling in self._spellings(name))

    def merged_by_a_spreadsheet(self, names: Collection[str]) -> list[str]:
        """Find each name such as 1.1 that may also stand for 1.10, an image that no name means."""
        named = {self.find(name) for name in names}
        unnamed = {self._loose(id): id for n, id in enumerate(self._ids) if n not in named}
        return [
            f"'{name}' may also stand for the image {twin}, which no row names: a spreadsheet "
            "turns both names into one number. Write the names with their extensions"
            for name in map(str.strip, names)
            if _NUMBER.fullmatch(name) and (twin := unnamed.get(self._loose(name)))
        ]

    def why_not(self, name: str) -> str:
        if self.is_ambiguous(name):
            return f"'{name}' fits several images; give its category folder too"
        return f"unknown image '{name}'" if name.strip() else "the image's name is empty"

    def _spellings(self, name: str) -> Iterator[str]:
        path = PurePosixPath(same_text(name).strip().replace("\\", "/"))
        parts = (path.with_suffix("") if path.suffix.lower() in IMAGE_SUFFIXES else path).parts
        for start in range(len(parts)):
            yield "/".join(parts[start:])
            if "/".join(parts[start:-1]).casefold() in self._categories:
                break  # The same name in another category is another image.
        yield str(path)

    @staticmethod
    def _loose(name: str) -> str:
        if _NUMBER.fullmatch(name):
            return f"{Decimal(name.replace(',', '.')).normalize(Context(MAX_PREC)):f}"
        return name.casefold()
