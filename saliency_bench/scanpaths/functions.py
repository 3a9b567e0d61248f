"""The metrics for one pair of scanpaths."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from saliency_bench.core.arrays import Array, Shape
from saliency_bench.core.errors import BenchError
from saliency_bench.scanpaths import distances, saccade_vectors, strings
from saliency_bench.scanpaths.clustering import find_clusters
from saliency_bench.scanpaths.pairs import ImagePaths, Pairs, as_path, joined


class MultiMatch(NamedTuple):
    """MultiMatch's five similarities. Each is 1 for two equal scanpaths."""

    vector: float
    direction: float
    length: float
    position: float
    duration: float


def multimatch(human: object, predicted: object, size: Shape) -> MultiMatch:
    """MultiMatch (Dewhurst et al. 2012), without simplifying the scanpaths.

    The saccades of the two paths are aligned so that the sum of the distances between their vectors
    is least. Each score is 1 minus a median difference along that alignment, which is divided by
    the largest possible difference.

    Parameters
    ----------
    human, predicted
        The two scanpaths, with one row for each fixation: x and y in pixels and, if it is known,
        the duration in milliseconds.
    size
        The image's (height, width) in pixels.

    Returns
    -------
    MultiMatch
        A named tuple of the scores for vector, direction, length, position and duration. Higher is
        better. All are NaN if a path has fewer than three fixations. The last is NaN if the
        duration before a saccade is unknown.

    Raises
    ------
    BenchError
        If a path is empty, malformed or over 5000 fixations long, or the size is malformed.

    Examples
    --------
    >>> path = np.array([(10, 10, 200), (30, 10, 200), (30, 20, 200)])
    >>> multimatch(path, path + (3, 4, 200), (30, 40))
    MultiMatch(vector=1.0, direction=1.0, length=1.0, position=0.9, duration=0.5)
    """
    return MultiMatch(*saccade_vectors.multimatch(_pair(human, predicted, size))[:, 0].tolist())


def scanmatch(human: object, predicted: object, size: Shape, duration: bool = False) -> float:
    """ScanMatch (Cristino et al. 2010), on a grid of 16 columns and 12 rows.

    Two matched fixations earn 1 - d / 3.5, where d is the distance between their cells, and gaps
    are free. The best total that keeps the order is divided by the length of the longer path. A
    fixation that is off the image counts as the nearest pixel.

    Parameters
    ----------
    human, predicted
        The two scanpaths, with one row for each fixation: x and y in pixels and, if it is known,
        the duration in milliseconds.
    size
        The image's (height, width) in pixels.
    duration
        Whether to repeat each fixation once for every 50 ms, rounded to the nearest count (halves
        to the even one). Fixations of up to 25 ms then vanish.

    Returns
    -------
    float
        From 0 to 1; higher is better.

    Raises
    ------
    BenchError
        If a path is empty, malformed or over 5000 fixations long, or the size is malformed.
        With `duration`, also if a duration is unknown, a path lasts more than an hour, or all
        fixations of both paths vanish.

    Examples
    --------
    >>> scanmatch([(5, 5), (85, 65)], [(85, 65)], (120, 160))
    0.5
    """
    pair = _pair(human, predicted, size)
    score = (strings.scanmatch_duration if duration else strings.scanmatch)(pair).item()
    if np.isnan(score):
        raise BenchError(
            "ScanMatch with durations needs every fixation's duration, in milliseconds, as a third "
            "column. Here some are unknown, or none is over 25 ms."
        )
    return float(score)


def sed(human: object, predicted: object, size: Shape) -> float:
    """The string edit (Levenshtein) distance between the visited cells of a 5 x 5 grid.

    Repeated cells are kept. As in the original program, the size of a cell is rounded down to whole
    pixels. A fixation that is off the image counts as the nearest pixel.

    Parameters
    ----------
    human, predicted
        The two scanpaths, with one row for each fixation: x and y in pixels and, if it is known,
        the duration in milliseconds.
    size
        The image's (height, width) in pixels.

    Returns
    -------
    float
        The number of insertions, deletions and substitutions; lower is better.

    Raises
    ------
    BenchError
        If a path is empty, malformed or over 5000 fixations long, or the size is malformed.

    Examples
    --------
    >>> sed([(5, 5), (95, 5), (95, 95)], [(5, 5), (95, 95)], (100, 100))
    1.0
    """
    return float(strings.sed(_pair(human, predicted, size)).item())


