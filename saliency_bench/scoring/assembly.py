"""Puts the scores of a run together with their record, which is stored as `run.json`."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

from saliency_bench.core import __version__
from saliency_bench.core.errors import abridged
from saliency_bench.core.files import digest
from saliency_bench.core.release import library_versions
from saliency_bench.imaging.picture import Stimulus
from saliency_bench.predictors.source import event_notes
from saliency_bench.results.record import FORMAT_VERSION, RowRecord, RunRecord
from saliency_bench.results.result import Result
from saliency_bench.results.text import marks_text
from saliency_bench.scoring.breakdowns.base import Findings
from saliency_bench.scoring.ground_truth import DatasetTruth
from saliency_bench.scoring.information import explain_information
from saliency_bench.scoring.rows.base import Row, RowSetup, Scored
from saliency_bench.scoring.trials import starting_point_note

TOO_FEW_OBSERVERS = "too few observers for the human rows"


@dataclass(frozen=True)
class Coverage:
    """Which images were chosen and scored, and what was left out."""

    split: str | None
    limit: int | None
    stimuli: Sequence[Stimulus]
    with_few_observers: Collection[str]
    excluded_metrics: Mapping[str, str]


def assemble(
    rows: Sequence[Row], scored: Sequence[Mapping[str, Scored]], setup: RowSetup, coverage: Coverage
) -> Result:
    truth, dataset, metrics = setup.truth, setup.truth.dataset, setup.metrics
    split, limit, stimuli = coverage.split, coverage.limit, coverage.stimuli
    excluded_images = {
        s.id: TOO_FEW_OBSERVERS if s.id in coverage.with_few_observers else "no fixations"
        for s in dataset.select(split, limit)
        if s.id not in scored[0]
    }
    in_split = len(dataset.select(split))
    models = [_row_record(row, by_image) for row, by_image in zip(rows, scored, strict=True)]
    values = {
        model["label"]: {
            id: {m: one.scores[m] for m in model["metrics"]} for id, one in each.items()
        }
        for model, each in zip(models, scored, strict=True)
    }
    categories = {stimulus.id: stimulus.category for stimulus in stimuli}
    notes = [*dataset.notes, *_exclusion_notes(truth, excluded_images, coverage.excluded_metrics)]
    if dataset.fixation_set:
        notes.insert(0, f"Fixations: {dataset.fixation_set}.")
    if truth.protocol.needs_order:
        notes.append(starting_point_note(truth.complete, stimuli))
    if truth.protocol.task == "scanpath":
        notes.append(
            "These scores can be gamed: staring at the centre beats people in some. Read each one "
            "beside the two human rows."
        )
    information = None
    if any(metric.name == "ig" for metric in metrics):
        information, said = explain_information(truth, stimuli, values, models)
        notes += said
    record: RunRecord = {
        "format_version": FORMAT_VERSION,
        "saliency_bench": __version__,
        "protocol": truth.protocol.record(),
        "dataset": {
            "name": dataset.name,
            "content_hash": truth.content_hash,
            "points_hash": dataset.points_hash,
            "simulated": dataset.simulated,
            "sigma": truth.sigma,
            "density": "computed" if truth.computes_density else "the dataset's own",
            "fixations": dataset.fixation_set
            or (f"all {dataset.fixation_count:,}" if dataset.fixations else None),
            "choice": dataset.choice,
            "split": split,
            "limit": limit,
            "images": len(stimuli),
            "images_in_split": in_split,
            "partial": limit is not None and limit < in_split,
            "image_names_hash": digest(sorted(categories.items())),
        },
        "metrics": [
            {"name": m.name, "label": m.label or m.name, "higher_is_better": m.higher_is_better}
            for m in metrics
        ],
        "models": models,
        "information": information,
        "excluded": {
            "images": excluded_images,
            "metrics": dict(coverage.excluded_metrics),
            "fixations_off_image_or_empty": dataset.dropped_fixations,
        },
        "notes": notes,
        "libraries": library_versions(),
    }
    return Result(record, values, categories)


def with_findings(result: Result, findings: Findings) -> Result:
    notes = [*result.record["notes"], *findings.notes]
    record = {**result.record, **findings.record, "notes": notes}
    return replace(result, record=record, details={**result.details, **findings.tables})


def _row_record(row: Row, scored: Mapping[str, Scored]) -> RowRecord:
    described = row.source.description + row.own_description()
    described += row.describe_scores(scored.values())
    events = Counter(event for one in scored.values() for event in one.events)
    if 2 * events["inverted"] <= len(scored):  # Any model fails on some images.
        del events["inverted"]
    record: dict[str, Any] = {
        "label": row.source.label + marks_text(described.marks),
        **described.facts,
        "output": row.source.output,
        "metrics": [metric.name for metric in row.metrics],
        "marks": described.marks,
        "maps": dict(sorted(events.items())),
        "notes": [*described.notes, *event_notes(events)],
    }
    return cast(RowRecord, record)


def _exclusion_notes(
    truth: DatasetTruth, images: Mapping[str, str], metrics: Mapping[str, str]
) -> list[str]:
    notes = []
    if dropped := truth.dataset.dropped_fixations:
        notes.append(f"Dropped {dropped} fixation(s) of the dataset: empty or off the image.")
    for reason, count in Counter(images.values()).items():
        names = abridged((image for image in images if images[image] == reason), 5)
        notes.append(f"Left out {count} image(s) with {reason}: {names}.")
    for reason in dict.fromkeys(metrics.values()):
        notes.append(f"Left out {', '.join(m for m in metrics if metrics[m] == reason)}: {reason}.")
    if not truth.computes_density and truth.sigma != truth.dataset.sigma:
        notes.append(
            "The human densities are the dataset's own files; --sigma does not change them."
        )
    return notes
