"""The options of each command: its groups, and those that it alone has."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from saliency_bench.api.options.declaration import Option
from saliency_bench.api.options.groups import (
    CacheOption,
    DataDirOption,
    DeviceOptions,
    FixationOptions,
    GroundTruthOptions,
    HeatMapOptions,
    ImageOptions,
    JobsOption,
    KindOption,
    LimitOption,
    ModelOptions,
    OverlapOption,
    ReadingOptions,
    SamplingOptions,
    SigmaOption,
    TableOptions,
)
from saliency_bench.core.vocabulary import MapFormat

_Path = str | os.PathLike[str] | None


class _DatasetOptions(GroundTruthOptions, ImageOptions, ReadingOptions, total=False):
    """What a command needs to set predictions beside a dataset's ground truth."""


class ScoreOptions(
    _DatasetOptions, SamplingOptions, TableOptions, JobsOption, CacheOption, total=False
):
    by: Annotated[
        str | Sequence[str],
        Option(
            "Also score each observer, group, region, fixation index or time bin.",
            (),
            typed_as=list[str],
            metavar="observer|group|region|index|time",
        ),
    ]
    bin: Annotated[
        int | None, Option("The length of each bin of --by time, in ms.", metavar="MS", minimum=1)
    ]
    per_fixation: Annotated[bool, Option("Also give the scores of each fixation.", False)]
    convert: Annotated[
        bool, Option("Give ordinary maps an ig, by a cross-validated conversion.", False)
    ]
    match_histogram: Annotated[
        bool,
        Option("Match histograms before SIM and EMD, as the MIT benchmark did at first.", False),
    ]
    out: Annotated[_Path, Option("The folder for scores.csv and run.json.", typed_as=Path)]
    gallery: Annotated[
        bool | None,
        Option("Keep thumbnails of some images for the report. Default: if the result is saved."),
    ]
    cluster: Annotated[str | None, Option("Run on this Dask scheduler.", metavar="ADDRESS")]


class EvaluateOptions(ScoreOptions, ModelOptions, OverlapOption, total=False):
    folds: Annotated[
        int | None, Option("Cross-validate trainable models in K folds.", metavar="K", minimum=2)
    ]
    cost: Annotated[bool, Option("Also count each model's parameters, and time it.", False)]


class PredictOptions(_DatasetOptions, SamplingOptions, ModelOptions, HeatMapOptions, total=False):
    opacity: Annotated[float | None, Option("The overlays' opacity, from 0 to 1. Default: 0.65.")]
    format: Annotated[MapFormat, Option("png has 16 bits, and npy keeps every digit.", "png")]


class FigureOptions(
    _DatasetOptions,
    SamplingOptions,
    TableOptions,
    ModelOptions,
    OverlapOption,
    HeatMapOptions,
    total=False,
):
    images: Annotated[
        str | Sequence[str],
        Option("The ids of the images to show.", (), "--image", list[str], "ID"),
    ]
    pick: Annotated[
        Literal["spaced", "differ", "best", "worst"] | None,
        Option(
            "How to pick images: evenly spaced (the default), where the first two models differ "
            "most, or where the first model does best or worst."
        ),
    ]
    count: Annotated[int | None, Option("How many images to pick. Default: 4.")]
    metric: Annotated[
        str | None, Option("The metric that is shown, and that images are picked by. Default: nss.")
    ]


class RegionsOptions(
    FixationOptions, ImageOptions, ReadingOptions, ModelOptions, OverlapOption, total=False
):
    pass


class FitOptions(FixationOptions, SigmaOption, ImageOptions, ModelOptions, total=False):
    pass


class TuneOptions(_DatasetOptions, ModelOptions, total=False):
    out: Annotated[
        _Path, Option("The parameter file to write. Default: MODEL-tuned.toml.", typed_as=Path)
    ]
    trials: Annotated[int, Option("How many settings to try.", 50, minimum=1)]
    minutes: Annotated[float | None, Option("Stop searching after this long.", minimum=0)]
    holdout: Annotated[
        int, Option("Hold out one image in N from a trainable model's fit.", 5, minimum=2)
    ]
    seed: Annotated[int, Option("The seed of the search.", 0)]


class ExportOptions(DataDirOption, ReadingOptions, ModelOptions, total=False):
    format: Annotated[
        MapFormat | None,
        Option("The files' format. Default: 16-bit png for maps, and npy for densities."),
    ]


class ValidateOptions(DataDirOption, KindOption, JobsOption, total=False):
    pass


class ReproduceOptions(
    DataDirOption, LimitOption, SigmaOption, JobsOption, DeviceOptions, total=False
):
    without: Annotated[
        Sequence[str],
        Option(
            "Leave out the parts that need these datasets.", (), typed_as=list[str], metavar="NAME"
        ),
    ]
    photographs: Annotated[
        bool, Option("Show the dataset's images in figure 3, and not only their densities.", True)
    ]
