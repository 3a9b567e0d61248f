"""The similarity of scanpaths, as the original programs compute it.

A scanpath is an array with one row for each fixation: x and y in pixels, and the duration in
milliseconds. The size of an image is (height, width).
"""

from saliency_bench.scanpaths.all_pairs import METRICS, score_images, score_pairs
from saliency_bench.scanpaths.cell_density import CellDensity
from saliency_bench.scanpaths.functions import (
    MultiMatch,
    clusters,
    dtw,
    frechet,
    multimatch,
    scanmatch,
    sed,
    sequence_score,
    stde,
)

__all__ = [
    "METRICS",
    "CellDensity",
    "MultiMatch",
    "clusters",
    "dtw",
    "frechet",
    "multimatch",
    "scanmatch",
    "score_images",
    "score_pairs",
    "sed",
    "sequence_score",
    "stde",
]
