"""Descriptions of eDN's networks, and the search space that they come from."""

import json
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from saliency_bench.models.base import Stage

if TYPE_CHECKING:
    from optuna import Trial

COLOURS = ("rgb", "yuv")
DEPTHS = (1, 2, 3)
_SIZES = (3, 5, 7, 9)
_FILTER_COUNTS = ((16, 32, 64), (16, 32, 64, 128), (16, 32, 64, 128, 256))
_BLEND_SLOTS, _SHORTLIST = 8, 10
# The centre feature would hide the differences between networks.
_WHILE_SEARCHING = {"center": False, "c": 0.001}


def _odd(size: int) -> int:
    if size % 2 == 0:
        raise ValueError("a window's side must be odd")
    return size


_Window = Annotated[int, Field(ge=1, le=31), AfterValidator(_odd)]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Normalise(_Part):
    size: _Window
    subtract_mean: bool
    stretch: float = Field(gt=0)
    threshold: float = Field(ge=0)


class Layer(_Part):
    """Filter, clip, pool and normalise."""

    filters: int = Field(ge=1, le=1024)
    size: _Window
    clip_below_0: bool
    clip_above_1: bool
    pool_size: _Window
    pool_order: Literal[1, 2, 10]
    normalise: Normalise


class Network(_Part):
    colour: Literal["rgb", "yuv"]
    normalise: Normalise
    layers: tuple[Layer, ...] = Field(min_length=1, max_length=3)


def stored_networks(name: Literal["published", "searched"]) -> tuple[Network, ...]:
    """The authors' blend, or the best single network of each kind from our own search."""
    stored = json.loads(Path(__file__).with_name(f"{name}.json").read_bytes())
    return tuple(map(Network.model_validate, stored))


def search_stages() -> list[Stage]:
    """The poster's search: single networks of each depth and colour space, then their blends."""
    singles = [
        Stage(
            f"L{depth} {colour.upper()}", partial(_single, depth, colour), depth, _WHILE_SEARCHING
        )
        for depth in DEPTHS
        for colour in COLOURS
    ]
    return [*singles, Stage("blend", _blend, 3, _WHILE_SEARCHING)]


def _single(depth: int, colour: str, trial: "Trial", earlier: object) -> dict[str, Any]:
    def choose(level: int, **choices: Sequence[Any]) -> dict[str, Any]:
        return {key: trial.suggest_categorical(f"{level} {key}", c) for key, c in choices.items()}

    def normalise(level: int) -> dict[str, Any]:
        chosen = choose(
            level, window=_SIZES, subtract_mean=either, stretch=decades, threshold=decades
        )
        return {"size": chosen.pop("window"), **chosen}

    either, decades = (False, True), (0.1, 1.0, 10.0)
    layers = [
        choose(
            level,
            filters=_FILTER_COUNTS[level - 1],
            size=_SIZES,
            clip_below_0=either,
            clip_above_1=either,
            pool_size=_SIZES,
            pool_order=(1, 2, 10),
        )
        | {"normalise": normalise(level)}
        for level in range(1, depth + 1)
    ]
    return {"networks": [{"colour": colour, "normalise": normalise(0), "layers": layers}]}


def _blend(trial: "Trial", earlier: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    shortlist = [parameters["networks"][0] for parameters in earlier[:_SHORTLIST]]
    ranks = list(range(len(shortlist)))
    # The first slot is never empty.
    slots = {
        trial.suggest_categorical(f"slot {slot}", [*ranks, None] if slot else [*ranks])
        for slot in range(_BLEND_SLOTS)
    }
    return {"networks": [shortlist[rank] for rank in ranks if rank in slots]}
