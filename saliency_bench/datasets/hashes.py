"""What identifies the content of a dataset, in results and in the cache."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from saliency_bench.core.files import digest, file_digest
from saliency_bench.core.fixations import LABELS, Fixations
from saliency_bench.imaging.picture import Stimulus


def dataset_hash(
    stimuli: Sequence[Stimulus],
    densities: Mapping[str, Path] | None,
    fixation_bytes: Callable[[str], Iterator[bytes]],
) -> str:
    """Hash each image, its density, and the bytes that `fixation_bytes` gives for its id."""
    parts = []
    for stimulus in sorted(stimuli, key=lambda stimulus: stimulus.id):
        truth = hashlib.sha256(b"".join(fixation_bytes(stimulus.id)))
        if densities is not None:
            truth.update(file_digest(densities[stimulus.id]).encode())
        parts.append((stimulus.id, stimulus.content_hash, truth.hexdigest()))
    return digest(parts)


def every_column(points: Fixations | None) -> Iterator[bytes]:
    """The same bytes whatever the types of the arrays: the observer 7 is the observer "7"."""
    yield b"fixations"
    for name, values in sorted(points.columns().items()) if points else ():
        names: list[str] = []
        if name in LABELS:
            distinct, which = np.unique(values, return_inverse=True)
            text, ranks = np.unique(distinct.astype(str), return_inverse=True)
            names, values = text.tolist(), ranks[which]
        yield digest(name, len(values), names).encode() + values.astype("<f8").tobytes()


def positions_and_observers(points: Fixations | None) -> Iterator[bytes]:
    """What release 0.1.0 hashed. Its stored results are matched by this, so it must not change."""
    if points is not None:
        yield points.x.tobytes() + points.y.tobytes()
        if points.weight is not None:
            yield points.weight.tobytes()
        if points.subject is not None:
            names, which = np.unique(points.subject, return_inverse=True)
            yield names.astype(str)[which].tobytes()
