"""Cross-validated kernel estimates: the baseline of `ig`, and its gold standard."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from saliency_bench.core.arrays import Array, Shape
from saliency_bench.core.fixations import Fixations
from saliency_bench.imaging.blur import gaussian_filter

_GRID = 256
_BANDWIDTHS = (0.01, 0.014, 0.02, 0.028, 0.04, 0.056, 0.08, 0.113, 0.16, 0.226, 0.32)
_UNIFORM_SHARES = (1e-4, 1e-3, 0.003, 0.01, 0.03, 0.1, 0.3, 0.9)
_GOLD_WIDTHS = (0.35, 0.5, 0.7, 1.0, 1.4, 2.0)
_GOLD_BASELINE_SHARES = (0.01, 0.03, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)
_PAIRS_AT_ONCE = 2_000_000

Images = Mapping[str, tuple[Fixations, Shape]]


class CenterBiasBaseline:
    """For each image, a Gaussian kernel estimate from all other images, plus a uniform part.

    Coordinates are fractions of the image on a grid of 256 x 256, with mirrored borders. The
    bandwidth and the uniform share maximise the leave-one-image-out likelihood.
    """

    def __init__(self, images: Images, choice: tuple[float, float] | None = None) -> None:
        self._images = images
        self._cells = {
            name: (_cell(points.y, shape[0]), _cell(points.x, shape[1]))
            for name, (points, shape) in images.items()
        }
        flat = np.concatenate([y * _GRID + x for y, x in self._cells.values()])
        self._counts = np.bincount(flat, minlength=_GRID**2).reshape(_GRID, _GRID).astype(float)
        self._total = len(flat)
        self._smoothed = lru_cache(maxsize=1)(self._smooth)
        self.bandwidth, self.uniform_share = choice or self._cross_validate()

    def at_fixations(self, name: str) -> Array:
        """The probability of the pixel under each of an image's fixations."""
        height, width = self._images[name][1]
        relative = self._relative_to_uniform(name, self.bandwidth)
        return (self.uniform_share + (1 - self.uniform_share) * relative) / (height * width)

    def grid(self, name: str) -> Array:
        """The whole estimate for an image, relative to a uniform one."""
        y, x = self._cells.get(name, (np.empty(0, np.intp),) * 2)
        kernel = _kernel_matrix(_GRID, self.bandwidth * _GRID)
        others = np.maximum(self._smoothed(self.bandwidth) - kernel[y].T @ kernel[x], 0)
        relative: Array = others * (_GRID**2 / (self._total - len(y)))
        return self.uniform_share + (1 - self.uniform_share) * relative

    def _smooth(self, bandwidth: float) -> Array:
        kernel = _kernel_matrix(_GRID, bandwidth * _GRID)
        return np.asarray(kernel @ self._counts @ kernel)

    def _relative_to_uniform(self, name: str, bandwidth: float) -> Array:
        y, x = self._cells[name]
        kernel = _kernel_matrix(_GRID, bandwidth * _GRID)
        own = _kernel_sums(kernel, kernel, y, x)
        others: Array = np.maximum(self._smoothed(bandwidth)[y, x] - own, 0)
        return others * (_GRID**2 / (self._total - len(y)))

    def _cross_validate(self) -> tuple[float, float]:
        likelihood = {}
        for bandwidth in _BANDWIDTHS:
            relative = np.concatenate(
                [self._relative_to_uniform(n, bandwidth) for n in self._cells]
            )
            for share in _UNIFORM_SHARES:
                likelihood[bandwidth, share] = np.log(share + (1 - share) * relative).mean()
        return max(likelihood, key=likelihood.__getitem__)


def gold_standard_gains(
    images: Images, baseline: CenterBiasBaseline, sigma: float
) -> dict[str, float]:
    """Each image's `ig` when every observer is predicted from the others.

    The estimate is a kernel density mixed with the baseline. Its width and the mix are the
    dataset's best on a small grid. Images with one observer gain nothing.
    """
    widths, shares = np.array(_GOLD_WIDTHS) * sigma, np.array(_GOLD_BASELINE_SHARES)[:, None]
    gains = {}
    for name, (points, shape) in images.items():
        base = baseline.at_fixations(name)
        ratios = np.stack([_from_other_observers(points, shape, w) / base for w in widths])
        ratios = np.nan_to_num(ratios, nan=1.0)[:, None]
        gains[name] = np.log2(shares + (1 - shares) * ratios).mean(axis=-1).ravel()
    best = np.argmax(np.sum(list(gains.values()), axis=0))
    return {name: float(by_choice[best]) for name, by_choice in gains.items()}


def _from_other_observers(points: Fixations, shape: Shape, sigma: float) -> Array:
    assert points.subject is not None
    y, x = np.divmod(points.pixels(shape), shape[1])
    vertical, horizontal = (_kernel_matrix(side, float(sigma)) for side in shape)
    everyone = _kernel_sums(vertical, horizontal, y, x)
    estimate = np.full(len(points), np.nan)
    for observer in np.unique(points.subject):
        own = points.subject == observer
        if not own.all():
            own_part = _kernel_sums(vertical, horizontal, y[own], x[own])
            estimate[own] = np.maximum(everyone[own] - own_part, 0) / np.sum(~own)
    return estimate


def _kernel_sums(vertical: Array, horizontal: Array, y: Array, x: Array) -> Array:
    """At each point, the sum of the separable kernels around all of them."""
    if len(y) ** 2 > min(_PAIRS_AT_ONCE, len(vertical) * len(horizontal) * 4):
        counts = np.zeros((len(vertical), len(horizontal)))
        np.add.at(counts, (y, x), 1)
        sums: Array = (vertical @ counts @ horizontal)[y, x]
        return sums
    return np.asarray(np.einsum("ij,ij->j", vertical[y][:, y], horizontal[x][:, x]))


@lru_cache(maxsize=16)
def _kernel_matrix(length: int, sigma: float) -> Array:
    return gaussian_filter(length, sigma, "mirror", None).down(np.eye(length))


def _cell(coordinates: Array, side: int) -> Array:
    cells: Array = ((np.floor(coordinates) + 0.5) * (_GRID / side)).astype(np.intp)
    return cells
