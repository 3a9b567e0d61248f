"""iSEEL: an ensemble of extreme learning machines, each trained on one similar scene.

One such machine is called a unit, and the units of all training images are the bank.
"""

import zlib
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from saliency_bench.core.arrays import Array, Shape
from saliency_bench.execution.runtime import Runtime
from saliency_bench.imaging.blur import gaussian_filter
from saliency_bench.imaging.resize import resize_matrix
from saliency_bench.models.base import Responder, Stage, Traits
from saliency_bench.models.builtin.baselines import smooth_prior
from saliency_bench.models.builtin.iseel.parameters import GRID, IseelParameters
from saliency_bench.models.parts import pretrained
from saliency_bench.models.parts.pretrained import VGG16
from saliency_bench.models.trainable import Example

if TYPE_CHECKING:
    from optuna import Trial


class Iseel(IseelParameters):
    """Ensemble of extreme learners on VGG-16 features (shipped: OSIE, leave-one-out)."""

    name = "iseel"
    citation = (
        "R.-Tavakoli, Borji, Laaksonen and Rahtu, Exploiting inter-image similarity and ensemble "
        "of extreme learners for fixation prediction using deep features, Neurocomputing 244, 2017"
    )
    thread_safe = True
    uses_torch = True
    traits = Traits(leaving_out="leave-one-out", uses_precision=True, feeds_device=True)
    render_parameters = frozenset({"n", "alpha", "sigma", "clip", "retrieval", "prior_bandwidth"})

    def fit(self, examples: Sequence[Example], runtime: Runtime) -> Mapping[str, Array]:
        from saliency_bench.models.builtin.iseel.bank import fit_bank

        return fit_bank(self, examples, runtime)

    def responder(self, runtime: Runtime) -> Responder:
        from saliency_bench.models.builtin.iseel.bank import Ensemble

        return Ensemble(self, runtime)

    def default_precision(self, device: str) -> str:
        return "int8" if (device, self.backbone) == ("cpu", VGG16) else "float32"

    def render(self, response: Array, shape: Shape) -> Array:
        """Combine a response: the centre bias's counts, then each unit's output, nearest first."""
        counts, units = response[0], self._retrieve(response[1:]).astype(np.float32)
        if self.clip == "unit":
            units = np.maximum(units, 0)
        votes = np.maximum(units.sum(axis=0, dtype=np.float64), 0)
        evidence = (votes / votes.max()) ** self.alpha if votes.any() else np.ones(GRID)
        grid = evidence * (smooth_prior(counts, self.prior_bandwidth) + 1e-12)
        coarse = (grid / grid.max()).astype(np.float32)
        taps = max(1, round(4 * self.sigma))
        # Enlarging and blurring are both linear, so each axis takes one thin matrix.
        down, across = (
            gaussian_filter(side, self.sigma, "replicate", taps).down(
                resize_matrix(cells, side, "bilinear")
            )
            for cells, side in zip(GRID, shape, strict=True)
        )
        saliency: Array = down @ (coarse @ across.T)
        saliency /= saliency.max()
        return saliency

    def _retrieve(self, nearest_first: Array) -> Array:
        if self.retrieval == "random":
            # Each image gets its own draw; one draw for all would pick the same ranks.
            generator = np.random.RandomState([self.seed, zlib.crc32(nearest_first[0].tobytes())])
            order = generator.permutation(len(nearest_first))
            return nearest_first[order[: self.n]]
        return nearest_first[: self.n] if self.retrieval == "nearest" else nearest_first[-self.n :]

    def parameter_count(self) -> int:
        """The hidden layers are random and not learned, so they do not count."""
        from saliency_bench.models.parts.backbone import count_parameters

        return (
            count_parameters(VGG16, self.backbone) + self.fitted().arrays()["output_weights"].size
        )

    def backbone_hashes(self) -> dict[str, str]:
        return pretrained.backbone_hashes(VGG16, self.backbone)

    def search_space(self, training_images: int) -> Sequence[Stage]:
        def suggest(trial: "Trial", earlier: object) -> dict[str, Any]:
            return {
                "n": trial.suggest_int("n", 1, training_images),
                "alpha": trial.suggest_float("alpha", 0.5, 12, step=0.25),
                "sigma": trial.suggest_int("sigma", 1, 60),
            }

        return [Stage("ensemble", suggest)]
