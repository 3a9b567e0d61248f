"""Dealing images into folds."""

from collections.abc import Sequence

from saliency_bench.core.errors import BenchError
from saliency_bench.core.files import digest
from saliency_bench.imaging.picture import Stimulus


def assign_folds(
    stimuli: Sequence[Stimulus], count: int, identities: Sequence[object] | None = None
) -> dict[str, int]:
    """Each category is spread evenly, in a fixed shuffled order.

    Images with the same identity, which by default is their id, share a fold.
    """
    identities = identities or [stimulus.id for stimulus in stimuli]
    if not 2 <= count <= len(set(identities)):
        raise BenchError(
            f"The number of folds must be between 2 and the {len(set(identities))} distinct "
            f"images, not {count}."
        )
    dealt: dict[object, int] = {}
    pairs = sorted(
        zip(stimuli, identities, strict=True), key=lambda p: (p[0].category, digest(p[0].id))
    )
    return {s.id: dealt.setdefault(identity, len(dealt) % count) for s, identity in pairs}
