"""`dataset.toml`."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from saliency_bench.core.errors import BenchError, unknown_name
from saliency_bench.core.files import read_toml
from saliency_bench.core.validation import validated
from saliency_bench.datasets.own_data.frame import Placement, Units
from saliency_bench.datasets.own_data.headings import ROLES

_Number = Annotated[float, Field(strict=True)]
_Positive = Annotated[float, Field(gt=0, strict=True)]
_TimeUnit = Literal["s", "ms", "us", "ns"]


class StudySettings(BaseModel):
    """What the user has stated. None stands for a setting that is absent."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    sigma: _Positive | None = None
    pixels_per_degree: _Positive | None = None
    exif: Literal["apply", "ignore"] | None = None
    simulated: bool = False
    origin: Literal[0, 1, "center"] = 0
    screen: tuple[_Positive, _Positive] | None = None
    placement: Placement | None = None
    image_box: tuple[_Number, _Number, _Positive, _Positive] | None = None
    units: Units | None = None
    y_axis: Literal["down", "up"] | None = None
    regions_frame: Literal["image", "screen"] | None = None
    clock: Literal["trial", "recording"] | None = None
    onset_message: str | None = None
    index_counts: Literal["trial", "recording"] | None = None
    onset_unit: _TimeUnit | None = None
    duration_unit: _TimeUnit | None = None
    rows: Literal["fixations", "samples"] | None = None
    starting_point: tuple[_Number, _Number] | None = None
    file_names: str | None = None
    exclude: tuple[str | int, ...] = ()
    keep: tuple[str | int, ...] = ()
    columns: dict[str, str] = {}


def read_settings(path: Path) -> StudySettings:
    given = {key.lower(): value for key, value in read_toml(path).items()}
    for key in given:
        if key not in StudySettings.model_fields:
            raise BenchError(f"{path}: {unknown_name('setting', key, StudySettings.model_fields)}")
    for key in given["columns"] if isinstance(given.get("columns"), dict) else ():
        if key in StudySettings.model_fields:
            raise BenchError(f"{path}: {key} must stand above the line [columns].")
        if key not in ROLES:
            raise BenchError(f"{path}: {unknown_name('column', key, ROLES)}")
    if given.get("units") in ("height", "norm") and given.get("origin") != "center":
        lines = add_lines('origin = "center"', 'y_axis = "up"')
        raise BenchError(f"{path}: PsychoPy's units count from the centre. Add {lines}")
    return validated(StudySettings, given, str(path))


def add_lines(*lines: str) -> str:
    """The end of a message that asks for settings: the lines to add, ready to copy."""
    return "at the top of dataset.toml:\n" + "\n".join(f"  {line}" for line in lines)


def toml_list(names: Iterable[object]) -> str:
    return json.dumps([str(name) for name in names], ensure_ascii=False)
