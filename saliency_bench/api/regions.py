"""`regions`: who looked at which area of interest, and what share models predict for it."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from saliency_bench.api.arguments import (
    data_request,
    lineup_for,
    runtime_for,
    sources_for,
)
from saliency_bench.api.options.commands import RegionsOptions
from saliency_bench.api.options.declaration import with_options
from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError, abridged
from saliency_bench.core.outputs import ListedOutput
from saliency_bench.datasets.choice import FixationChoice
from saliency_bench.datasets.regions import Regions, region_mask
from saliency_bench.imaging.picture import Stimulus
from saliency_bench.metrics.prepared import PreparedMap
from saliency_bench.metrics.protocol import MIT
from saliency_bench.predictors.base import executor_for
from saliency_bench.registry.datasets import DatasetLike, open_dataset
from saliency_bench.report.regions_page import FILES, write_regions_page
from saliency_bench.results.regions import PREDICTED, RegionResult
from saliency_bench.results.text import marks_text
from saliency_bench.scoring.breakdowns.group_tests import assumed_design
from saliency_bench.scoring.breakdowns.regions import regions_of
from saliency_bench.scoring.ground_truth import DatasetTruth
from saliency_bench.scoring.plan import Plan
from saliency_bench.scoring.region_tables import RegionStudy, overall_table, summary_table
from saliency_bench.scoring.survey import survey


@with_options
def regions(
    dataset: DatasetLike,
    out: str | os.PathLike[str] | None = None,
    *,
    models: object = (),
    **options: Unpack[RegionsOptions],
) -> RegionResult:
    """Measure who looked at each region of each image, as `bench regions` does.

    Parameters
    ----------
    dataset : str, path or Dataset
        A registered name or a folder of your own data. It must have regions.
    out : str or path, optional
        The folder for `by-trial.csv`, `summary.csv`, `overall.csv` and `index.html`.
    models : object, optional
        Models or saved maps, as for `evaluate`. Each adds its predicted share of the fixations
        for every region. With a model, the dataset needs no eye data.

    Returns
    -------
    RegionResult
        The tables `by_trial`, `summary` and `overall`, as pandas data frames.

    Raises
    ------
    BenchError
        If the dataset has no regions, or if there are neither trials nor a model to report on.
    """
    request = data_request(dataset, options)
    folder = None if out is None else Path(out).expanduser()
    if folder:
        ListedOutput(folder, "regions").check(FILES)
    loaded = open_dataset(request, "images")
    loaded = loaded.detailed() if loaded.detailed else loaded
    if loaded.doubt:
        raise BenchError(loaded.doubt)
    areas, chosen = regions_of(loaded, "bench regions"), request.images_of(loaded)
    if not (stimuli := [stimulus for stimulus in chosen if areas.get(stimulus.id)]):
        raise BenchError(f"None of the chosen images of {loaded.name} has a region.")
    study = RegionStudy(loaded, stimuli, areas)
    unknown = study.unknown_columns()
    if "trial" in unknown and not models:
        raise BenchError(f"{unknown['trial']}\nWith --model, predicted shares need no eye data.")
    by_image, by_trial = study.measure(request.choice)
    predicted, notes = _predicted_shares(study, models, options) if models else ({}, [])
    overall = [overall_table(by_image.assign(**predicted), by_trial).assign(group="")]
    for group in _groups(study, request.choice) if by_trial is not None else ():
        shares, trials = study.measure(replace(request.choice, group=group))
        overall.append(overall_table(shares.assign(**predicted), trials).assign(group=group))
    if len(overall) > 1 and loaded.has_observers:
        notes.append(assumed_design(loaded))
    if loaded.fixations is not None:
        notes += [unknown["trial"]] if "trial" in unknown else unknown.values()
    if bare := [stimulus.id for stimulus in chosen if not areas.get(stimulus.id)]:
        notes.append(f"Left out {len(bare)} image(s) without regions: {abridged(bare, 5)}.")
    simulated = "simulated observers" if loaded.simulated else ""
    title = [loaded.name, f"{len(stimuli)} images with regions", simulated, str(request.choice)]
    every_group = pd.concat(overall, ignore_index=True)
    result = RegionResult(
        ", ".join(filter(None, title)),
        by_trial,
        summary_table(by_image.assign(**predicted), by_trial),
        every_group[["group", *every_group.columns.drop("group")]],
        [*notes, *loaded.notes],
    )
    if folder:
        write_regions_page(folder, result, request.choice.apply(loaded), areas)
    return result


def _groups(study: RegionStudy, choice: FixationChoice) -> list[str]:
    """The groups that have chosen fixations, if there are several."""
    sets = (choice.apply(study.dataset).fixations or {}).values()
    names = {str(name) for one in sets if one.group is not None for name in np.unique(one.group)}
    return sorted(names) if len(names) > 1 else []


def _predicted_shares(
    study: RegionStudy, models: object, options: Mapping[str, Any]
) -> tuple[dict[str, Array], list[str]]:
    """A column for each model, with a value for each image and region; and notes on the models."""
    lineup = lineup_for(models, options)
    if humans := [entry for entry in lineup.values() if isinstance(entry, str)]:
        raise BenchError(f"{humans[0]} is no model: the observers' own shares are always given.")
    maker = sources_for(lineup, options)
    images_alone = replace(study.dataset, fixations=None, densities=None)
    columns, ordinary = {}, []
    with runtime_for(lineup.values(), options) as runtime:
        truth = DatasetTruth(images_alone, MIT, None, runtime.cache)
        plan = Plan(truth, runtime, only=study.stimuli)
        for source in plan.settled(maker.sources(plan), study.stimuli):
            executor = executor_for([source.predictor], runtime.jobs)
            shares = survey(source, study.stimuli, partial(_shares_of, study.regions), executor)
            label = source.label + marks_text(source.description.marks)
            columns[PREDICTED + label] = np.concatenate(list(shares))
            ordinary += [label] if source.output == "map" else []
    note = (
        f"The maps of {', '.join(ordinary)} are not densities, so a predicted share also depends "
        "on the map's contrast. Such shares can rank regions and designs, but are no forecast."
    )
    return columns, [note] if ordinary else []


def _shares_of(areas: Regions, stimulus: Stimulus, prediction: Array) -> list[float]:
    mass, total = PreparedMap(prediction).mass
    masks = (region_mask(parts, stimulus).ravel() for parts in areas[stimulus.id].values())
    return [float(mass @ mask / total) for mask in masks]
