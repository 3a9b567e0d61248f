"""Options that several commands share."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from saliency_bench.core.errors import BenchError

_MODEL_HELP = "A name, a .toml parameter file, a fitted folder, file.onnx or file.py:Name."

Model = Annotated[list[str], Option("--model", "-m", help=_MODEL_HELP)]
Models = Annotated[list[str], Option("--model", "-m", help=f"{_MODEL_HELP} Repeatable.")]
Dataset = Annotated[
    list[str], Option("--dataset", "-d", help="A name, or a folder of your own data.")
]
Metrics = Annotated[
    list[str] | None,
    Option("--metric", help="Repeatable. Default: all that the protocol and the data allow."),
]
Protocol = Annotated[str, Option(help="mit (the papers') or tuebingen (today's leaderboard).")]
Split = Annotated[str | None, Option(help="Such as train or test, where the dataset has them.")]
Limit = Annotated[int | None, Option(min=1, help="Only the first N images.")]
Sigma = Annotated[float | None, Option(help="The blur of the human density, in pixels.")]
Fixations = Annotated[
    str | None, Option(metavar="FIRST:LAST", help="Only these places in each trial, from 1.")
]
Time = Annotated[
    str | None, Option(metavar="FROM:TO", help="Only fixations with such an onset, in ms.")
]
Group = Annotated[str | None, Option(metavar="NAME", help="Only this group's fixations.")]
Weight = Annotated[str | None, Option(metavar="duration", help="Weight each fixation by it.")]
By = Annotated[
    list[str] | None,
    Option(metavar="observer|group|region", help="Also score each of these. Repeatable."),
]
PerFixation = Annotated[bool, Option("--per-fixation", help="Also write each fixation's scores.")]
Jobs = Annotated[int | None, Option(min=1, help="Images at a time. Default: all cores.")]
Out = Annotated[Path | None, Option(help="A folder for scores.csv and run.json.")]
NoGallery = Annotated[
    bool, Option("--no-gallery", help="Keep thumbnails of the images out of the --out folder.")
]
Json = Annotated[bool, Option("--json", help="Print JSON instead of the table.")]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="A model parameter; LABEL.KEY picks the model."),
]
Device = Annotated[str, Option(help="auto, cpu, cuda or mps.")]
Precision = Annotated[
    str, Option(help="Of pretrained backbones: auto (the same on every CPU), float32 or bfloat16.")
]
DataDir = Annotated[Path | None, Option(help="Holds the datasets. Default: $SALIENCY_BENCH_DATA.")]
Kind = Annotated[
    Literal["map", "density", "log-density"] | None,
    Option(help="What the maps are, where neither their values nor their model say."),
]
Stretch = Annotated[bool, Option("--stretch", help="The maps are of squashed images.")]
Unpad = Annotated[bool, Option("--unpad", help="The maps are of padded images: crop their centre.")]
Reuse = Annotated[
    bool, Option("--reuse", help="Your code is unchanged: take its last run's cached predictions.")
]
Convert = Annotated[
    bool, Option("--convert", help="Give ordinary maps an ig, by a cross-validated conversion.")
]
MatchHistogram = Annotated[
    bool, Option("--match-histogram", help="For SIM and EMD, as the MIT benchmark did at first.")
]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")]
NoCache = Annotated[
    bool, Option("--no-cache", help="Neither read nor store predictions and scores.")
]
MapFormat = Literal["png", "npy", "jpg"]


def only(values: list[str], option: str) -> str:
    if len(set(values)) > 1:
        raise BenchError(f"This command takes one {option}, not {' and '.join(values)}.")
    return values[0]


def parse_settings(settings: list[str] | None) -> dict[str, Any]:
    """A value is read as TOML if it can be, and is otherwise text."""
    parameters = {}
    for setting in settings or ():
        key, equals, text = (part.strip() for part in setting.partition("="))
        if not (key and equals):
            raise BenchError(f"--set takes KEY=VALUE, not '{setting}'.")
        value = text.lower() if text in ("True", "False") else text
        try:
            parameters[key] = tomllib.loads(f"value = {value}")["value"]
        except tomllib.TOMLDecodeError:
            parameters[key] = text
    return parameters