def stde(human: object, predicted: object, size: Shape) -> float:
    """The scaled time-delay embedding similarity (Wang et al. 2011; Zanca et al. 2018).

    Each run of k predicted fixations has a mean distance to the closest run of k human fixations,
    as a share of the image's longer side. With d the average over these runs, the score is the mean
    of exp(-d) over all k. It changes if the two paths are exchanged.

    Parameters
    ----------
    human, predicted
        The two scanpaths, with one row for each fixation: x and y in pixels and, if it is known,
        the duration in milliseconds.
    size
        The image's (height, width) in pixels.

    Returns
    -------
    float
        From 0 to 1; higher is better.

    Raises
    ------
    BenchError
        If a path is empty, malformed or over 5000 fixations long, or the size is malformed.

    Examples
    --------
    >>> stde([(5, 5), (50, 50), (90, 5)], [(50, 50), (90, 5)], (100, 100))
    1.0
    """
    return float(distances.stde(_pair(human, predicted, size)).item())


def dtw(human: object, predicted: object, size: Shape) -> float:
    """The exact dynamic time warping distance: the least sum of distances over all alignments.

    An alignment runs from the first two fixations to the last two, and each step advances in one
    path or in both.

    Parameters
    ----------
    human, predicted
        The two scanpaths, with one row for each fixation: x and y in pixels and, if it is known,
        the duration in milliseconds.
    size
        The image's (height, width) in pixels. It does not change this score.

    Returns
    -------
    float
        In pixels; lower is better.

    Raises
    ------
    BenchError
        If a path is empty, malformed or over 5000 fixations long, or the size is malformed.

    Examples
    --------
    >>> dtw([(0, 0), (10, 0)], [(0, 3), (0, 4), (10, 0)], (100, 100))
    7.0
    """
    return float(distances.dtw(_pair(human, predicted, size)).item())


def frechet(human: object, predicted: object, size: Shape) -> float:
    """The discrete Fréchet distance: the least maximum distance over the alignments of `dtw`.

    Parameters
    ----------
    human, predicted
        The two scanpaths, with one row for each fixation: x and y in pixels and, if it is known,
        the duration in milliseconds.
    size
        The image's (height, width) in pixels. It does not change this score.

    Returns
    -------
    float
        In pixels; lower is better.

    Raises
    ------
    BenchError
        If a path is empty, malformed or over 5000 fixations long, or the size is malformed.

    Examples
    --------
    >>> frechet([(0, 0), (10, 0)], [(0, 3), (0, 4), (10, 0)], (100, 100))
    4.0
    """
    return float(distances.frechet(_pair(human, predicted, size)).item())


def sequence_score(human: object, predicted: object, centres: object) -> float:
    """Sequence Score (Borji et al. 2013; Yang et al. 2020).

    Each fixation is labelled with its nearest cluster. The score is the length of the longest
    common subsequence of labels, divided by the length of the longer path.

    Parameters
    ----------
    human, predicted
        The two scanpaths, with one row for each fixation that begins with x and y in pixels.
    centres
        One row of x and y for each cluster, as `clusters` returns them.

    Returns
    -------
    float
        From 0 to 1; higher is better.

    Raises
    ------
    BenchError
        If a path is empty, malformed or over 5000 fixations long, or the centres are malformed.

    Examples
    --------
    >>> sequence_score([(1, 1), (88, 90)], [(93, 91)], [(0, 0), (90, 90)])
    0.5
    """
    points = np.asarray(centres, np.float64)
    if points.shape[1:] != (2,) or not len(points) or not np.isfinite(points).all():
        raise BenchError("centres must have one row of x and y for each cluster; see clusters().")
    return float(strings.sequence_score(_pair(human, predicted, (1, 1)), points).item())


def clusters(human: Sequence[object]) -> Array:
    """Cluster the fixations of all observers of one image, for `sequence_score`.

    The method is mean shift with a flat kernel. Of seven bandwidths, it keeps the one with the
    highest (saccades between clusters - saccades within clusters) / clusters. With fewer than seven
    fixations, each is a cluster of its own.

    Parameters
    ----------
    human
        The observers' scanpaths, with one row for each fixation that begins with x and y in pixels.

    Returns
    -------
    numpy.ndarray
        One row of x and y for each cluster's centre. The most fixated cluster comes first.

    Raises
    ------
    BenchError
        If a path is malformed or over 5000 fixations long.
    """
    paths = [as_path(path) for path in human]
    return find_clusters(joined(paths)[:2].T, np.array([len(path) for path in paths], np.intp))


def _pair(human: object, predicted: object, size: Shape) -> Pairs:
    pair = Pairs.of([ImagePaths([human], [predicted], size)])
    if not pair.lengths.all():
        raise BenchError("A scanpath has no fixations, so it cannot be compared.")
    return pair
