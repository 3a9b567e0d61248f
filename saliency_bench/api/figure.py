"""`figure`: rows of images, and columns for the stimulus, the humans and each model."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from saliency_bench.api.evaluate import predictors_for
from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError, refuse, unknown_name
from saliency_bench.core.files import write_atomically
from saliency_bench.core.outputs import check_writable, spare_inputs
from saliency_bench.datasets.choice import FixationChoice, Span
from saliency_bench.datasets.own_data.image_names import ImageFinder
from saliency_bench.execution.runtime import Runtime
from saliency_bench.imaging import write
from saliency_bench.imaging.picture import Picture, Stimulus
from saliency_bench.maps.prediction import Kind, Reading
from saliency_bench.metrics.protocol import get_protocol
from saliency_bench.predictors.base import Predictor, executor_for
from saliency_bench.registry.datasets import DatasetLike, with_split
from saliency_bench.registry.lineup import resolve_lineup
from saliency_bench.registry.spec import ModelSpec
from saliency_bench.report.figures import grid_figure
from saliency_bench.report.fonts import report_lacking
from saliency_bench.report.names import dataset_name, model_name
from saliency_bench.results.text import marks_text
from saliency_bench.scoring import gallery
from saliency_bench.scoring.ground_truth import load_truth
from saliency_bench.scoring.metric_choice import requested_metrics
from saliency_bench.scoring.plan import Plan

_FORMATS = ("pdf", "png", "svg")
_RULES = ("spaced", "differ", "best", "worst")
_MOST_IMAGES, _LONGER_SIDE = 40, 480


@dataclass(frozen=True)
class Illustration:
    path: Path
    images: list[str]
    caption: str


def figure(
    models: object,
    dataset: DatasetLike,
    out: str | os.PathLike[str],
    *,
    images: str | Sequence[str] = (),
    pick: str | None = None,
    count: int | None = None,
    metric: str | None = None,
    overlay: bool = False,
    colormap: str | None = None,
    protocol: str = "mit",
    split: str | None = None,
    limit: int | None = None,
    sigma: float | None = None,
    fixations: Span = None,
    time: Span = None,
    group: str | None = None,
    weight: str | None = None,
    parameters: Mapping[str, Any] | None = None,
    allow_overlap: bool = False,
    kind: Kind | None = None,
    stretch: bool = False,
    unpad: bool = False,
    jobs: int | None = None,
    device: str = "auto",
    precision: str = "auto",
    reuse: bool = False,
    data_dir: str | Path | None = None,
) -> Illustration:
    """`models` is as for `evaluate`. Name the images, or `pick` so many of them by a rule."""
    path, rules = Path(out).expanduser(), get_protocol(protocol)
    names, file_format = (
        [images] if isinstance(images, str) else list(images),
        path.suffix[1:].lower(),
    )
    if file_format not in _FORMATS:
        raise BenchError(f"--out must be a .pdf, .png or .svg file, not {path}.")
    if names and (pick or count or metric):
        raise BenchError("Either name the images, or have them picked by --pick and --count.")
    if pick not in (None, *_RULES):
        raise unknown_name("rule for --pick", str(pick), _RULES)
    if not 1 <= (count := len(names) or (4 if count is None else count)) <= _MOST_IMAGES:
        raise BenchError(f"A figure has from 1 to {_MOST_IMAGES} images, not {count}.")
    check_writable(path.parent)
    style = write.OverlayStyle.of(None, colormap or (None if overlay else "inferno"))
    lineup = resolve_lineup(models, parameters or {}, kind)
    if any(isinstance(entry, str) for entry in lineup.values()):
        raise BenchError("The humans always have a column; name only models or folders of maps.")
    uses_torch = any(isinstance(e, ModelSpec) and e.model.uses_torch for e in lineup.values())
    with Runtime.detect(device, precision, jobs, reuse=reuse, uses_torch=uses_torch) as runtime:
        choice = FixationChoice.parse(fixations, time, group, weight)
        dataset, split = with_split(dataset, split)
        truth = load_truth(dataset, data_dir, rules, sigma, choice, runtime.cache)
        spare_inputs([path], (stimulus.path for stimulus in truth.dataset.stimuli))
        run, rule = Plan(truth, runtime, split, limit), "chosen by hand"
        if names:
            run = replace(run, only=_named(names, run.stimuli()))
        elif pick in (None, "spaced"):
            run, rule = (
                replace(run, only=gallery.evenly_spaced(run.stimuli(), count)),
                "evenly spaced",
            )
        reading = Reading(kind, rules.resize, stretch, unpad)
        predictors = predictors_for(lineup, run, reading, None, allow_overlap, data_dir)
        if run.only is None:
            ranked, rule = _ranked(run, predictors, str(pick), metric)
            run = replace(run, only=ranked[:count])
        stimuli, executor = run.stimuli(), executor_for(predictors, runtime.jobs)
        for predictor in predictors:
            predictor.settle_output(stimuli, executor)
        rows = [_row(run, predictors, stimulus, style, overlay) for stimulus in stimuli]
    ids, loaded = [stimulus.id for stimulus in stimuli], truth.dataset
    facts = [
        dataset_name(loaded.name),
        "simulated observers" if loaded.simulated else "",
        loaded.choice,
    ]
    caption = f"Images {', '.join(ids)} of {', '.join(filter(None, facts))}: {rule}."
    caption += " Each map has its own scale."
    if densities := [_name(p) for p in predictors if p.output == "density"]:
        caption += f" The densities of {', '.join(densities)} are blurred like the human ones."
    titles = ["Stimulus", "Humans", *map(_name, predictors)]
    drawing = grid_figure(caption, titles, rows, file_format)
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
    run: Plan, predictors: Sequence[Predictor], pick: str, name: str | None
) -> tuple[list[Stimulus], str]:
    judged = predictors[: 2 if pick == "differ" else 1]
    if pick == "differ" and len(judged) < 2:
        raise BenchError("--pick differ compares the first two models, so name two.")
    name = name or ("nss" if run.truth.fixated else "cc")
    (metric,) = requested_metrics([name], run.truth.protocol)
    result = run.score(judged, [metric])
    if any(metric.name not in means for means in result.means().values()):
        raise BenchError(f"Only one of the two models has {metric.name}; choose another --metric.")
    scores = [[one[metric.name] for one in row.values()] for row in result.values.values()]
    keys = -np.abs(np.subtract(scores[0], scores[-1])) if pick == "differ" else np.array(scores[0])
    if pick != "differ" and metric.higher_is_better == (pick == "best"):
        keys = -keys
    stimuli = [stimulus for stimulus in run.stimuli() if stimulus.id in result.categories]
    who = " and ".join(map(_name, judged))
    how = f"{who} differ most" if pick == "differ" else f"{who} does {pick}"
    rule = f"those of {len(stimuli)} on which {how} in {metric.label or metric.name}"
    return [stimuli[place] for place in np.argsort(keys, kind="stable")], rule


def _row(
    run: Plan,
    predictors: Sequence[Predictor],
    stimulus: Stimulus,
    style: write.OverlayStyle,
    overlay: bool,
) -> list[Array]:
    from matplotlib import colormaps

    picture = Picture(stimulus)
    planes = [gallery.shown_humans(run.truth, stimulus, _LONGER_SIDE)] + [
        gallery.shown_map(p, p.prediction(stimulus, picture).values, run.truth, _LONGER_SIDE)
        for p in predictors
    ]
    pixels, colours = gallery.shown_pixels(picture, planes[0]), colormaps[style.colormap]
    if overlay:
        return [pixels, *(np.asarray(write.overlay(pixels, plane, style)) for plane in planes)]
    return [pixels, *(colours(plane / 255, bytes=True)[..., :3] for plane in planes)]


def _name(predictor: Predictor) -> str:
    return model_name(predictor.label) + marks_text(predictor.marks)
