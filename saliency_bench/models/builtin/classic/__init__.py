"""The papers' comparison models. Each one's algorithm is in the module of the same name."""

import importlib
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from saliency_bench.core.arrays import Array, Shape
from saliency_bench.execution.runtime import Runtime
from saliency_bench.imaging.blur import blur
from saliency_bench.imaging.planes import unit
from saliency_bench.imaging.resize import Kernel, resize
from saliency_bench.models.base import Model
from saliency_bench.models.trainable import Example, TrainableModel


class _Classic(Model):
    thread_safe = True
    enlargement: ClassVar[Kernel] = "bicubic"

    def load(self, runtime: Runtime) -> Callable[[Array], Array]:
        module = importlib.import_module(f"{__name__}.{self.name.replace('-', '_')}")
        return partial(module.saliency, **self.model_dump())

    def render(self, response: Array, shape: Shape) -> Array:
        return unit(resize(response, shape, self.enlargement))


class IttiKoch(_Classic):
    """Centre-surround contrast of colour, intensity and orientation (Harel's variant)."""

    name = "itti-koch"
    citation = (
        "Itti, Koch and Niebur, A model of saliency-based visual attention for rapid scene "
        "analysis, TPAMI 1998"
    )
    smoothing: float = Field(0.03, ge=0, le=0.5)
    """The final blur, as a share of the longer side."""


class Gbvs(_Classic):
    """Graph-based visual saliency."""

    name = "gbvs"
    citation = "Harel, Koch and Perona, Graph-based visual saliency, NIPS 2006"
    smoothing: float = Field(0.02, ge=0, le=0.5)


class Fes(_Classic):
    """Fast and efficient saliency by sparse sampling and kernel density estimation."""

    name = "fes"
    citation = (
        "Rezazadegan Tavakoli, Rahtu and Heikkila, Fast and efficient saliency detection using "
        "sparse sampling and kernel density estimation, SCIA 2011"
    )
    prior: Literal["center", "flat"] = "center"

    def render(self, response: Array, shape: Shape) -> Array:
        clipped: Array = np.clip(resize(response, shape), 0, 1)
        return clipped


class Bms(_Classic):
    """Boolean map saliency: regions that are surrounded."""

    name = "bms"
    citation = "Zhang and Sclaroff, Saliency detection: a Boolean map approach, ICCV 2013"
    step: int = Field(8, ge=1, le=128)
    """The distance between thresholds, in grey levels."""

    def load(self, runtime: Runtime) -> Callable[[Array], Array]:
        from saliency_bench.imaging import boolean_maps

        return partial(boolean_maps.saliency, step=self.step)

    def render(self, response: Array, shape: Shape) -> Array:
        # The authors' code does not rescale the map here, and a flat map must stay exactly flat.
        return resize(response, shape, "bilinear")


class CovSal(_Classic):
    """Contrast between the feature covariances of image regions."""

    name = "covsal"
    citation = (
        "Erdem and Erdem, Visual saliency estimation by nonlinearly integrating features using "
        "region covariances, Journal of Vision 13(4), 2013"
    )
    variant: Literal["covariances", "sigma-points"] = "covariances"
    center_bias: bool = True

    def render(self, response: Array, shape: Shape) -> Array:
        sigma = 0.02 * shape[1]
        enlarged = resize(response, shape, "bilinear")
        return unit(blur(enlarged, sigma, "zero", max(1, int(4 * sigma + 0.5))))


class Aws(_Classic):
    """Adaptive whitening saliency (a reimplementation from the paper)."""

    name = "aws"
    caveat = "a reimplementation from the paper, not checked against the original"
    citation = (
        "Garcia-Diaz, Fdez-Vidal, Pardo and Dosil, Saliency from hierarchical adaptation through "
        "decorrelation and variance normalization, Image and Vision Computing 30(1), 2012"
    )
    enlargement = "bilinear"
    scale: float = Field(0.5, gt=0, le=1)
    smoothing: float = Field(0.021, ge=0, le=0.5)


class Aim(TrainableModel):
    """Attention by information maximisation, with an ICA basis learned from photographs."""

    name = "aim"
    citation = "Bruce and Tsotsos, Saliency based on information maximization, NIPS 2005"
    thread_safe = True
    patch: int = Field(21, ge=3, le=63)
    filters: int = Field(25, ge=1, le=200)
    seed: int = Field(0, ge=0, lt=2**32)

    def fit(self, examples: Sequence[Example], runtime: Runtime) -> Mapping[str, Array]:
        from saliency_bench.models.builtin.classic.aim import learn_basis

        return {"basis": learn_basis(examples, runtime, self.patch, self.filters, self.seed)}

    def load(self, runtime: Runtime) -> Callable[[Array], Array]:
        from saliency_bench.models.builtin.classic.aim import SelfInformation

        return SelfInformation(self.fitted().arrays()["basis"])

    def training(self) -> None:  # type: ignore[override]
        """The basis is learned without fixations, so no image counts as a training image."""
