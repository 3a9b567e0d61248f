"""What a table's coordinates are measured in, and how they become an image's pixels."""

from dataclasses import dataclass
from typing import Literal

from saliency_bench.core.arrays import Array, Shape

Placement = Literal["centered", "fitted", "stretched"]
PLACEMENTS: tuple[Placement, ...] = ("centered", "fitted", "stretched")
Units = Literal["pixels", "fractions", "percent", "height", "norm"]
Box = tuple[float, float, float, float]
"""Left, top, width and height."""
FULL_RANGE = {"fractions": 1, "percent": 100, "norm": 2}


@dataclass(frozen=True)
class Frame:
    screen: tuple[float, float] | None = None
    """Width and height. Without one, the image is the screen."""
    placement: Placement = "centered"
    units: Units = "pixels"
    y_axis: Literal["down", "up"] = "down"
    origin: Literal[0, 1, "center"] = 0
    box: Box | None = None
    """Where the image lay, in the table's coordinates. With it, only `y_axis` matters."""
    swapped: bool = False
    part: Box | None = None
    """These two are faults that the frame check tries: x and y exchanged, and an image that fills
    only that part, in shares, of where it is thought to lie."""

    def to_image(self, x: Array, y: Array, shape: Shape) -> tuple[Array, Array]:
        height, width = shape
        x, y = (y, x) if self.swapped else (x, y)
        if self.box:
            left, top, across, down = self.box
            below = y - top if self.y_axis == "down" else top - y
            x, y = (x - left) * (width / across), below * (height / down)
        else:
            x, y = self._from_the_screen(x, y, shape)
        if self.part:
            left, top, across, down = self.part
            x, y = (x - left * width) / across, (y - top * height) / down
        return x, y

    def _from_the_screen(self, x: Array, y: Array, shape: Shape) -> tuple[Array, Array]:
        height, width = shape
        across, down = self.screen or (width, height)
        if self.units == "height":
            x, y = x * down, y * down
        elif self.units != "pixels":
            x, y = x * across / FULL_RANGE[self.units], y * down / FULL_RANGE[self.units]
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
        left, top = (across - wider * width) / 2, (down - taller * height) / 2
        return (x - left) / wider, (y - top) / taller

    def __str__(self) -> str:
        if self.box:
            where = "with the image at [{:g}, {:g}, {:g}, {:g}]".format(*self.box)
        elif self.screen:
            width, height = self.screen
            where = f"of a screen of {width:g}x{height:g}, with the image {self.placement}"
        else:
            where = "of the image"
        start = {0: "", 1: ", counted from 1", "center": ", counted from the centre"}[self.origin]
        return f"{self.units.capitalize()} {where}{start}; y counts {self.y_axis}"
