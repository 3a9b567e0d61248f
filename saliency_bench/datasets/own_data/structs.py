"""MATLAB structs, whose fields have no agreed meaning, and so are described and not read."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from saliency_bench.core.errors import BenchError, abridged
from saliency_bench.imaging.read import naming, read_mat


def refuse_structs(path: Path, *, unless_matrix: bool) -> None:
    """Say what a .mat file holds, and which table to write from it."""
    with naming(path):
        variables = read_mat(path.read_bytes())
        fields = [one for name, value in variables.items() for one in _fields(name, value)]
        is_matrix = any(
            isinstance(v, np.ndarray) and v.ndim >= 2 and v.dtype != object
            for v in variables.values()
        )
    if unless_matrix and (is_matrix or "gaze" in variables or not any("." in f for f in fields)):
        return
    raise BenchError(
        f"{path} holds {abridged(fields, 12) or 'nothing'}. MATLAB structs are not read, since "
        "nothing says what their fields mean. Write fixations.csv from them, for example with "
        "writetable: one row for each fixation, in order, with the columns image, subject, x and "
        "y, and if you have them trial, onset and duration. If x and y count from 1, add at the "
        "top of dataset.toml:\n  origin = 1"
    )


def _fields(name: str, value: Any) -> Iterator[str]:
    """The names of the innermost fields, as MATLAB spells them. One element stands for an array."""
    if isinstance(value, dict):
        for field, inner in value.items():
            yield from _fields(f"{name}.{field}", inner)
    elif isinstance(value, list | np.ndarray) and len(value) and _is_struct(first := value[0]):
        yield from _fields(f"{name}(i)", first)
    elif hasattr(value, "_fieldnames"):  # SciPy leaves the structs in a matrix of them as objects.
        yield from _fields(name, {field: getattr(value, field) for field in value._fieldnames})
    else:
        yield name


def _is_struct(value: Any) -> bool:
    is_nested = isinstance(value, np.ndarray) and value.dtype == object
    return is_nested or isinstance(value, dict) or hasattr(value, "_fieldnames")
