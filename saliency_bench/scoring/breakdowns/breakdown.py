"""Scores below the level of an image: by observer, group or region, and for each fixation."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.core.cache import Cache
from saliency_bench.core.errors import BenchError, unknown_name
from saliency_bench.datasets.choice import FixationChoice
from saliency_bench.datasets.regions import region_mask
from saliency_bench.imaging.picture import Stimulus
from saliency_bench.metrics import location
from saliency_bench.metrics.catalogue import ImageTruth, Metric
from saliency_bench.metrics.prepared import PreparedMap
from saliency_bench.results.text import csv_text
from saliency_bench.scoring.ground_truth import DatasetTruth
from saliency_bench.scoring.rows.base import Details, Row
from saliency_bench.scoring.rows.humans import ObserverRow

_LEVELS = {"observer": "subject", "group": "group", "region": "region"}
SHARES = ("model_share", "fixation_share", "area_share")


class Breakdown:
    def __init__(
        self, by: Sequence[str], per_fixation: bool, truth: DatasetTruth, cache: Cache
    ) -> None:
        self.by, self.per_fixation = list(dict.fromkeys(by)), per_fixation
        self._truth, dataset = truth, truth.dataset
        for level in by:
            if level not in _LEVELS:
                raise unknown_name("level of --by", level, _LEVELS)
        if per_fixation:
            dataset.column("x", "--per-fixation")
        if "observer" in by:
            dataset.column("subject", "--by observer")
        # A group's sAUC and ig rest on its own fixations on other images, as under --group.
        names = dataset.column("group", "--by group") if "group" in by else []
        self._groups = {
            name: DatasetTruth(
                FixationChoice(group=name).apply(dataset), truth.protocol, truth.sigma, cache
            )
            for name in sorted({str(name) for one in names for name in np.unique(one)})
        }
        self._regions = dataset.regions() if "region" in by and dataset.regions else {}
        if "region" in by and not self._regions:
            raise BenchError(
                f"--by region needs regions, and {dataset.name} has none. In your own data they "
                "are boxes in regions.csv, or masks in regions/NAME/."
            )

    def check(self, metrics: Sequence[Metric]) -> None:
        if {"observer", "group"} & set(self.by) and any("density" in m.needs for m in metrics):
            self._truth.require_sigma("A density for each observer or group")
        for name, truth in self._groups.items():
            if len(truth.fixated) < 2 and (
                wide := [m.name for m in metrics if "other images" in m.needs]
            ):
                raise BenchError(
                    f"The group {name} saw one image, so it has no {wide[0]}; name other metrics."
                )

    def of(
        self,
        row: Row,
        stimulus: Stimulus,
        plain: PreparedMap,
        maps: Mapping[Metric, PreparedMap],
        truth: ImageTruth,
    ) -> Details:
        details = Details()
        if {"observer", "group"} & set(self.by) and self._truth.dataset.has_observers:
            details.observers = list(self._observers(row, stimulus, maps, truth))
        if isinstance(row, ObserverRow):  # It has a map for each observer, and none for a group.
            return details
        for name, own in self._groups.items():
            if own.has_truth(stimulus):
                details.groups[name] = row.measure_each(maps, own.of(stimulus))
        for name, parts in self._regions.get(stimulus.id, {}).items():
            inside = region_mask(parts, stimulus).ravel()
            details.regions[name] = self._region(row, stimulus, inside, plain, maps, truth)
        if self.per_fixation:
            details.fixations = self._fixations(row, plain, maps, truth)
        return details

    def _observers(
        self, row: Row, stimulus: Stimulus, maps: Mapping[Metric, PreparedMap], truth: ImageTruth
    ) -> Iterator[tuple[str, str | None, dict[str, float]]]:
        """With group None for all of an observer's fixations, and then for each group of theirs."""
        assert truth.fixations is not None
        columns = truth.fixations.columns()
        for subject in np.unique(columns["subject"]):
            own = columns["subject"] == subject
            whole = row.score_observer(stimulus, own, maps, self._truth)
            yield str(subject), None, whole
            for group in np.unique(columns["group"][own]) if self._groups else ():
                part = own & (columns["group"] == group)
                same = part.sum() == own.sum()
                yield (
                    str(subject),
                    str(group),
                    whole if same else row.score_observer(stimulus, part, maps, self._truth),
                )

    def _region(
        self,
        row: Row,
        stimulus: Stimulus,
        inside: Array,
        plain: PreparedMap,
        maps: Mapping[Metric, PreparedMap],
        truth: ImageTruth,
    ) -> dict[str, float]:
        """The shares, and the metrics of points on the fixations in the region."""
        scores = {}
        if truth.fixations is None:
            human = truth.density.mass.values @ inside / truth.density.mass.total
        else:
            which = inside[truth.every_pixel]
            human = np.average(which, weights=truth.weights)
            if which.any():
                of_points = {
                    metric: one for metric, one in maps.items() if "density" not in metric.needs
                }
                scores = row.measure_each(of_points, self._truth.of(stimulus, which))
        shares = plain.mass.values @ inside / plain.mass.total, human, inside.mean()
        return scores | dict(zip(SHARES, map(float, shares), strict=True))

    def _fixations(
        self, row: Row, plain: PreparedMap, maps: Mapping[Metric, PreparedMap], truth: ImageTruth
    ) -> dict[str, Array]:
        pixels = truth.every_pixel
        scores = {
            "nss": location.z_scores(plain, pixels, truth.protocol.nss_ddof),
            "auc": location.rank_shares(plain, pixels),
        }
        is_density = row.predictor.output == "density" and len(self._truth.fixated) > 1
        if density := next(
            (one for m, one in maps.items() if m.name == "ig"), plain if is_density else None
        ):
            scores["ig"] = location.information_gains(density, pixels, truth.baseline)
        return scores

    def tables(
        self, details: Mapping[str, Mapping[str, Details]], metrics: Sequence[Metric]
    ) -> dict[str, str]:
        """The text of each CSV file, from the details by model and image."""
        each = [(model, image, one) for model in details for image, one in details[model].items()]
        names, tables = [metric.name for metric in metrics], {}
        for level in self.by:
            columns = names
            if level == "region":
                columns = [*(m.name for m in metrics if "density" not in m.needs), *SHARES]
            rows = (
                [model, image, name, *map(scores.get, columns)]
                for model, image, one in each
                for name, scores in one.at(level).items()
            )
            tables[f"by-{level}"] = csv_text(
                chain([["model", "image", _LEVELS[level], *columns]], rows)
            )
        if self.per_fixation:
            scores = [
                "nss",
                "auc",
                *(["ig"] if any("ig" in one.fixations for *_, one in each) else []),
            ]
            header = ["model", "image", "subject", "index", "x", "y", *scores]
            parts = (
                csv_text(self._fixation_rows(*item, header[2:]))
                for item in each
                if item[2].fixations
            )
            tables["per-fixation"] = csv_text([header]) + "".join(parts)
        return tables

    def _fixation_rows(
        self, model: str, image: str, details: Details, names: Sequence[str]
    ) -> Iterable[Sequence[Any]]:
        points = self._truth.fixated[image][0]
        known = points.columns() | details.fixations
        columns = [
            known[name].tolist() if name in known else [None] * len(points) for name in names
        ]
        return ((model, image, *values) for values in zip(*columns, strict=True))
