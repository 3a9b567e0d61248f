"""A dataset's ground truth under one protocol."""

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from statistics import fmean
from typing import Any, TypeVar

import numpy as np

from saliency_bench.core.arrays import Array, Shape
from saliency_bench.core.cache import Cache
from saliency_bench.core.errors import BenchError
from saliency_bench.core.files import digest
from saliency_bench.core.fixations import Fixations
from saliency_bench.datasets.base import Dataset
from saliency_bench.datasets.choice import FixationChoice
from saliency_bench.imaging.blur import blur_points
from saliency_bench.imaging.picture import Stimulus
from saliency_bench.imaging.read import naming
from saliency_bench.maps.prediction import Reading, make_prediction, resize_map
from saliency_bench.metrics.catalogue import ImageTruth
from saliency_bench.metrics.kernel_density import CenterBiasBaseline
from saliency_bench.metrics.pool import FixationPool
from saliency_bench.metrics.protocol import Protocol
from saliency_bench.registry.datasets import DataRequest, open_dataset

_Part = TypeVar("_Part")
_LARGEST_SIGMA = 2000


class EmptyDensityError(BenchError):
    """Nobody looked at this image."""


class DatasetTruth:
    """The negatives of sAUC and the baseline of ig always come from the whole dataset."""

    def __init__(
        self,
        dataset: Dataset,
        protocol: Protocol,
        sigma: float | None,
        cache: Cache,
        choices: Sequence[FixationChoice] = (),
    ) -> None:
        self.complete, self.choices = dataset, [choice for choice in choices if str(choice)]
        """The dataset before any choice of fixations, and the choices that were then made."""
        for choice in self.choices:
            dataset = choice.apply(dataset)
        self.dataset, self.protocol, self.cache = dataset, protocol, cache
        self.content_hash = dataset.content_hash
        self.sigma = dataset.sigma if sigma is None else float(sigma)
        if self.sigma is not None and not 0 < self.sigma <= _LARGEST_SIGMA:
            raise BenchError(f"sigma must lie between 0 and {_LARGEST_SIGMA} px, not {self.sigma}.")
        history = (
            protocol.needs_order and self.choices and (self.complete.content_hash, self.indices)
        )
        self.key = digest(self.content_hash, self.sigma, asdict(protocol), history)
        """Identifies this ground truth in cache keys."""
        self.computes_density = dataset.fixations is not None and (
            dataset.densities is None or not protocol.prefers_dataset_density
        )
        self.fixated: dict[str, tuple[Fixations, Shape]] = {
            stimulus.id: (points, stimulus.shape)
            for stimulus in dataset.stimuli
            if dataset.fixations is not None and len(points := dataset.fixations[stimulus.id])
        }
        self._shared: dict[str, Any] = {}
        self._building = threading.Lock()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_shared": {}, "_building": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _building=threading.Lock())

    @property
    def is_weighted(self) -> bool:
        return any(points.weight is not None for points, _ in self.fixated.values())

    def narrowed(self, choice: FixationChoice) -> "DatasetTruth":
        """The ground truth of a run that also made this choice of fixations."""
        choice = replace(choice, weight="duration") if self.is_weighted else choice
        choices = [*self.choices, choice]
        return DatasetTruth(self.complete, self.protocol, self.sigma, self.cache, choices)

    @property
    def indices(self) -> tuple[float, float]:
        """The first and the last fixation index that are chosen."""
        spans = [(1, math.inf), *(choice.indices for choice in self.choices if choice.indices)]
        return max(first for first, _ in spans), min(last for _, last in spans)

    def chosen_part(self, paths: Sequence[Array]) -> list[Array]:
        """Predicted scanpaths, cut to the chosen indices."""
        first, last = self.indices
        return [path[int(first) - 1 : int(min(last, len(path)))] for path in paths]

    def chosen_positions(self, stimulus: Stimulus) -> Array:
        """Where the image's chosen fixations lie among those of the `complete` dataset."""
        points = (self.complete.fixations or {})[stimulus.id]
        masks = [np.ones(len(points), np.bool_), *(one.which(points) for one in self.choices)]
        return np.flatnonzero(np.all(masks, axis=0))

    def require_sigma(self, purpose: str) -> float:
        if self.sigma is None:
            raise BenchError(
                f"{purpose} needs the blur of the human density, and {self.dataset.name} gives "
                "none. Pass --sigma PX (usually one degree of visual angle), or put sigma or "
                "pixels_per_degree in dataset.toml."
            )
        return self.sigma

    def has_truth(self, stimulus: Stimulus) -> bool:
        return self.dataset.fixations is None or stimulus.id in self.fixated

    def of(self, stimulus: Stimulus, which: Array | None = None) -> ImageTruth:
        """`which` picks some of the image's fixations, such as one observer's."""
        everyone = self.fixated[stimulus.id][0] if self.fixated else None

        def negatives() -> Any:
            assert everyone is not None
            return self._pool().negatives(self._counted(everyone, stimulus.shape), stimulus.shape)

        if everyone is None or which is None:
            points, density = everyone, lambda: self.stored_density(stimulus)
        else:
            points = some = everyone[which]
            density = lambda: self.blurred(some, stimulus.shape)  # noqa: E731
        return ImageTruth(
            self.protocol,
            stimulus.shape,
            points,
            density,
            negatives,
            lambda: self.baseline().at_fixations(stimulus.id)[
                slice(None) if which is None else which
            ],
        )

    def density(self, stimulus: Stimulus) -> Array:
        """The human density at the image's size."""
        return resize_map(self.stored_density(stimulus), stimulus.shape, "bicubic")

    def stored_density(self, stimulus: Stimulus) -> Array:
        if self.computes_density:
            return self.blurred(*self.fixated[stimulus.id])
        density = self.dataset.read_density(stimulus)
        assert self.dataset.densities is not None
        with naming(self.dataset.densities[stimulus.id]):
            density = make_prediction(density, None, Reading()).values
        if not density.any():
            kind = BenchError if self.fixated else EmptyDensityError
            raise kind(f"{self.dataset.densities[stimulus.id]}: the density is all zeros")
        return density

    def blurred(self, points: Fixations, shape: Shape) -> Array:
        sigma, mirror = self.require_sigma("A density"), self.protocol.mirrored_density
        return blur_points(self._counted(points, shape), shape, sigma, mirror=mirror)

    def baseline(self) -> CenterBiasBaseline:
        def build() -> CenterBiasBaseline:
            key = ("baseline", self.content_hash)
            found = self.cache.get(key)
            baseline = CenterBiasBaseline(self.fixated, tuple(found) if found else None)
            if not found:
                self.cache.put(key, [baseline.bandwidth, baseline.uniform_share])
            return baseline

        return self._once("baseline", build)

    def mean_fixation_count(self) -> float:
        """The mean number of fixations on an image; infinite if only densities are known."""
        if not self.fixated:
            return math.inf
        # Unequal weights make a density as noisy as fewer fixations would.
        sets = (points for points, _ in self.fixated.values())
        return fmean(
            len(p) if p.weight is None else p.total() ** 2 / (p.weight @ p.weight) for p in sets
        )

    def _pool(self) -> FixationPool:
        counted = ((self._counted(points, shape), shape) for points, shape in self.fixated.values())
        return self._once("pool", lambda: FixationPool(counted))

    def _counted(self, points: Fixations, shape: Shape) -> Fixations:
        # Weights occur under such a protocol only in a fit, and merging would lose them.
        merged = self.protocol.distinct_points and points.weight is None
        return points.distinct(shape) if merged else points

    def _once(self, name: str, build: Callable[[], _Part]) -> _Part:
        with self._building:
            if name not in self._shared:
                self._shared[name] = build()
            part: _Part = self._shared[name]
            return part


def load_truth(
    request: DataRequest, protocol: Protocol, cache: Cache, *, needs_observers: bool = False
) -> DatasetTruth:
    official = protocol.prefers_dataset_density and not needs_observers
    dataset = open_dataset(request, "ground truth" if official else "all fixations")
    if dataset.doubt:
        raise BenchError(dataset.doubt)
    if protocol.needs_order:
        for name in ("x", "trial", "index"):
            dataset.column(name, f"Protocol {protocol.name} scores the order of fixations. It")
    if protocol.task == "scanpath" and (request.choice.time or request.choice.weight):
        raise BenchError(
            "Protocol scanpath compares whole paths, so it takes neither --time nor --weight. To "
            "compare their beginnings, pass --fixations, as in 1:6."
        )
    return DatasetTruth(dataset, protocol, request.sigma, cache, [request.choice])
