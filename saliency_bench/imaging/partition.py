"""Dividing images into folds for cross-validation."""

from collections.abc import Sequence

from saliency_bench.core.errors import BenchError
from saliency_bench.core.files import digest
from saliency_bench.imaging.picture import Stimulus


def assign_folds(
    stimuli: Sequence[Stimulus], count: int, copy_groups: Sequence[object] | None = None
) -> dict[str, int]:
    """The fold of each image id. Categories are spread evenly, in a fixed shuffled order.

    Images with the same entry in `copy_groups` share a fold. By default no two images do.
    """
    copy_groups = copy_groups or [stimulus.id for stimulus in stimuli]
    if not 2 <= count <= len(set(copy_groups)):
        raise BenchError(
            f"The number of folds must be between 2 and the {len(set(copy_groups))} distinct "
            f"images, not {count}."
        )
    folds: dict[object, int] = {}
    pairs = sorted(
        zip(stimuli, copy_groups, strict=True), key=lambda p: (p[0].category, digest(p[0].id))
    )
    return {s.id: folds.setdefault(group, len(folds) % count) for s, group in pairs}
