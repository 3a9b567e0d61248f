"""Turns a function and its declared options into a command."""

import functools
import tomllib
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from saliency_bench.api.options.declaration import Option, signature_with
from saliency_bench.core.errors import BenchError
from saliency_bench.core.files import parse_shallow

_MODEL_HELP = "A name, a .toml parameter file, a fitted folder, file.onnx or file.py:Name."
_DATASET_HELP = "A name or a folder of your own data, or one part of it as NAME:SPLIT."

Model = Annotated[str, typer.Option("--model", "-m", metavar="MODEL", help=_MODEL_HELP)]
Models = Annotated[
    list[str], typer.Option("--model", "-m", metavar="MODEL", help=f"{_MODEL_HELP} Repeatable.")
]
Dataset = Annotated[str, typer.Option("--dataset", "-d", metavar="DATASET", help=_DATASET_HELP)]
Datasets = Annotated[
    list[str],
    typer.Option("--dataset", "-d", metavar="DATASET", help=f"{_DATASET_HELP} Repeatable."),
]


class Command(TyperCommand):
    """Refuses an option that is given twice, where the last one would win in silence."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(given).items():
            if count > 1 and not option.multiple:
                raise BenchError(f"This command takes one {option.opts[0]}, not {count}.")
        return super().parse_args(ctx, args)


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command a flag for each keyword in its `**options`."""

    @functools.wraps(command)
    def call(**given: Any) -> None:
        if "parameters" in given:
            given["parameters"] = _parse_settings(given["parameters"] or ())
        command(**given)

    vars(call)["__signature__"] = signature = signature_with(command, _as_flag)
    call.__annotations__ = {name: one.annotation for name, one in signature.parameters.items()}
    return call


def _as_flag(name: str, kind: Any, option: Option) -> object:
    flag = option.flag or f"--{name.replace('_', '-')}"
    if kind in (bool, bool | None) and option.default is not False:
        flag += f"/--no-{flag[2:]}"
    help = option.help + (" Repeatable." if option.typed_as == list[str] else "")
    declared = typer.Option(flag, help=help, metavar=option.metavar, min=option.minimum)
    return Annotated[option.typed_as or kind, declared]


def pairs_once(pairs: Iterable[tuple[str, Any]], flag: str) -> dict[str, Any]:
    """The keys and values of a repeatable option, in which no key may come twice."""
    values: dict[str, Any] = {}
    for key, value in pairs:
        if values.setdefault(key, value) != value:
            raise BenchError(f"{flag} gives '{key}' two values: {values[key]} and {value}.")
    return values


def _parse_settings(settings: Iterable[str]) -> dict[str, Any]:
    return pairs_once(map(_parse_setting, settings), "--set")


def _parse_setting(setting: str) -> tuple[str, Any]:
    """A value is read as TOML if it can be, and is otherwise text."""
    key, equals, text = (part.strip() for part in setting.partition("="))
    if not (key and equals):
        raise BenchError(f"--set takes KEY=VALUE, not '{setting}'.")
    value = text.lower() if text in ("True", "False") else text
    try:
        return key, parse_shallow(tomllib.loads, f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key, text
