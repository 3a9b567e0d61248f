"""The calibration of `dino-ensemble`, which turns the heads' logits into a fixation density.

A calibration describes one dataset by a centre bias and seven calibration parameters. The density
is a mixture of three parts: the blurred softmax of the logits plus the log centre bias, a Gaussian
blob at the centre, and the centre bias alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from saliency_bench.core.arrays import Array, Shape, shape_of
from saliency_bench.imaging.blur import blur
from saliency_bench.imaging.resize import resize
from saliency_bench.models.builtin.dino.targets import PRIOR_GRID, log_prior, on_prior_grid
from saliency_bench.models.builtin.dino.windows import long_axis, window_shape

DEFAULT_SPAN = 33.0
"""The degrees that an image's longer side is assumed to span if no one has stated them."""

# Each parameter's default value, lower bound and upper bound.
_PARAMETERS = {
    "gain": (0.9, 0.02, 3.0),
    "weight of the centre bias": (0.5, 0.02, 3.0),
    "blur, in degrees": (0.45, 0.1, 5.0),
    "odds of the central blob": (0.03, 0.001, 20.0),
    "height of the blob, in degrees": (2.0, 0.3, 20.0),
    "width of the blob, in degrees": (2.5, 0.3, 20.0),
    "odds of the bare centre bias": (0.02, 0.001, 50.0),
}
DEFAULT_PARAMETERS, *_BOUNDS = np.log(list(_PARAMETERS.values())).T
_PENALTY = 0.1
"""The weight of the squared distance from the initial log parameters, in nats of one image."""


class ImageLogits(NamedTuple):
    """The heads' logits for an image, with the image's size in pixels and its scale."""

    logits: Array
    shape: Shape
    pixels_per_degree: float | None


@dataclass(frozen=True)
class Calibration:
    log_parameters: Array
    """The logarithms of the calibration parameters."""
    log_prior: Array
    span: float = DEFAULT_SPAN
    """The degrees that the dataset's images span. It is used if pixels per degree are unknown."""
    knows_long_images: bool = False

    def density(self, image: ImageLogits) -> Array:
        return _PreparedImage(self, image).density(self.log_parameters)

    def flattened(self) -> "Calibration":
        """A less confident calibration, with a lower gain and more blur."""
        return replace(self, log_parameters=self.log_parameters + np.log([0.6, 1, 2, 1, 1, 1, 1]))


def mean_calibration(calibrations: Sequence[Calibration]) -> Calibration:
    return Calibration(
        np.mean([one.log_parameters for one in calibrations], axis=0),
        np.mean([one.log_prior for one in calibrations], axis=0),
        float(np.median([one.span for one in calibrations])),
        2 * sum(one.knows_long_images for one in calibrations) > len(calibrations),
    )


def calibration_table(
    rows: Sequence[Sequence[Calibration]], dataset_names: Sequence[str]
) -> dict[str, Array]:
    """The arrays that store calibrations in a weight file. Saved fits rely on these names."""

    def each(field: str, dtype: type) -> Array:
        return np.array([[getattr(one, field) for one in row] for row in rows], dtype)

    return {
        "dataset_names": np.array(dataset_names),
        "numbers": each("log_parameters", np.float32),
        "log_priors": each("log_prior", np.float16),
        "spans": each("span", np.float32),
        "long_images": each("knows_long_images", np.bool_),
    }


class _PreparedImage:
    """The arrays of one image that do not depend on the parameters, computed once for a fit."""

    def __init__(self, calibration: Calibration, image: ImageLogits) -> None:
        grid = shape_of(image.logits)
        self._logits = image.logits - image.logits.max()
        self._prior = np.exp(resize(calibration.log_prior.astype(np.float32), grid, "bilinear"))
        degrees = 1 / (image.pixels_per_degree or max(window_shape(image.shape)) / calibration.span)
        self._cell = [degrees * side / n for side, n in zip(image.shape, grid, strict=True)]
        self._offsets = [
            (np.arange(n, dtype=np.float32) - (n - 1) / 2) * cell
            for n, cell in zip(grid, self._cell, strict=True)
        ]
        # Observers scroll through a long image, so it gets no centre bias along its length.
        if (axis := long_axis(image.shape)) is not None and not calibration.knows_long_images:
            self._prior[:] = self._prior.mean(axis, keepdims=True)
            self._offsets[axis][:] = 0
        self._prior /= self._prior.sum()
        self._log_prior = np.log(self._prior / self._prior.max())

    def density(self, log_parameters: Array) -> Array:
        gain, weight, sigma, blob_odds, height, width, prior_odds = np.exp(log_parameters).tolist()
        content = np.exp(np.maximum(gain * self._logits + weight * self._log_prior, -60))
        # A blur wider than the grid would give the same flat result, only more slowly.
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


def fit_calibration(
    start: Array,
    images: Sequence[ImageLogits],
    targets: Sequence[Array],
    more_targets: Sequence[Array] = (),
) -> Calibration:
    """Fit by maximum likelihood from `start`. The centre bias also learns from `more_targets`."""
    from scipy.optimize import minimize

    count = len(targets) + len(more_targets)
    total = sum(map(on_prior_grid, [*targets, *more_targets]), np.zeros(PRIOR_GRID))
    spans = [
        max(window_shape(i.shape)) / i.pixels_per_degree for i in images if i.pixels_per_degree
    ]
    calibration = Calibration(
        start,
        centre_bias(total, count),
        float(np.median(spans or DEFAULT_SPAN)),
        2 * sum(long_axis(image.shape) is not None for image in images) > len(images),
    )
    # Each image's own fixations are left out of its centre bias, or the fit would overrate that.
    prepared = [
        _PreparedImage(
            replace(calibration, log_prior=centre_bias(total - on_prior_grid(own), count)), image
        )
        for image, own in zip(images, targets, strict=True)
    ]

    def loss(log_parameters: Array) -> float:
        each = map(log_likelihood, (one.density(log_parameters) for one in prepared), targets)
        return (_PENALTY * float(np.square(log_parameters - start).sum()) - sum(each)) / (
            1 + len(images)
        )

    options = {"eps": 0.01, "gtol": 5e-4, "ftol": 1e-6, "maxiter": 25}
    found = minimize(loss, start, method="L-BFGS-B", bounds=np.transpose(_BOUNDS), options=options)
    return replace(calibration, log_parameters=found.x)


def centre_bias(total: Array, images: int) -> Array:
    """The log centre bias from the sum of some images' targets. Fewer images get more blur."""
    return log_prior(np.maximum(total, 1e-6), 0.1 * max(images, 1) ** (-1 / 6))
