"""Models that ignore the image."""

from collections.abc import Mapping, Sequence

import numpy as np
from pydantic import Field

from saliency_bench.core.arrays import Array, Shape
from saliency_bench.execution.runtime import Runtime
from saliency_bench.imaging.blur import blur
from saliency_bench.imaging.resize import resize
from saliency_bench.models.base import Model, Responder, Stage, Traits
from saliency_bench.models.trainable import Example, TrainableModel

_GRID = (32, 32)


class _FromShapeAlone(Model):
    """Its response is empty, so the image is not even decoded."""

    thread_safe = True
    cache_responses = False

    def responder(self, runtime: Runtime) -> Responder:
        return lambda picture: np.zeros(0)


class Uniform(_FromShapeAlone):
    """The same value everywhere: chance."""

    name = "uniform"
    output = "prior"

    def render(self, response: Array, shape: Shape) -> Array:
        return np.ones(shape, np.float32)


class Gaussian(_FromShapeAlone):
    """A central Gaussian, stretched to the image's shape."""

    name = "gaussian"

    sigma: float = Field(0.25, ge=0.001)
    """The standard deviation, as a share of each side."""

    def render(self, response: Array, shape: Shape) -> Array:
        offsets = ((np.arange(side) - (side - 1) / 2) / side for side in shape)
        column, row = (np.exp(-0.5 * (offset / self.sigma) ** 2) for offset in offsets)
        return np.outer(column.astype(np.float32), row.astype(np.float32))

    def search_space(self, training_images: int) -> Sequence[Stage]:
        return [Stage("width", lambda trial, _: {"sigma": trial.suggest_float("sigma", 0.05, 0.6)})]


class CenterBias(TrainableModel):
    """Where people look on average, learned from fixations (shipped: OSIE)."""

    name = "center-bias"
    output = "prior"
    thread_safe = True
    traits = Traits(leaving_out="leave-one-out")
    render_parameters = frozenset({"bandwidth", "uniform_share"})

    bandwidth: float = Field(0.03, ge=0, le=1)
    """The standard deviation of the Gaussian kernel, as a share of each side."""
    uniform_share: float = Field(0.01, ge=0, le=1)

    def fit(self, examples: Sequence[Example], runtime: Runtime) -> Mapping[str, Array]:
        each = runtime.map_resumably(
            lambda example: {"share": fixation_counts(example, _GRID)}, examples, "Fitting"
        )
        return {"shares": np.stack([one["share"] for one in each])}

    def responder(self, runtime: Runtime) -> Responder:
        training, shares = self.training(), self.fitted().arrays()["shares"]
        total = shares.sum(axis=0, dtype=np.float64)
        # Sums of half-precision values are exact in double precision, and so is the difference.
        return lambda picture: total - shares[~training.other_than(picture)].sum(0, np.float64)

    def render(self, response: Array, shape: Shape) -> Array:
        prior = smooth_prior(response, self.bandwidth)
        mixed = (1 - self.uniform_share) * prior + self.uniform_share / prior.size
        density = resize(mixed, shape, "bilinear")
        density /= density.sum()
        return density

    def search_space(self, training_images: int) -> Sequence[Stage]:
        return [
            Stage(
                "kernel", lambda trial, _: {"bandwidth": trial.suggest_float("bandwidth", 0, 0.2)}
            )
        ]


def fixation_counts(example: Example, grid: Shape) -> Array:
    """An image's contribution to a centre bias: its number of fixations in each cell of a grid."""
    if example.fixations is None:
        density = resize(example.density(), grid, "bilinear")
        share: Array = density * (100 / density.sum())
    else:
        height, width = example.stimulus.shape
        y, x = np.divmod(example.fixations.pixels((height, width)), width)
        share = np.histogram2d(
            y + 0.5, x + 0.5, grid, [(0, height), (0, width)], weights=example.fixations.weight
        )[0]
    return np.minimum(share, np.finfo(np.float16).max).astype(np.float16)


def smooth_prior(counts: Array, bandwidth: float) -> Array:
    """Blur a grid of fixation counts into a centre bias with sum 1."""
    rows, columns = counts.shape
    prior = blur(counts.astype(np.float64), (bandwidth * rows, bandwidth * columns), "mirror")
    prior /= prior.sum()
    return prior
