"""The groups of options that several commands share."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypedDict

from saliency_bench.api.options.declaration import Option
from saliency_bench.core.vocabulary import Activation, Kind, Span


class DataDirOption(TypedDict, total=False):
    data_dir: Annotated[
        str | Path | None,
        Option("The folder that holds the datasets. Default: $SALIENCY_BENCH_DATA.", typed_as=Path),
    ]


class LimitOption(TypedDict, total=False):
    limit: Annotated[int | None, Option("Use only the first N images.", metavar="N", minimum=1)]


class ImageOptions(LimitOption, total=False):
    """Which images of a dataset are used."""

    split: Annotated[str | None, Option("Use only this part of the dataset, such as test.")]


class FixationOptions(DataDirOption, total=False):
    """Which fixations are used."""

    fixations: Annotated[
        Span,
        Option(
            "Use only the fixations with these indices in their trial, counted from 1, as in 2:6.",
            typed_as=str,
            metavar="FIRST:LAST",
        ),
    ]
    time: Annotated[
        Span,
        Option(
            "Use only the fixations that begin in this time of their trial, in ms, as in 0:1000.",
            typed_as=str,
            metavar="FROM:TO",
        ),
    ]
    group: Annotated[str | None, Option("Use only the fixations of this group.", metavar="NAME")]
    weight: Annotated[
        str | None, Option("With 'duration', weight each fixation by it.", metavar="duration")
    ]


class SigmaOption(TypedDict, total=False):
    sigma: Annotated[
        float | None,
        Option("The blur of the human density, in pixels. Default: the dataset's.", metavar="PX"),
    ]


class GroundTruthOptions(FixationOptions, SigmaOption, total=False):
    """How the ground truth is made from the fixations."""

    protocol: Annotated[
        str,
        Option(
            "The scoring rules. For maps: mit (the papers') or tuebingen (the leaderboard's). For "
            "the order of fixations: next-fixation or scanpath.",
            "mit",
        ),
    ]


class KindOption(TypedDict, total=False):
    kind: Annotated[
        Kind | None,
        Option(
            "What the values are, after any activation. It is for saved maps, and for models that "
            "do not say. If there are none, it chooses how models of densities are scored."
        ),
    ]


class ReadingOptions(KindOption, total=False):
    """How the raw output of a model, or a saved map, is read."""

    activation: Annotated[
        Activation | None, Option("Apply this to the raw output, if the model ends before it.")
    ]
    stretch: Annotated[bool, Option("The maps are of squashed images: stretch them back.", False)]
    unpad: Annotated[bool, Option("The maps are of padded images: crop their centre.", False)]


class JobsOption(TypedDict, total=False):
    jobs: Annotated[
        int | None, Option("How many images to work on at a time. Default: all cores.", minimum=1)
    ]


class CacheOption(TypedDict, total=False):
    cache: Annotated[bool, Option("Read and store predictions and scores in the cache.", True)]


class DeviceOptions(TypedDict, total=False):
    """Where, and how exactly, a model runs."""

    device: Annotated[str, Option("Where networks run: auto, cpu, cuda or mps.", "auto")]
    precision: Annotated[
        str,
        Option(
            "The precision of pretrained backbones: auto (the same on every CPU), float32 or "
            "bfloat16.",
            "auto",
        ),
    ]


class ModelOptions(JobsOption, CacheOption, DeviceOptions, total=False):
    """The options of every command that runs a model."""

    parameters: Annotated[
        Mapping[str, Any] | None,
        Option(
            "Values for the model's parameters. LABEL.KEY picks one of several models.",
            flag="--set",
            typed_as=list[str],
            metavar="KEY=VALUE",
        ),
    ]
    reuse: Annotated[
        bool, Option("Your code is unchanged: take its last run's cached predictions.", False)
    ]


class OverlapOption(TypedDict, total=False):
    allow_overlap: Annotated[
        bool, Option("Use a model on its own training images, and mark it as [overlap].", False)
    ]


class HeatMapOptions(TypedDict, total=False):
    overlay: Annotated[bool, Option("Draw the maps as heat maps over their images.", False)]
    colormap: Annotated[
        str | None, Option("The name of a Matplotlib colour map. Overlays use turbo by default.")
    ]


class SamplingOptions(TypedDict, total=False):
    """Which scanpaths are drawn from a model."""

    scanpaths: Annotated[
        int | None,
        Option(
            "Draw this many scanpaths for each image. Scoring draws 10 by default.", metavar="N"
        ),
    ]
    length: Annotated[
        int | None,
        Option(
            "The fixations in each drawn scanpath. Default: the dataset's median, or 8.",
            metavar="N",
        ),
    ]
    seed: Annotated[int, Option("The seed of the drawn scanpaths.", 0)]


class TableOptions(TypedDict, total=False):
    """How a table of predicted scanpaths is read."""

    frame: Annotated[
        str | None,
        Option(
            "The size of the resized images that a table of scanpaths refers to, as in 320x240, or "
            "'image' for each image's own pixels.",
            metavar="WIDTHxHEIGHT",
        ),
    ]
    drop_start: Annotated[
        bool, Option("Each path in a table begins with its starting point: drop that.", False)
    ]
