"""`figure`: rows of images, and columns for the stimulus, the humans and each model."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

import numpy as np

from saliency_bench.api.arguments import (
    data_request,
    lineup_for,
    plan_for,
    runtime_for,
    sources_for,
)
from saliency_bench.api.options.commands import FigureOptions
from saliency_bench.api.options.declaration import with_options
from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError, refuse, unknown_name
from saliency_bench.core.files import write_atomically
from saliency_bench.core.outputs import check_writable, spare_inputs
from saliency_bench.datasets.own_data.image_names import ImageFinder
from saliency_bench.imaging import write
from saliency_bench.imaging.numbered_paths import with_paths
from saliency_bench.imaging.picture import Picture, Stimulus
from saliency_bench.imaging.planes import unit
from saliency_bench.metrics.catalogue import Metric
from saliency_bench.metrics.protocol import get_protocol
from saliency_bench.predictors.scanpaths import SCANPATH_MODELS, scanpaths_of
from saliency_bench.predictors.source import Source
from saliency_bench.registry.datasets import DatasetLike
from saliency_bench.report.fonts import report_lacking
from saliency_bench.report.grid_figure import grid_figure
from saliency_bench.report.names import dataset_name, model_name
from saliency_bench.results import Result
from saliency_bench.results.text import marks_text, number_text
from saliency_bench.scoring import gallery, thumbnails
from saliency_bench.scoring.ground_truth import load_truth
from saliency_bench.scoring.metric_choice import requested_metrics
from saliency_bench.scoring.plan import Plan
from saliency_bench.scoring.trials import trials_of

_FORMATS = ("pdf", "png", "svg")
_RULES = ("spaced", "differ", "best", "worst")
_MOST_IMAGES, _LONGER_SIDE = 40, 480


@dataclass(frozen=True)
class Illustration:
    path: Path
    images: list[str]
    caption: str


@with_options
def figure(
    models: object,
    dataset: DatasetLike,
    out: str | os.PathLike[str],
    **options: Unpack[FigureOptions],
) -> Illustration:
    """Draw some images beside the human density and each model's map, as `bench figure` does.

    Under protocol `scanpath`, it draws the observers' and the models' paths.

    Parameters
    ----------
    models : object
        One model, a list of them, or a mapping from labels to models, as for `evaluate`.
    dataset : str, path or Dataset
        A registered name, a folder of your own data, or either as `NAME:SPLIT`.
    out : str or path
        The .pdf, .png or .svg file to write.

    Returns
    -------
    Illustration
        The file's `path`, the ids of its `images`, and a `caption` for it.

    Raises
    ------
    BenchError
        If an image is unknown, a model fails, or a model was trained on these images.
    """
    path, request = Path(out).expanduser(), data_request(dataset, options)
    images, pick, count, metric = (
        options["images"],
        options["pick"],
        options["count"],
        options["metric"],
    )
    names = [images] if isinstance(images, str) else list(images or ())
    file_format, overlay = path.suffix[1:].lower(), options["overlay"]
    if file_format not in _FORMATS:
        raise BenchError(f"--out must be a .pdf, .png or .svg file, not {path}.")
    if names and (pick or count):
        raise BenchError("Either name the images, or have them picked by --pick and --count.")
    if pick not in (None, *_RULES):
        raise unknown_name("rule for --pick", str(pick), _RULES)
    if not 1 <= (count := len(names) or (4 if count is None else count)) <= _MOST_IMAGES:
        raise BenchError(f"A figure has from 1 to {_MOST_IMAGES} images, not {count}.")
    check_writable(path.parent)
    style = write.OverlayStyle.of(None, options["colormap"] or (None if overlay else "inferno"))
    lineup = lineup_for(models, options)
    if any(isinstance(entry, str) for entry in lineup.values()):
        raise BenchError("The humans always have a column; name only models or folders of maps.")
    with runtime_for(lineup.values(), options) as runtime:
        truth = load_truth(request, get_protocol(options["protocol"]), runtime.cache)
        spare_inputs([path], (stimulus.path for stimulus in truth.dataset.stimuli))
        plan, rule = plan_for(truth, runtime, request, options), "chosen by hand"
        if names:
            plan = replace(plan, only=_named(names, plan.stimuli()))
        elif pick in (None, "spaced"):
            plan, rule = (
                replace(plan, only=gallery.evenly_spaced(plan.stimuli(), count)),
                "evenly spaced",
            )
        maker = sources_for(lineup, options)
        sources = maker.sources(plan)
        of_paths = truth.protocol.task == "scanpath"
        usual = "scanmatch" if of_paths else "nss" if truth.fixated else "cc"
        (scored_by,) = requested_metrics([metric or usual], truth.protocol)
        if plan.only is None:
            ranked, rule = _ranked(plan, sources, str(pick), scored_by)
            plan = replace(plan, only=ranked[:count])
        sources = plan.settled(sources, plan.stimuli())
        if not of_paths and (paths := [s.label for s in sources if s.output in SCANPATH_MODELS]):
            raise BenchError(f"{paths[0]} has no map. To draw its paths, pass --protocol scanpath.")
        result = plan.score(sources, [scored_by])
        stimuli = [stimulus for stimulus in plan.stimuli() if stimulus.id in result.categories]
        pictures = [
            _paths(plan, sources, s) if of_paths else _pictures(plan, sources, s, style, overlay)
            for s in stimuli
        ]
    ids, loaded = [stimulus.id for stimulus in stimuli], truth.dataset
    facts = [
        dataset_name(loaded.name),
        "simulated observers" if loaded.simulated else "",
        loaded.choice,
    ]
    caption = f"Images {', '.join(ids)} of {', '.join(filter(None, facts))}: {rule}."
    caption += " Each colour is one path." if of_paths else " Each map has its own scale."
    if densities := [_name(one) for one in sources if one.output == "density" and not of_paths]:
        caption += f" The densities of {', '.join(densities)} are blurred like the human ones."
    titles = ["Stimulus", "Humans", *map(_name, sources)]
    rows = [
        list(zip(row, [image, "", *_score_texts(result, image)], strict=True))
        for row, image in zip(pictures, ids, strict=True)
    ]
    scale = write.overlay_scale(style, 256) if overlay else _coloured(np.arange(256), style)
    drawing = grid_figure(caption, titles, rows, None if of_paths else scale, file_format)
    report_lacking(drawing.lacking)
    write_atomically(path, drawing.files[file_format])
    return Illustration(path, ids, caption)


def _named(names: Sequence[str], stimuli: Sequence[Stimulus]) -> list[Stimulus]:
    finder = ImageFinder([stimulus.id for stimulus in stimuli])
    places = {name: finder.find(name) for name in map(str, names)}
    unknown = [finder.why_not(name) for name, place in places.items() if place is None]
    refuse(f"--image takes images with fixations, such as {stimuli[0].id}", unknown)
    return [stimuli[place] for place in places.values() if place is not None]


def _ranked(
    plan: Plan, sources: Sequence[Source], pick: str, metric: Metric
) -> tuple[list[Stimulus], str]:
    judged = sources[: 2 if pick == "differ" else 1]
    if pick == "differ" and len(judged) < 2:
        raise BenchError("--pick differ compares the first two models, so name two.")
    result = plan.score(judged, [metric])
    if any(metric.name not in means for means in result.means().values()):
        raise BenchError(f"Only one of the two models has {metric.name}; choose another --metric.")
    scores = [[one[metric.name] for one in row.values()] for row in result.values.values()]
    keys = -np.abs(np.subtract(scores[0], scores[-1])) if pick == "differ" else np.array(scores[0])
    if pick != "differ" and metric.higher_is_better == (pick == "best"):
        keys = -keys
    stimuli = [stimulus for stimulus in plan.stimuli() if stimulus.id in result.categories]
    who = " and ".join(map(_name, judged))
    how = f"{who} differ most" if pick == "differ" else f"{who} does {pick}"
    rule = f"those of {len(stimuli)} on which {how} in {metric.label or metric.name}"
    return [stimuli[place] for place in np.argsort(keys, kind="stable")], rule


def _pictures(
    plan: Plan,
    sources: Sequence[Source],
    stimulus: Stimulus,
    style: write.OverlayStyle,
    overlay: bool,
) -> list[Array]:
    picture = Picture(stimulus)
    planes = [thumbnails.shown_humans(plan.truth, stimulus, _LONGER_SIDE)] + [
        thumbnails.shown_map(
            one, one.prediction(stimulus, picture).values, plan.truth, _LONGER_SIDE
        )
        for one in sources
    ]
    pixels = thumbnails.shown_pixels(stimulus, _LONGER_SIDE)
    if overlay:
        return [pixels, *(np.asarray(write.overlay(pixels, plane, style)) for plane in planes)]
    return [pixels, *(_coloured(plane, style) for plane in planes)]


def _paths(plan: Plan, sources: Sequence[Source], stimulus: Stimulus) -> list[Array]:
    picture, truth = Picture(stimulus), plan.truth
    each = [[trial.path for trial in trials_of(truth.fixated[stimulus.id][0])]]
    for source in sources:
        paths = scanpaths_of(source.prediction(stimulus, picture), stimulus, plan.sampling)
        each.append(truth.chosen_part(paths))
    pixels = thumbnails.shown_pixels(stimulus, _LONGER_SIDE)
    shown = (paths[: thumbnails.SHOWN_PATHS] for paths in each)
    drawn = (with_paths(pixels, paths, stimulus.shape, _LONGER_SIDE, radius=14) for paths in shown)
    return [pixels, *map(np.asarray, drawn)]


def _coloured(plane: Array, style: write.OverlayStyle) -> Array:
    from matplotlib import colormaps

    colours: Array = colormaps[style.colormap](unit(plane), bytes=True)[..., :3]
    return colours


def _score_texts(result: Result, image: str) -> list[str]:
    (metric,) = result.record["metrics"]
    scores = (row[image].get(metric["name"]) for row in result.values.values())
    return [f"{metric['label']} {number_text(score)}" for score in scores]


def _name(source: Source) -> str:
    return model_name(source.label) + marks_text(source.description.marks)
