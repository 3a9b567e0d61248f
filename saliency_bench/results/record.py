"""The parts of `run.json` that readers rely on. A row has further keys, by its kind."""

from typing import Any, NotRequired

from typing_extensions import TypedDict

FORMAT_VERSION = 1


class DatasetRecord(TypedDict):
    name: str
    content_hash: str
    points_hash: NotRequired[str]
    simulated: bool
    sigma: float | None
    density: str
    split: str | None
    limit: int | None
    images: int
    images_in_split: int
    partial: bool
    fixations: NotRequired[str | None]
    choice: NotRequired[str]
    image_names_hash: NotRequired[str]


class MetricRecord(TypedDict):
    name: str
    label: str
    higher_is_better: bool


class CostRecord(TypedDict):
    parameters: int | None
    seconds: float
    measured_on: str


class RowRecord(TypedDict):
    label: str
    kind: str
    output: str
    metrics: list[str]
    marks: list[str]
    maps: dict[str, int]
    notes: list[str]
    explained_information: NotRequired[float]
    explained_interval: NotRequired[list[float]]
    cost: NotRequired[CostRecord]


class RunRecord(TypedDict):
    format_version: int
    saliency_bench: str
    protocol: dict[str, Any]
    dataset: DatasetRecord
    metrics: list[MetricRecord]
    models: list[RowRecord]
    information: dict[str, Any] | None
    excluded: dict[str, Any]
    notes: list[str]
    libraries: dict[str, str]
    thumbnails: NotRequired[list[str]]
