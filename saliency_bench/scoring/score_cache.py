"""Cached scores: one entry for each row and image. Plug-in metrics are never cached."""

import base64

from saliency_bench.imaging.picture import Stimulus
from saliency_bench.metrics.catalogue import BUILT_IN_METRICS
from saliency_bench.scoring.rows.base import Row, Scored


def get(row: Row, stimulus: Stimulus) -> Scored:
    if not (found := row.truth.cache.get(_key(row, stimulus))):
        return Scored()
    stored = found["scores"]
    scores = {name: stored[slot] for name, slot in _slots(row).items() if slot in stored}
    thumbnail = base64.b64decode(found["thumbnail"]) if "thumbnail" in found else None
    return Scored(scores, found["events"], from_cache="scores", thumbnail=thumbnail)


def put(row: Row, stimulus: Stimulus, scored: Scored) -> None:
    cache, key = row.truth.cache, _key(row, stimulus)
    found = cache.get(key)
    scores = found["scores"] if found else {}
    scores |= {slot: scored.scores[name] for name, slot in _slots(row).items()}
    entry = {"scores": scores, "events": scored.events}
    if scored.thumbnail is not None:
        entry["thumbnail"] = base64.b64encode(scored.thumbnail).decode()
    cache.put(key, entry)


def _key(row: Row, stimulus: Stimulus) -> object | None:
    prediction = row.source.predictor.key(stimulus)
    return prediction and ("scores", row.truth.key, stimulus.id, prediction, row.source.output)


def _slots(row: Row) -> dict[str, str]:
    built_in = (metric for metric in row.metrics if BUILT_IN_METRICS.get(metric.name) is metric)
    return {metric.name: row.metric_key(metric) for metric in built_in}
