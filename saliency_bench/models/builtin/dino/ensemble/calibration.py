"""All that `dino-ensemble` knows of one experiment: a centre bias and seven numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from saliency_bench.core.arrays import Array, Shape, shape_of
from saliency_bench.imaging.blur import blur
from saliency_bench.imaging.resize import resize
from saliency_bench.models.builtin.dino.targets import PRIOR_GRID, log_prior, prior_part
from saliency_bench.models.builtin.dino.windows import long_axis, window_shape

USUAL_SPAN = 33.0
"""The degrees that an image's longer side is taken to span where nobody has said."""

# Each number's usual value, and the range within which it is sought.
_NUMBERS = {
    "gain": (0.9, 0.02, 3.0),
    "weight of the centre bias": (0.5, 0.02, 3.0),
    "blur, in degrees": (0.45, 0.1, 5.0),
    "odds of the central blob": (0.03, 0.001, 20.0),
    "its height, in degrees": (2.0, 0.3, 20.0),
    "its width, in degrees": (2.5, 0.3, 20.0),
    "odds of the bare centre bias": (0.02, 0.001, 50.0),
}
USUAL, *_BOUNDS = np.log(list(_NUMBERS.values())).T
_PULL = 0.1
"""Towards the starting numbers, in nats of one image for each squared step in a logarithm."""


class Seen(NamedTuple):
    """An image, as far as a viewing needs it."""

    logits: Array
    shape: Shape
    pixels_per_degree: float | None


@dataclass(frozen=True)
class Viewing:
    numbers: Array
    """As logarithms."""
    log_prior: Array
    span: float = USUAL_SPAN
    """Of its images, for those that come without pixels per degree."""
    knows_long_images: bool = False

    def density(self, image: Seen) -> Array:
        return _Layout(self, image).density(self.numbers)

    def vaguer(self) -> "Viewing":
        """With less gain and more blur."""
        return replace(self, numbers=self.numbers + np.log([0.6, 1, 2, 1, 1, 1, 1]))


def mean_viewing(viewings: Sequence[Viewing]) -> Viewing:
    return Viewing(
        np.mean([one.numbers for one in viewings], axis=0),
        np.mean([one.log_prior for one in viewings], axis=0),
        float(np.median([one.span for one in viewings])),
        2 * sum(one.knows_long_images for one in viewings) > len(viewings),
    )


class _Layout:
    """What stays the same for an image while the numbers are sought."""

    def __init__(self, viewing: Viewing, image: Seen) -> None:
        grid = shape_of(image.logits)
        self._logits = image.logits - image.logits.max()
        self._prior = np.exp(resize(viewing.log_prior.astype(np.float32), grid, "bilinear"))
        degrees = 1 / (image.pixels_per_degree or max(window_shape(image.shape)) / viewing.span)
        self._cell = [degrees * side / n for side, n in zip(image.shape, grid, strict=True)]
        self._offsets = [
            (np.arange(n, dtype=np.float32) - (n - 1) / 2) * cell
            for n, cell in zip(grid, self._cell, strict=True)
        ]
        # Whoever scrolls has no reason to dwell halfway along.
        if (axis := long_axis(image.shape)) is not None and not viewing.knows_long_images:
            self._prior[:] = self._prior.mean(axis, keepdims=True)
            self._offsets[axis][:] = 0
        self._prior /= self._prior.sum()
        self._log_prior = np.log(self._prior / self._prior.max())

    def density(self, numbers: Array) -> Array:
        gain, weight, sigma, blob_odds, height, width, prior_odds = np.exp(numbers).tolist()
        content = np.exp(np.maximum(gain * self._logits + weight * self._log_prior, -60))
        # Wider than the grid, a blur leaves it flat anyway.
        down, across = (min(sigma / c, n) for c, n in zip(self._cell, content.shape, strict=True))
        content = blur(content, (down, across), "mirror")
        column, row = (
            np.exp(-np.minimum(0.5 * (offsets / extent) ** 2, 30))
            for offsets, extent in zip(self._offsets, (height, width), strict=True)
        )
        blob = np.outer(column * (blob_odds / column.sum()), row / row.sum())
        mixed: Array = content / content.sum() + blob + prior_odds * self._prior
        mixed /= 1 + blob_odds + prior_odds
        return mixed


def log_likelihood(density: Array, target: Array) -> float:
    return float(np.vdot(np.log(density).astype(np.float64), target))


def fit_viewing(
    start: Array,
    images: Sequence[Seen],
    targets: Sequence[Array],
    more_targets: Sequence[Array] = (),
) -> Viewing:
    """By maximum likelihood. The centre bias also learns from `more_targets`."""
    from scipy.optimize import minimize

    count = len(targets) + len(more_targets)
    total = sum(map(prior_part, [*targets, *more_targets]), np.zeros(PRIOR_GRID))
    spans = [
        max(window_shape(i.shape)) / i.pixels_per_degree for i in images if i.pixels_per_degree
    ]
    viewing = Viewing(
        start,
        centre_bias(total, count),
        float(np.median(spans or USUAL_SPAN)),
        2 * sum(long_axis(image.shape) is not None for image in images) > len(images),
    )
    # With its own fixations in it, the centre bias would seem better than it is.
    layouts = [
        _Layout(replace(viewing, log_prior=centre_bias(total - prior_part(own), count)), image)
        for image, own in zip(images, targets, strict=True)
    ]

    def loss(numbers: Array) -> float:
        each = map(log_likelihood, (layout.density(numbers) for layout in layouts), targets)
        return (_PULL * float(np.square(numbers - start).sum()) - sum(each)) / (1 + len(images))

    options = {"eps": 0.01, "gtol": 5e-4, "ftol": 1e-6, "maxiter": 25}
    found = minimize(loss, start, method="L-BFGS-B", bounds=np.transpose(_BOUNDS), options=options)
    return replace(viewing, numbers=found.x)


def centre_bias(total: Array, images: int) -> Array:
    """A log prior from the sum of some images' parts; the fewer they are, the smoother."""
    return log_prior(np.maximum(total, 1e-6), 0.1 * max(images, 1) ** (-1 / 6))
