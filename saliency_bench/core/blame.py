"""Turns an exception in a model or a plug-in into an error that names its file and line."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from saliency_bench.core.errors import BenchError, is_disk_full
from saliency_bench.core.imports import in_library


class CodeFailure(BenchError):
    """A model or another plug-in failed, as opposed to a file being faulty."""


@contextmanager
def blamed(lead: str = "") -> Iterator[None]:
    """Raise any failure in the block as a `CodeFailure` whose message starts with `lead`."""
    try:
        yield
    except BenchError as error:
        raise CodeFailure(f"{lead}{error}") from error
    except (Exception, SystemExit) as error:
        if is_disk_full(error):
            raise
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [f for f in frames if not in_library(f.filename) and f.filename[0] != "<"]
        place = f" ({theirs[-1].filename}, line {theirs[-1].lineno})" if theirs else ""
        raise CodeFailure(f"{lead}{type(error).__name__}: {error}{place}") from error
