"""A result as the terminal shows it: the means, any breakdowns, and the notes to read them by."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from saliency_bench.results.details import group_tests
from saliency_bench.results.notes import is_about_groups, notes_of, training_line
from saliency_bench.results.text import aligned, heading, number_text, p_text

_Record = Mapping[str, Any]
_SHARES = "model_share", "fixation_share", "area_share"


def result_text(title: str, record: _Record, means: Mapping[str, Mapping[str, float]]) -> str:
    header = ["model", *map(heading, record["metrics"])]
    rows = [
        [model, *(number_text(own.get(metric["name"])) for metric in record["metrics"])]
        for model, own in means.items()
    ]
    named = [(row["label"], row) for row in record["models"]]
    notes = [*notes_of(named, record["notes"], routine=False), *cost_notes(record)]
    parts = [
        title,
        aligned([header, *rows]),
        _lines([*notes, training_line(named)]),
        *map(_ceiling_intervals, record["models"]),
        _explained_information(record),
        _regions(record),
        _groups(record),
        *_curves(record),
    ]
    return "\n\n".join(filter(None, parts))


def cost_notes(record: _Record) -> list[str]:
    return [
        f"{row['label']}: {1000 * cost['seconds']:.1f} ms for an image on {cost['measured_on']}"
        + (f"; {cost['parameters']:,} parameters" if cost["parameters"] else "")
        for row in record["models"]
        if (cost := row.get("cost"))
    ]


def _lines(lines: Iterable[str | None]) -> str:
    return "\n".join(filter(None, lines))


def _interval(low: float | None, high: float | None, form: str = "z.3f") -> str:
    return "-" if low is None or high is None else f"[{low:{form}}, {high:{form}}]"


def _ceiling_intervals(row: _Record) -> str:
    rows = [[metric, _interval(*ends)] for metric, ends in row.get("intervals", {}).items()]
    method = "The intervals are over the images, and include the error of the estimate itself."
    return _lines([aligned([[row["label"], "95 % interval"], *rows]), method]) if rows else ""


def _explained_information(record: _Record) -> str:
    rows = [
        [row["label"], f"{share:z.1%}", _interval(low, high, "z.1%")]
        for row in record["models"]
        if (share := row.get("explained_information")) is not None
        for low, high in [row.get("explained_interval") or (None, None)]
    ]
    if not rows:
        return ""
    header = ["model", "share of the explainable information", "95 % interval"]
    gold = record["information"]["gold_standard"]
    method = f"100 % is {gold:.3f} bits, the gain of a leave-one-observer-out gold standard."
    return _lines([aligned([header, *rows]), method])


def _regions(record: _Record) -> str:
    header = ["model", "region", "images", "predicted share", "fixation share", "area share"]
    rows = [
        [r["model"], r["region"], str(r["images"]), *(f"{r[share]:.1%}" for share in _SHARES)]
        for r in record.get("regions", ())
    ]
    return aligned([header, *rows], text_columns=2) if rows else ""


def _groups(record: _Record) -> str:
    notes = [note for note in record["notes"] if is_about_groups(note)]
    if not (tests := group_tests(record)):
        return _lines(notes)
    header = ["model", "metric", "group (observers)", "against", "mean", "other mean", "p"]
    rows = [
        [
            *(test["model"], test["metric"]),
            *(f"{test[side]} ({test[f'{side}_observers']})" for side in ("first", "second")),
            *(number_text(test["first_mean"]), number_text(test["second_mean"])),
            p_text(test["p_holm"]),
        ]
        for test in tests
    ]
    table = aligned([header, *rows], text_columns=4)
    return _lines(
        [table, *group_methods(tests), _holm_line(tests), record.get("group_note"), *notes]
    )


def group_methods(tests: Sequence[_Record]) -> list[str]:
    """Each design and each method once, with the tests that it is for unless it is for all."""
    designs = [(f"Design: {test['design']}.", test) for test in tests if test["design"]]
    sentences: dict[str, list[_Record]] = {}
    for sentence, test in [*designs, *((method_sentence(test["test"]), test) for test in tests)]:
        sentences.setdefault(sentence, []).append(test)
    lines = []
    for sentence, own in sentences.items():
        named = zip(_subjects(own), _subjects(tests), strict=True)
        scope = "; ".join(some for some, every in named if some != every)
        lines.append(f"For {scope}. {sentence}" if scope else sentence)
    return lines


def _subjects(tests: Sequence[_Record]) -> list[str]:
    """The metrics, and the pairs of groups."""
    pairs = {f"{test['first']} against {test['second']}" for test in tests}
    return [", ".join(sorted(names)) for names in ({test["metric"] for test in tests}, pairs)]


def method_sentence(method: str) -> str:
    reason = method.removeprefix("none: ")
    return f"Test: {method}." if reason == method else f"No test where p is -, because {reason}."


def _holm_line(tests: Iterable[_Record]) -> str:
    count = sum(test["p"] is not None for test in tests)
    return f"p has Holm's correction over these {count} tests." if count > 1 else ""


def _curves(record: _Record) -> Iterator[str]:
    """One table for each kind of curve, with a column for each of its first levels."""
    curves = record.get("curves", ())
    for by in dict.fromkeys(curve["by"] for curve in curves):
        own = [curve for curve in curves if curve["by"] == by]
        labels = dict(sorted((one["level"], one["label"]) for c in own for one in c["levels"]))
        shown, trends = list(labels)[:8], [curve["trend"] for curve in own]
        header = ["model", "metric", *(labels[level] for level in shown), "slope", "p"]
        rows = []
        for curve, trend in zip(own, trends, strict=True):
            means = {one["level"]: one["mean"] for one in curve["levels"]}
            numbers = map(number_text, [*map(means.get, shown), trend["slope"]])
            rows.append([curve["model"], curve["metric"], *numbers, p_text(trend["p_holm"])])
        title = "By fixation index" if by == "index" else "By time, in ms"
        if len(shown) < len(labels):
            title += f" (the first {len(shown)} of {len(labels)}; curves.csv has all)"
        yield _lines(
            [
                f"{title}. The slope is the change per {trends[0]['unit']}.",
                aligned([header, *rows], text_columns=2),
                *dict.fromkeys(method_sentence(trend["test"]) for trend in trends),
                _holm_line(curve["trend"] for curve in curves),
            ]
        )
    yield record.get("curve_note") or ""
