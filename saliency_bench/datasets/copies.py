"""Finding the parts of a dataset's copy, and checking it against what is published."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from saliency_bench.core.errors import abridged, refuse
from saliency_bench.core.fixations import Fixations


def find_part(folder: Path, name: str) -> Path:
    """In the folder or one level down. Windows' Extract All puts it inside another of its name."""
    candidates = [folder / name, folder.resolve(), *sorted(folder.glob(f"[!._]*/{name}"))]
    found = next((p for p in candidates if p.name == name and p.exists()), folder / name)
    return found / name if (found / name).is_dir() else found


def require_files(name: str, root: Path, *groups: Iterable[Path], also: Sequence[str] = ()) -> None:
    """Refuse a copy that lacks any of these files, or has the problems in `also`."""
    problems = list(also)
    for group in groups:
        missing = [os.path.relpath(path, root) for path in group if not path.is_file()]
        if missing:
            problems.append(f"{len(missing)} file(s) are missing: {abridged(missing, 4)}")
    refuse(f"The copy of {name} in {root} is incomplete (bench fetch {name} replaces it)", problems)


def count_notes(name: str, found_and_published: Mapping[str, tuple[float, float]]) -> list[str]:
    """Differences from published figures, to be shown with every result from this copy."""
    wrong = [
        f"{found:.9g} {what}, where {published:.9g} are expected"
        for what, (found, published) in found_and_published.items()
        if not math.isclose(found, published, rel_tol=0, abs_tol=1e-4)
    ]
    return [f"This is not the published {name}: it has {'; '.join(wrong)}."] if wrong else []


def fixation_figures(
    part: str, point_sets: Iterable[Fixations], count: int, *means: float
) -> dict[str, tuple[float, float]]:
    """For `count_notes`: the number of fixations and, where published, their mean x and y."""
    totals = sum((np.array([len(p), p.x.sum(), p.y.sum()]) for p in point_sets), np.zeros(3))
    found = [totals[0], *totals[1:] / max(1, totals[0])]
    names = (f"{part} fixations".strip(), "px as their mean x", "px as their mean y")
    labels = [names[0], *(f"{text} ({part})" if part else text for text in names[1:])]
    return dict(zip(labels, zip(found, (count, *means), strict=False), strict=False))
