"""Any of the metrics, for every pair of a human and a predicted scanpath."""

from collections.abc import Callable, Iterable, Sequence

from saliency_bench.core.arrays import Array, Shape
from saliency_bench.core.errors import unknown_name
from saliency_bench.scanpaths import distances, saccade_vectors, strings
from saliency_bench.scanpaths.pairs import ImagePaths, Pairs

_MULTIMATCH = ("mm_vector", "mm_direction", "mm_length", "mm_position", "mm_duration")
_OTHERS: dict[str, Callable[[Pairs], Array]] = {
    "scanmatch": strings.scanmatch,
    "scanmatch_duration": strings.scanmatch_duration,
    "sed": strings.sed,
    "stde": distances.stde,
    "sequence_score": strings.sequence_score,
    "dtw": distances.dtw,
    "frechet": distances.frechet,
}
METRICS = (*_MULTIMATCH, *_OTHERS)
"""The names of the twelve scores. Lower is better for `sed`, `dtw` and `frechet`."""


def score_pairs(
    human: Sequence[object],
    predicted: Sequence[object],
    size: Shape,
    metrics: Sequence[str] = METRICS,
) -> dict[str, Array]:
    """Compare every human scanpath of one image with every predicted one.

    Parameters
    ----------
    human
        The n scanpaths of the observers. Each is an array with one row for each fixation: x and y
        in pixels and, if it is known, the duration in milliseconds. Sequence Score takes its
        clusters from all of these paths.
    predicted
        The m scanpaths to judge, in the same form.
    size
        The image's (height, width) in pixels.
    metrics
        Names from `METRICS`. By default, all of them.

    Returns
    -------
    dict
        An n x m array for each metric. A score is NaN where it is undefined: for an empty path,
        for MultiMatch if a path has fewer than three fixations, and for `mm_duration` and
        `scanmatch_duration` if a duration that they need is unknown.

    Raises
    ------
    BenchError
        If a metric is unknown, or a path or the size is malformed. Also if a path has more than
        5000 fixations or, for `scanmatch_duration`, lasts more than an hour.

    Examples
    --------
    >>> left, right = [(10, 10), (20, 10)], [(13, 14), (23, 14)]
    >>> score_pairs([left, right], [left], (50, 100), ["dtw"])["dtw"].tolist()
    [[0.0], [10.0]]
    """
    return score_images([(human, predicted, size)], metrics)[0]


def score_images(
    images: Iterable[tuple[Sequence[object], Sequence[object], Shape]],
    metrics: Sequence[str] = METRICS,
) -> list[dict[str, Array]]:
    """Do `score_pairs` for many images at once, which is faster than one at a time.

    Parameters
    ----------
    images
        For each image, the arguments `(human, predicted, size)` of `score_pairs`.
    metrics
        Names from `METRICS`. By default, all of them.

    Returns
    -------
    list
        What `score_pairs` returns, for each image.

    Raises
    ------
    BenchError
        As `score_pairs` does.
    """
    names = [metrics] if isinstance(metrics, str) else list(metrics)
    for name in names:
        if name not in METRICS:
            raise unknown_name("scanpath metric", name, METRICS)
    if not (paths := [ImagePaths(*image) for image in images]):
        return []
    pairs = Pairs.of(paths)
    scores = {name: _OTHERS[name](pairs) for name in names if name in _OTHERS}
    if set(names) & set(_MULTIMATCH):
        scores.update(zip(_MULTIMATCH, saccade_vectors.multimatch(pairs), strict=True))
    matrices = {name: pairs.matrices(scores[name]) for name in names}
    return [{name: matrices[name][image] for name in names} for image in range(len(paths))]
