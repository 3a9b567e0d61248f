"""The baseline of `ig`, and each model's share of the explainable information."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.imaging.picture import Stimulus
from saliency_bench.metrics.kernel_density import gold_standard_gains
from saliency_bench.results.record import RowRecord
from saliency_bench.results.storage import Scores
from saliency_bench.scoring.ground_truth import DatasetTruth
from saliency_bench.statistics.estimate import estimate_mean
from saliency_bench.statistics.ratio import ratio_interval

_SMALLEST_GAIN = 0.01
"""In bits. The gold standard is tuned on the same images, which can gain this much by chance."""


def explain_information(
    truth: DatasetTruth, stimuli: Sequence[Stimulus], values: Scores, models: Sequence[RowRecord]
) -> tuple[dict[str, Any], list[str]]:
    """Add each model's share to its record. Returns `information` for `run.json`, and notes."""
    baseline = truth.baseline()
    information: dict[str, Any] = {
        "baseline": (
            f"leave-one-image-out centre bias of {truth.dataset.name} (bandwidth "
            f"{baseline.bandwidth}, uniform share {baseline.uniform_share})"
        ),
        "bandwidth": baseline.bandwidth,
        "uniform_share": baseline.uniform_share,
        "gold_standard": None,
    }
    notes = [f"ig is in bits per fixation over the {information['baseline']}."]
    # The gold standard ignores the history, so it is no measure for a model that uses it.
    if not truth.dataset.has_observers or truth.sigma is None or truth.protocol.needs_order:
        return information, notes
    by_image = truth.cache.remember(
        ("gold standard", truth.content_hash, truth.sigma),
        partial(gold_standard_gains, truth.fixated, baseline, truth.sigma),
    )
    gold = np.array([by_image[stimulus.id] for stimulus in stimuli])
    if not _is_clear_gain(gold):
        withheld = (
            "No share of the explainable information is given: the observers' gain over the centre "
            f"bias ({gold.mean():z.3f} bits) is not clearly above 0 on these images."
        )
        return information, [*notes, withheld]
    for model in models:
        if "ig" in model["metrics"]:
            gains = np.array([values[model["label"]][stimulus.id]["ig"] for stimulus in stimuli])
            _add_share(model, gains, gold)
    return information | {"gold_standard": float(gold.mean())}, notes


def explained_interval(gains: Array, gold: Array) -> tuple[float, float] | None:
    """Fieller's interval for a model's mean gain as a share of the gold standard's."""
    if not _is_clear_gain(gold):
        return None
    return ratio_interval(gains.mean() / gold.mean(), lambda r: estimate_mean(gains - r * gold))


def _is_clear_gain(gold: Array) -> bool:
    interval = estimate_mean(gold).interval()
    return interval is not None and interval[0] > _SMALLEST_GAIN


def _add_share(model: RowRecord, gains: Array, gold: Array) -> None:
    if interval := explained_interval(gains, gold):
        share = float(gains.mean() / gold.mean())
        model["explained_information"], model["explained_interval"] = share, list(interval)
        model["notes"].append(
            f"explains {share:z.1%} [{interval[0]:z.1%}, {interval[1]:z.1%}] of the explainable "
            f"information ({gold.mean():.3f} bits, by a leave-one-observer-out gold standard)"
        )
