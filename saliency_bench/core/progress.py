"""Progress bars and notices, which go to stderr."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

_Item = TypeVar("_Item")


def progress(items: Iterable[_Item], description: str, total: int | None = None) -> Iterator[_Item]:
    from tqdm import tqdm

    # In a log file, an occasional line is enough to show that a long run is still working.
    interval = 0.2 if sys.stderr.isatty() else 15
    bar = tqdm(items, description, total, leave=False, mininterval=interval, delay=0.3, unit="")
    yield from bar


def notice(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
