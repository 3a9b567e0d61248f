"""Cross-validated kernel density estimates: the baseline of `ig`, and its gold standard."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from saliency_bench.core.arrays import Array, Shape
from saliency_bench.core.fixations import Fixations
from saliency_bench.imaging.blur import blur, blur_at_points, blur_points

_GRID = 256
_SQUARE = (_GRID, _GRID)
_BANDWIDTHS = (0.01, 0.014, 0.02, 0.028, 0.04, 0.056, 0.08, 0.113, 0.16, 0.226, 0.32)
_UNIFORM_SHARES = (1e-4, 1e-3, 0.003, 0.01, 0.03, 0.1, 0.3, 0.9)
_GOLD_WIDTHS = (0.35, 0.5, 0.7, 1.0, 1.4, 2.0)
_GOLD_BASELINE_SHARES = (0.01, 0.03, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)

Images = Mapping[str, tuple[Fixations, Shape]]


class CenterBiasBaseline:
    """For each image, a Gaussian kernel estimate from all other images, plus a uniform part.

    Coordinates are fractions of the image on a grid of 256 x 256, with mirrored borders. The
    bandwidth and the uniform share maximise the leave-one-image-out likelihood.
    """

    def __init__(self, images: Images, choice: tuple[float, float] | None = None) -> None:
        self._images = images
        self._cells = {name: _on_grid(*image) for name, image in images.items()}
        cells = Fixations.joined(list(self._cells.values()))
        self._counts = np.bincount(cells.pixels(_SQUARE), cells.weight, _GRID**2).reshape(_SQUARE)
        self._total, self._weights = cells.total(), cells.weight
        self._smoothed = lru_cache(maxsize=1)(self._smooth)
        self.bandwidth, self.uniform_share = choice or self._cross_validate()

    def at_fixations(self, name: str) -> Array:
        """The probability of the pixel under each of an image's fixations."""
        height, width = self._images[name][1]
        relative = self._relative_to_uniform(name, self.bandwidth)
        return (self.uniform_share + (1 - self.uniform_share) * relative) / (height * width)

    def grid(self, name: str) -> Array:
        """The baseline for an image on the whole grid, scaled so that a uniform density is 1."""
        cells = self._cells[name]
        own = blur_points(cells, _SQUARE, self.bandwidth * _GRID, mirror=True)
        others = np.maximum(self._smoothed(self.bandwidth) - own, 0)
        relative: Array = others * (_GRID**2 / (self._total - cells.total()))
        return self.uniform_share + (1 - self.uniform_share) * relative

    def _smooth(self, bandwidth: float) -> Array:
        return blur(self._counts, bandwidth * _GRID, "mirror")

    def _relative_to_uniform(self, name: str, bandwidth: float) -> Array:
        cells = self._cells[name]
        own = blur_at_points(cells, _SQUARE, bandwidth * _GRID)
        others: Array = np.maximum(self._smoothed(bandwidth).take(cells.pixels(_SQUARE)) - own, 0)
        return others * (_GRID**2 / (self._total - cells.total()))

    def _cross_validate(self) -> tuple[float, float]:
        likelihood = {}
        for bandwidth in _BANDWIDTHS:
            relative = np.concatenate(
                [self._relative_to_uniform(n, bandwidth) for n in self._cells]
            )
            for share in _UNIFORM_SHARES:
                likelihood[bandwidth, share] = np.average(
                    np.log(share + (1 - share) * relative), weights=self._weights
                )
        return max(likelihood, key=likelihood.__getitem__)


def gold_standard_gains(
    images: Images, baseline: CenterBiasBaseline, sigma: float
) -> dict[str, float]:
    """Each image's `ig` when every observer is predicted from the others.

    The estimate is a kernel density mixed with the baseline. The kernel's width and the baseline's
    share are chosen by a grid search over the dataset. An image with one observer scores 0.
    """
    widths, shares = np.array(_GOLD_WIDTHS) * sigma, np.array(_GOLD_BASELINE_SHARES)[:, None]
    gains = {}
    for name, (points, shape) in images.items():
        base = baseline.at_fixations(name)
        ratios = np.stack([_from_other_observers(points, shape, w) / base for w in widths])
        ratios = np.nan_to_num(ratios, nan=1.0)[:, None]
        gains[name] = np.average(np.log2(shares + (1 - shares) * ratios), -1, points.weight).ravel()
    best = np.argmax(np.sum(list(gains.values()), axis=0))
    return {name: float(by_choice[best]) for name, by_choice in gains.items()}


def _from_other_observers(points: Fixations, shape: Shape, sigma: float) -> Array:
    assert points.subject is not None
    everyone = blur_at_points(points, shape, sigma)
    estimate = np.full(len(points), np.nan)
    for observer in np.unique(points.subject):
        own = points.subject == observer
        if not own.all():
            own_part = blur_at_points(points[own], shape, sigma)
            estimate[own] = np.maximum(everyone[own] - own_part, 0) / points[~own].total()
    return estimate


def _on_grid(points: Fixations, shape: Shape) -> Fixations:
    y, x = np.divmod(points.pixels(shape), shape[1])
    return Fixations(
        (x + 0.5) * (_GRID / shape[1]), (y + 0.5) * (_GRID / shape[0]), weight=points.weight
    )
