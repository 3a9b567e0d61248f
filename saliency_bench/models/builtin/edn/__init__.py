"""eDN: networks with fixed random filters, blended by one linear SVM."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from pydantic import Field

from saliency_bench.core.arrays import Array, Shape
from saliency_bench.core.downloads import Download, authors_file
from saliency_bench.execution.runtime import Runtime
from saliency_bench.models.base import Model, Responder, Stage, Traits
from saliency_bench.models.builtin.edn.architecture import Network, search_stages, stored_networks
from saliency_bench.models.parts.svm import LinearReadout, fit_readout
from saliency_bench.models.trainable import Example, TrainableModel

RELEASE_URL = (
    "https://raw.githubusercontent.com/coxlab/edn-cvpr2014/1e6f4368760311178f87c3a9146f79d8f1894b6f"
)
_RELEASED_SHA256 = {
    "svm-slm": "280711e71069dda3113a4cc4142893b4a9aa67a8feb58e6afa5d75bdf35978ff",
    "svm-slm-cntr": "4b824e2c234824957884cfd5467a7dbf0f4ace2a40ba1acfaabe44933015def1",
    "whiten-slm": "55ec537b21d6ca027aebb2e7f7a48085cad299425874717e1efc99cb6bd2e439",
    "whiten-slm-cntr": "c8de9df475e3dc739b8807fd2fd26aff05a1bc65cb8d4267e55d7c4a7efe67b4",
}


class _Blend(Model):
    citation = (
        "Vig, Dorr and Cox, Large-scale optimization of hierarchical features for saliency "
        "prediction in natural images, CVPR 2014"
    )
    thread_safe = True
    uses_torch = True
    traits = Traits(uses_precision=True)
    render_parameters = frozenset({"sigma"})

    center: bool = True
    """Whether the distance to the image's centre is a feature."""
    sigma: float = Field(30, ge=0, le=1000)
    """The standard deviation of the final blur, in pixels."""

    def render(self, response: Array, shape: Shape) -> Array:
        from saliency_bench.models.builtin.edn.resampling import enlarge_and_blur

        return enlarge_and_blur(response, shape, self.sigma)


class Edn(_Blend, TrainableModel):
    """Ensemble of deep networks with random filters (shipped read-out: OSIE train)."""

    name = "edn"
    networks: tuple[Network, ...] = Field(
        default_factory=partial(stored_networks, "published"), min_length=1
    )
    c: float | None = Field(None, gt=0)
    """The SVM's cost parameter. By default it is chosen on held-out images."""
    seed: int = Field(0, ge=0, lt=2**32)
    """The seed for sampling training cells. The random filters always have the authors' seed."""

    def fit(self, examples: Sequence[Example], runtime: Runtime) -> Mapping[str, Array]:
        from saliency_bench.models.builtin.edn.features import BlendFeatures

        features = BlendFeatures(self.networks, self.center, runtime)
        return fit_readout(features, examples, runtime, c=self.c, seed=self.seed)

    def responder(self, runtime: Runtime) -> Responder:
        from saliency_bench.models.builtin.edn.features import BlendFeatures

        features = BlendFeatures(self.networks, self.center, runtime)
        return LinearReadout(**self.fitted().arrays()).responder(features)

    def search_space(self, training_images: int) -> Sequence[Stage]:
        return search_stages()


class Edn2014(_Blend):
    """eDN with the authors' weights, trained on MIT1003 (downloaded on first use)."""

    name = "edn-2014"
    trained_on = "mit1003"
    weights: Path | None = None
    """A folder with the authors' files, in place of the download."""

    def responder(self, runtime: Runtime) -> Responder:
        svm, whitening = map(self._released_file, self.weight_hashes())
        mean, deviation = np.loadtxt(whitening, unpack=True)
        readout = LinearReadout(np.loadtxt(svm, skiprows=6), mean, deviation)
        from saliency_bench.models.builtin.edn.features import BlendFeatures

        features = BlendFeatures(stored_networks("published"), self.center, runtime)
        return readout.responder(features)

    def weight_hashes(self) -> dict[str, str]:
        names = (f"{k}-slm-cntr" if self.center else f"{k}-slm" for k in ("svm", "whiten"))
        return {name: _RELEASED_SHA256[name] for name in names}

    def _released_file(self, name: str) -> Path:
        file = Download(f"{RELEASE_URL}/{name}", name, f"sha256:{_RELEASED_SHA256[name]}")
        return authors_file(file, self.weights)
