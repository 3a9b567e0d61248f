"""`dataset.toml`."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from saliency_bench.core.errors import BenchError, unknown_name
from saliency_bench.core.files import read_toml
from saliency_bench.core.validation import validated
from saliency_bench.datasets.own_data.frame import Placement
from saliency_bench.datasets.own_data.headings import ROLES

_Positive = Annotated[float, Field(gt=0, strict=True)]


class StudySettings(BaseModel):
    """None is what the user has not stated."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    sigma: _Positive | None = None
    pixels_per_degree: _Positive | None = None
    exif: Literal["apply", "ignore"] | None = None
    simulated: bool = False
    origin: Literal[0, 1, "center"] = 0
    screen: tuple[_Positive, _Positive] | None = None
    placement: Placement | None = None
    units: Literal["pixels", "fractions"] | None = None
    y_axis: Literal["down", "up"] | None = None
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
    return validated(StudySettings, given, str(path))
