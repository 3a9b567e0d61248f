"""The contents of `run.json`."""

import platform
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from importlib import metadata
from statistics import fmean
from typing import Any

from saliency_bench.cache import Cache
from saliency_bench.core import __version__
from saliency_bench.core.errors import abridged
from saliency_bench.evaluation.ground import DatasetTruth
from saliency_bench.evaluation.runner import Row
from saliency_bench.imaging.picture import Stimulus
from saliency_bench.metrics.catalogue import Metric
from saliency_bench.metrics.kernel_density import gold_standard_gains
from saliency_bench.results.result import FORMAT_VERSION, Result

_LIBRARIES = ("numpy", "scipy", "pillow", "pot", "opencv-python-headless", "torch", "timm")
_EVENTS = {
    "resized": "resized to the image's size",
    "stretched": "stretched to the image's aspect ratio",
    "constant": "constant, scored as chance",
    "negative": "with negative values, shifted up to 0 for the distribution metrics",
    "log density": "read as a log density",
}


def assemble(
    rows: Sequence[Row],
    metrics: Sequence[Metric],
    stimuli: Sequence[Stimulus],
    ground: DatasetTruth,
    *,
    split: str | None,
    limit: int | None,
    excluded_images: Mapping[str, str],
    excluded_metrics: Mapping[str, str],
    cache: Cache,
) -> Result:
    dataset = ground.dataset
    in_split = len(dataset.select(split))
    models = [_row_record(row) for row in rows]
    notes = [*dataset.notes, *_exclusion_notes(ground, excluded_images, excluded_metrics)]
    information = None
    if any(metric.name == "ig" for metric in metrics):
        information = _information(ground, stimuli, cache)
        notes.append(f"ig is in bits per fixation over the {information['baseline']}.")
        if gold := information["gold_standard"]:
            _add_explained_shares(rows, models, gold)
    record = {
        "format_version": FORMAT_VERSION,
        "saliency_bench": __version__,
        "protocol": asdict(ground.protocol) | {"metrics": list(ground.protocol.metrics)},
        "dataset": {
            "name": dataset.name,
            "content_hash": dataset.content_hash,
            "simulated": dataset.simulated,
            "sigma": ground.sigma,
            "density": "computed" if ground.computes_density else "the dataset's own",
            "split": split,
            "limit": limit,
            "images": len(stimuli),
            "images_in_split": in_split,
            "partial": limit is not None and limit < in_split,
        },
        "metrics": [
            {"name": m.name, "label": m.label or m.name, "higher_is_better": m.higher_is_better}
            for m in metrics
        ],
        "models": models,
        "information": information,
        "excluded": {
            "images": dict(excluded_images),
            "metrics": dict(excluded_metrics),
            "fixations_off_image_or_empty": dataset.dropped_fixations,
        },
        "notes": notes,
        "libraries": _library_versions(),
    }
    values = {model["label"]: row.scores for model, row in zip(models, rows, strict=True)}
    return Result(record, values, {stimulus.id: stimulus.category for stimulus in stimuli})


def _row_record(row: Row) -> dict[str, Any]:
    source = row.source
    counted = [
        f"{n} map{'s' * (n > 1)} {_EVENTS[event]}" for event, n in sorted(row.events.items())
    ]
    return {
        "label": source.label + "".join(f" [{mark}]" for mark in source.marks),
        **source.describe(),
        "output": source.output,
        "metrics": [metric.name for metric in row.metrics],
        "marks": source.marks,
        "maps": dict(sorted(row.events.items())),
        "notes": [*source.notes, *counted],
    }


def _exclusion_notes(
    ground: DatasetTruth, images: Mapping[str, str], metrics: Mapping[str, str]
) -> list[str]:
    notes = []
    if dropped := ground.dataset.dropped_fixations:
        notes.append(f"Dropped {dropped} fixation(s) of the dataset: empty or off the image.")
    for reason, count in Counter(images.values()).items():
        names = abridged((image for image in images if images[image] == reason), 5)
        notes.append(f"Left out {count} image(s) with {reason}: {names}.")
    for reason in dict.fromkeys(metrics.values()):
        notes.append(f"Left out {', '.join(m for m in metrics if metrics[m] == reason)}: {reason}.")
    if not ground.computes_density and ground.sigma != ground.dataset.sigma:
        notes.append(
            "The human densities are the dataset's own files; --sigma does not change them."
        )
    return notes


def _information(ground: DatasetTruth, stimuli: Sequence[Stimulus], cache: Cache) -> dict[str, Any]:
    baseline, dataset = ground.baseline(), ground.dataset
    gold = None
    if dataset.has_observers and ground.sigma is not None:
        key = ("gold standard", dataset.content_hash, ground.sigma)
        gains = cache.remember(
            key, partial(gold_standard_gains, ground.fixated, baseline, ground.sigma)
        )
        gold = fmean(gains[stimulus.id] for stimulus in stimuli)
    return {
        "baseline": (
            f"leave-one-image-out centre bias of {dataset.name} (bandwidth "
            f"{baseline.bandwidth}, uniform share {baseline.uniform_share})"
        ),
        "bandwidth": baseline.bandwidth,
        "uniform_share": baseline.uniform_share,
        # A gain this small is noise, and a share of it would mean nothing.
        "gold_standard": gold if gold and gold > 0.01 else None,
    }


def _add_explained_shares(rows: Sequence[Row], models: list[dict[str, Any]], gold: float) -> None:
    for row, model in zip(rows, models, strict=True):
        if "ig" in model["metrics"]:
            share = fmean(scores["ig"] for scores in row.scores.values()) / gold
            model["explained_information"] = share
            model["notes"].append(
                f"explains {share:z.1%} of the explainable information ({gold:.3f} bits, by a "
                "leave-one-observer-out gold standard)"
            )


def _library_versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in _LIBRARIES:
        for distribution in metadata.distributions(name=name):
            versions.setdefault(name, distribution.version)
    return versions
