"""The values that options take. This module imports nothing heavy, so that help is instant."""

from collections.abc import Sequence
from typing import Literal

Kind = Literal["map", "density", "log-density"]
"""What the values of a prediction are."""

Activation = Literal["sigmoid", "softmax"]
"""What turns a raw output into those values."""

MapFormat = Literal["png", "npy", "jpg"]

Span = str | Sequence[float | None] | None
"""`FROM:TO` or a pair; either end may be empty."""
