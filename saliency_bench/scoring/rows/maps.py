"""A row that scores each prediction as it is."""

import math
from collections.abc import Sequence
from dataclasses import replace

from saliency_bench.core.arrays import Array
from saliency_bench.core.blame import blamed
from saliency_bench.core.errors import BenchError
from saliency_bench.imaging.picture import Stimulus
from saliency_bench.maps.prediction import resize_map
from saliency_bench.metrics import distribution, location
from saliency_bench.metrics.catalogue import FIXATION_SCORES, ImageTruth, Metric
from saliency_bench.metrics.prepared import PreparedMap
from saliency_bench.predictors.base import Description
from saliency_bench.predictors.scanpaths import check_gives_maps
from saliency_bench.predictors.source import Source
from saliency_bench.scoring.rows.base import ImageScorer, OpenImage, Row, RowSetup
from saliency_bench.scoring.rows.histograms import MATCHED_METRICS
from saliency_bench.scoring.thumbnails import map_jpeg, shown_map

_INVERTED_NSS, _INVERTED_CC = -0.2, -0.1
_NOTABLE_MASS = 0.01
_BLURRED_NOTE = (
    "it learned from blurred maps, so its output is scored as it is; --kind density scores it on "
    "derived maps instead"
)
_MATCHED = Description(
    notes=["SIM and EMD are of maps that were matched to the human densities' histogram"],
    marks=["matched"],
)


class MapRow(Row):
    """A subclass that scores some metrics on other maps overrides `map_for`."""

    def __init__(self, source: Source, setup: RowSetup) -> None:
        super().__init__(source, setup)
        check_gives_maps(source)
        self.matching = setup.matching
        if source.output == "map":
            self.metrics = [metric for metric in setup.metrics if not metric.needs_probabilities]

    @classmethod
    def suits(cls, source: Source, setup: RowSetup) -> bool:
        return True

    def scorer(self, image: OpenImage) -> ImageScorer:
        return MapScorer(self, image)

    def map_for(
        self, metric: Metric, stimulus: Stimulus, known: dict[str, PreparedMap]
    ) -> PreparedMap:
        """The map that a metric is scored on.

        `known` holds the prediction as "density", and keeps any maps that are added to it.
        """
        return known["density"]

    def own_description(self) -> Description:
        blurred = self.source.output == "blurred-density"
        described = Description(notes=[_BLURRED_NOTE] if blurred else [])
        return described + _MATCHED if self.matching else described

    def metric_key(self, metric: Metric) -> str:
        return f"{metric.name} matched" if self.matching else metric.name


class MapScorer(ImageScorer):
    row: MapRow

    def __init__(self, row: MapRow, image: OpenImage) -> None:
        super().__init__(row, image)
        self._prediction = image.prediction(row.source)
        self.from_cache = self._prediction.from_cache
        self._plain = PreparedMap(self._prediction.values)
        self._known = {"density": self._plain}
        self._matched: dict[PreparedMap, PreparedMap] = {}

    def scores(self, metrics: Sequence[Metric], which: Array | None = None) -> dict[str, float]:
        truth = self.truth if which is None else self.row.truth.of(self.stimulus, which)
        return {metric.name: self._measure(metric, truth) for metric in metrics}

    def events(self) -> list[str]:
        reads_files = not self.row.truth.computes_density
        compares = reads_files and any(m.needs == ("density",) for m in self.row.metrics)
        scaled = compares and self.truth.stored_density.shape != self.truth.shape
        return [*self._prediction.events, *["density size"] * scaled, *self._oddities()]

    def each_fixation(self, metrics: Sequence[Metric]) -> dict[str, Array]:
        means = (metric for metric in metrics if metric in FIXATION_SCORES)
        return {m.name: FIXATION_SCORES[m](self._map(m), self.truth) for m in means}

    def share_of(self, pixels: Array) -> float:
        return float(self._plain.mass.values @ pixels / self._plain.mass.total)

    def thumbnail(self) -> bytes:
        return map_jpeg(shown_map(self.row.source, self._prediction.values, self.row.truth))

    def _measure(self, metric: Metric, truth: ImageTruth) -> float:
        saliency = self._map(metric)
        if metric.needs == ("density",) and (stored := truth.stored_density).shape != truth.shape:
            # The MIT code resizes the map, as it was given, to the density.
            given = self._prediction.unresized if saliency is self._plain else None
            plane = saliency.values if given is None else given
            saliency = PreparedMap(resize_map(plane, stored.shape, truth.protocol.resize))
            truth = replace(truth, shape=stored.shape, make_density=lambda: stored.values)
        return measure(metric, saliency, truth)

    def _map(self, metric: Metric) -> PreparedMap:
        saliency = self.row.map_for(metric, self.stimulus, self._known)
        if not self.row.matching or metric.name not in MATCHED_METRICS:
            return saliency
        if saliency not in self._matched:
            self._matched[saliency] = self.row.matching(saliency, self.truth.density.values)
        return self._matched[saliency]

    def _oddities(self) -> list[str]:
        saliency, truth = self._plain, self.truth
        if saliency.constant:
            return ["constant"]
        may_be_rounded = self._prediction.eight_bit and saliency.low == 0
        if truth.fixations is None:
            mass, total = truth.density.mass
            inverted = distribution.cc(saliency, truth.density) < _INVERTED_CC
            zero = may_be_rounded and mass @ (saliency.values.ravel() == 0) > _NOTABLE_MASS * total
        else:
            inverted = location.nss(saliency, truth.pixels, 0) < _INVERTED_NSS
            zero = may_be_rounded and not saliency.at(truth.pixels).all()
        found = {"negative": saliency.low < 0, "inverted": inverted, "zero at fixations": zero}
        return [event for event, holds in found.items() if holds]


def measure(metric: Metric, saliency: PreparedMap, truth: ImageTruth) -> float:
    if "density" in metric.needs:
        _ = truth.density  # A faulty file of the dataset is not the metric's fault.
    with blamed():
        score = float(metric.compute(saliency, truth))
    if not math.isfinite(score):
        raise BenchError(f"{metric.name} is not a finite number")
    return score
