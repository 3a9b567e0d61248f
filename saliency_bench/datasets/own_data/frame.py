"""What a table's coordinates are measured in, and how they become an image's pixels."""

from dataclasses import dataclass
from typing import Literal

from saliency_bench.core.arrays import Array, Shape

Placement = Literal["centered", "fitted", "stretched"]


@dataclass(frozen=True)
class Frame:
    screen: tuple[float, float] | None = None
    """Width and height. Without one, the image is the screen."""
    placement: Placement = "centered"
    units: Literal["pixels", "fractions"] = "pixels"
    y_axis: Literal["down", "up"] = "down"
    origin: Literal[0, 1, "center"] = 0
    swapped: bool = False
    scale: float = 1
    """These two are faults that the check can find. No setting states them."""

    def to_image(self, x: Array, y: Array, shape: Shape) -> tuple[Array, Array]:
        height, width = shape
        across, down = self.screen or (width, height)
        x, y = (y, x) if self.swapped else (x, y)
        x, y = x / self.scale, y / self.scale
        if self.units == "fractions":
            x, y = x * across, y * down
        if self.origin == "center":
            x, y = x + across / 2, y + down / 2
        elif self.units == "pixels":
            x, y = x - self.origin, y - self.origin
        if self.y_axis == "up":
            y = down - y
        scales = {
            "centered": (1, 1),
            "fitted": (min(across / width, down / height),) * 2,
            "stretched": (across / width, down / height),
        }
        wider, taller = scales[self.placement]
        return (x - (across - wider * width) / 2) / wider, (
            y - (down - taller * height) / 2
        ) / taller
