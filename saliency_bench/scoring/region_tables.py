"""The standard measures of areas of interest: for each trial, for each image, and overall."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError
from saliency_bench.core.fixations import Fixations
from saliency_bench.datasets.base import Dataset
from saliency_bench.datasets.choice import FixationChoice
from saliency_bench.datasets.regions import Regions, region_mask
from saliency_bench.imaging.picture import Stimulus

_TRIAL_MEASURES = ["fixations", "dwell", "first_onset", "visits"]
_KEYS = ["image", "region"]
_NEEDS = {
    "trial": "The table of trials",
    "duration": "Dwell time",
    "onset": "Time to first fixation",
}


@dataclass(frozen=True)
class RegionStudy:
    """Some images of a dataset, each of which has regions."""

    dataset: Dataset
    stimuli: Sequence[Stimulus]
    regions: Regions

    def unknown_columns(self) -> dict[str, str]:
        """The columns that a measure needs and the dataset lacks, each with the reason."""
        reasons = {}
        for name, purpose in _NEEDS.items():
            try:
                self.dataset.column(name, purpose)
            except BenchError as error:
                reasons[name] = str(error)
        return reasons

    def measure(self, choice: FixationChoice) -> tuple[pd.DataFrame, pd.DataFrame | None]:
        """The shares of each image's regions and, if trials are known, the table of trials."""
        chosen, unknown = choice.apply(self.dataset), self.unknown_columns()
        shares: list[dict[str, Any]] = []
        trials = []
        for stimulus in self.stimuli:
            parts = self.regions[stimulus.id]
            masks = {name: region_mask(parts[name], stimulus).ravel() for name in parts}
            shares += _shares(stimulus, masks, (chosen.fixations or {}).get(stimulus.id))
            if "trial" not in unknown and (path := self._with_off_image(stimulus)):
                trials.append(_trials(stimulus, masks, path, choice, unknown))
        return pd.DataFrame(shares), pd.concat(trials, ignore_index=True) if trials else None

    def _with_off_image(self, stimulus: Stimulus) -> Fixations:
        """A glance off the image ends a visit, and a trial of such glances is still a trial."""
        assert self.dataset.fixations is not None
        parts = self.dataset.fixations[stimulus.id], self.dataset.off_image.get(stimulus.id)
        return Fixations.joined([part for part in parts if part] or [parts[0]])


def _shares(
    stimulus: Stimulus, masks: Mapping[str, Array], points: Fixations | None
) -> Iterator[dict[str, Any]]:
    for name, mask in masks.items():
        row = {"image": stimulus.id, "region": name, "area_share": mask.mean()}
        if points:
            inside = mask[points.pixels(stimulus.shape)]
            row["fixation_share"] = np.average(inside, weights=points.weight)
        yield row


def _trials(
    stimulus: Stimulus,
    masks: Mapping[str, Array],
    points: Fixations,
    choice: FixationChoice,
    unknown: Mapping[str, str],
) -> pd.DataFrame:
    positions = points.trials()
    points = points[np.concatenate(positions)]
    starts = np.cumsum([0, *map(len, positions[:-1])])
    height, width = stimulus.shape
    on_image = (points.x >= 0) & (points.x < width) & (points.y >= 0) & (points.y < height)
    counted, frames = on_image & choice.which(points), []
    # A trial with no fixation in the chosen time still counts: its observer did not look.
    is_chosen = np.logical_or.reduceat(FixationChoice(group=choice.group).which(points), starts)
    durations, onsets = (
        np.nan if name in unknown else getattr(points, name) for name in ("duration", "onset")
    )
    for name, mask in masks.items():
        inside = counted.copy()
        inside[counted] = mask[points[counted].pixels(stimulus.shape)]
        came_from_inside = np.roll(inside, 1)
        came_from_inside[starts] = False
        dwell = np.add.reduceat(np.where(inside, durations, 0), starts)
        table = {
            "image": stimulus.id,
            "subject": "" if points.subject is None else points.subject[starts],
            "trial": points.columns()["trial"][starts],
            "region": name,
            "fixations": np.add.reduceat(inside, starts, dtype=int),
            "dwell": np.nan if "duration" in unknown else dwell,
            "first_onset": np.fmin.reduceat(np.where(inside, onsets, np.nan), starts),
            "visits": np.add.reduceat(inside & ~came_from_inside, starts, dtype=int),
        }
        frames.append(pd.DataFrame(table)[is_chosen])
    # Each trial's regions stand together.
    return pd.concat(frames).sort_index(kind="stable")


def _by_observer(by_trial: pd.DataFrame) -> pd.DataFrame:
    """An observer who saw an image several times counts once, with the mean of their trials."""
    means = by_trial.groupby([*_KEYS, "subject"], sort=False)[_TRIAL_MEASURES].mean()
    return means.assign(share_looked=(means["fixations"] > 0).astype(float)).reset_index()


def summary_table(by_image: pd.DataFrame, by_trial: pd.DataFrame | None) -> pd.DataFrame:
    """For each image and region, the means over its observers and then its shares."""
    if by_trial is None:
        return by_image
    observers = _by_observer(by_trial).groupby(_KEYS, sort=False)
    means = observers[["share_looked", *_TRIAL_MEASURES]].mean()
    means.insert(0, "observers", observers.size())
    table = by_image.join(means, on=_KEYS).astype({"observers": "Int64"})
    return table[[*_KEYS, *means.columns, *by_image.columns.drop(_KEYS)]]


def overall_table(by_image: pd.DataFrame, by_trial: pd.DataFrame | None) -> pd.DataFrame:
    """For each region, the means over the images that have it and that somebody saw."""
    summary = summary_table(by_image, by_trial)
    if by_trial is not None:
        summary = summary.dropna(subset="observers")
    regions = summary.drop(columns="image").groupby("region", sort=False)
    table = regions.mean()
    table.insert(0, "images", regions.size())
    if by_trial is not None:
        table["observers"] = by_trial.groupby("region")["subject"].nunique()
    return table.reset_index()
