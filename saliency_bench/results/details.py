"""Reading what `--by` and `--per-fixation` add to a result."""

import csv
import io
from collections.abc import Iterator, Mapping
from typing import Any

from saliency_bench.results.text import csv_name

OUTDATED_TEST = (
    "none: an earlier version treated the images as fixed, which gives too many false alarms; "
    "score again"
)


def detail_rows(text: str) -> Iterator[dict[str, str]]:
    for row in csv.DictReader(io.StringIO(text, newline=""), restval=""):
        yield {column: csv_name(cell) for column, cell in row.items() if column is not None}


def group_tests(record: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Tests that state no design are of an earlier version. Their means hold; their p does not."""
    outdated = dict.fromkeys(("p", "p_holm", "low", "high", "design")) | {"test": OUTDATED_TEST}
    return [test if "design" in test else test | outdated for test in record.get("group_tests", ())]
