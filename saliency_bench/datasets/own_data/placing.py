"""Brings recorded coordinates onto their images.

There may be three sources for where an image lay: coordinates relative to it, its box in the file,
and dataset.toml. The first that exists is used, and the others must agree with it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.datasets.facts import FILE, RULE, SETTINGS
from saliency_bench.datasets.own_data.frame import PLACEMENTS, Frame
from saliency_bench.datasets.own_data.headings import heading
from saliency_bench.datasets.own_data.settings import add_lines
from saliency_bench.datasets.own_data.table import Table, changes, in_order
from saliency_bench.imaging.picture import Stimulus

SCREEN_LINES = (
    "screen = [WIDTH, HEIGHT]  # in pixels",
    'placement = "centered"  # at its own size; or "fitted", or "stretched"',
)
_ROUNDING = 2.5
"""In pixels of the screen. Two sources that differ by less agree."""
_Points = tuple[Array, Array]


@dataclass
class Placed:
    x: Array
    y: Array
    frame: Frame
    by_the_file: bool = False
    """Whether the file settles where the images lay, so that no other frame need be tried."""


class Placer:
    def __init__(self, table: Table, stimuli: Sequence[Stimulus]) -> None:
        self._table, self._stimuli, self._stated = table, stimuli, table.stated
        order = in_order(table["image"])
        self.rows_of = {
            int(table["image"][rows[0]]): rows
            for rows in np.split(order, np.flatnonzero(changes(order, table["image"]))[1:])
        }
        """The rows on each image, by its position in the study."""
        self._screen = self._stated.screen or self._files_screen()

    def place(self) -> Placed:
        """Return each row's position in its image's pixels. Questions go to the table's doubts."""
        table, stated = self._table, self._stated
        first, other = (table["x"], table["y"]), None
        if "other_x" in table:
            other = table["other_x"], table["other_y"]
        on_screen, relative = (other, first) if table.relative else (first, other)
        by_box = self._by_the_files_box(on_screen) if on_screen else None
        by_columns = self._by_relative_columns(relative) if relative else None
        self._check_screen()
        if table.relative and by_columns:
            placed = by_columns
        elif by_box:
            placed = Placed(*by_box, Frame(), by_the_file=True)
            table.learn("Frame", "Pixels of the screen, with each image's box", FILE)
        else:
            placed = self._by_the_settings(first, asking=not by_columns)
        by_the_file = (by_columns and (by_columns.x, by_columns.y)) or by_box
        says_where = (
            stated.screen or stated.image_box or stated.placement in ("fitted", "stretched")
        )
        turns = stated.y_axis == "up" or stated.origin == "center"
        if by_box and not by_columns and (stated.units not in (None, "pixels") or stated.origin):
            self._contradiction()
        elif by_the_file and on_screen and (says_where or turns or not (table.relative or by_box)):
            self._compare(by_the_file, on_screen)
        elif table.relative:
            self._compare_without_screen_columns(placed, turns=turns)
        return placed

    def _sizes(self) -> Array:
        """The width and the height of each row's image."""
        return np.array([s.shape[::-1] for s in self._stimuli], np.float32)[self._table["image"]].T

    def _column(self, role: str) -> Array:
        return self._table[role] if role in self._table else np.full(len(self._table), np.nan)

    def _files_screen(self) -> tuple[float, float] | None:
        sizes = self._files_screens()
        return sizes[0] if len(sizes) == 1 else None

    def _files_screens(self) -> list[tuple[float, float]]:
        if "screen_width" not in self._table or "screen_height" not in self._table:
            return []
        sizes = np.unique(self._table["screen_width"] + 1j * self._table["screen_height"])
        return [(float(size.real), float(size.imag)) for size in sizes if not np.isnan(size)]

    def _check_screen(self) -> None:
        sizes, stated = self._files_screens(), self._stated.screen
        if stated and sizes and sizes != [stated]:
            found = " and ".join("{:g}x{:g}".format(*size) for size in sizes)
            self._table.doubts.append(
                f"it was recorded on a screen of {found}, but dataset.toml says "
                "{:g}x{:g}. Delete the line screen, or correct it.".format(*stated)
            )

    def boxes(self) -> Array | None:
        """Each row's (left, top, width, height) on the screen, if the file gives all of them."""
        table = self._table
        if not {"left", "center_x"} & table.columns.keys():
            return None
        box = np.empty((4, len(table)))
        for axis, (edge, middle, side) in enumerate(
            [("left", "center_x", "width"), ("top", "center_y", "height")]
        ):
            length = self._column(side)
            if table.header.format.name == "EyeLink ASC":
                length = np.where(np.isnan(length), self._sizes()[axis], length)
            start = self._column(edge)
            box[axis] = np.where(np.isnan(start), self._column(middle) - length / 2, start)
            box[axis + 2] = length
        return box if np.isfinite(box).all() and (box[2:] > 0).all() else None

    def _by_the_files_box(self, points: _Points) -> _Points | None:
        if (box := self.boxes()) is None:
            return None
        x, y = (np.array(points) - box[:2]) * (self._sizes() / box[2:])
        return x, y

    def _by_relative_columns(self, points: _Points) -> Placed:
        table, box = self._table, self._stated.image_box
        fractions = "norm" in heading(table.header.title("relative_x"))
        frame = Frame(units="fractions" if fractions else "pixels")
        shown = np.array([self._column("width"), self._column("height")])
        table.learn("Frame", f"{frame.units.capitalize()} of the image, so never moved", FILE)
        if not fractions and table.header.format.name == "Tobii Studio" and (shown > 0).all():
            x, y = np.array(points) * (self._sizes() / shown)
            return Placed(x, y, frame, by_the_file=True)
        if not fractions and box and box[:2] == (0, 0) and "other_x" not in table:
            frame = replace(frame, box=box)
            table.learn("Frame", str(frame), SETTINGS)
        return Placed(*self._applied(frame, points), frame, by_the_file=fractions)

    def frame(self) -> Frame:
        """The frame of the screen's coordinates by dataset.toml, and else by the format."""
        stated, known = self._stated, self._table.header.format
        return Frame(
            self._screen,
            stated.placement or "centered",
            stated.units or ("percent" if self._table.header.says_percent() else known.units),
            stated.y_axis or known.y_axis,
            stated.origin,
            stated.image_box,
        )

    def _applied(self, frame: Frame, points: _Points) -> _Points:
        x, y = np.empty(len(self._table)), np.empty(len(self._table))
        for image, rows in self.rows_of.items():
            shape = self._stimuli[image].shape
            x[rows], y[rows] = frame.to_image(points[0][rows], points[1][rows], shape)
        return x, y

    def _by_the_settings(self, points: _Points, *, asking: bool) -> Placed:
        table, stated, frame = self._table, self._stated, self.frame()
        placed = Placed(*self._applied(frame, points), frame)
        says = stated.model_fields_set & {"screen", "placement", "image_box", "units", "y_axis"}
        table.learn("Frame", str(frame), SETTINGS if says else FILE if frame.screen else RULE)
        if asking and (question := self._unstated(frame)):
            table.doubts.append(question)
        elif stated.image_box and stated.placement:
            other = self._applied(replace(frame, box=None), points)
            if not self._agree((placed.x, placed.y), other):
                table.doubts.append(
                    "in dataset.toml, image_box puts the images elsewhere than screen and "
                    "placement do. Delete placement, or image_box."
                )
        return placed

    def _unstated(self, frame: Frame) -> str | None:
        known, stated = self._table.header.format, self._stated
        if known.y_axis == "up" and "y" in stated.columns and not stated.y_axis:
            return (
                f"{known.name} has its origin at the bottom left. Unless you have turned y over, "
                "add " + add_lines(f'units = "{frame.units}"', 'y_axis = "up"')
            )
        if self._table.header.says_percent() and frame.units != "percent":
            return "its headings say percent, and dataset.toml does not. Delete the line units."
        if stated.image_box:
            return None
        if known.of_the_screen and not (stated.screen or stated.placement == "stretched"):
            return (
                f"{known.name} gives fractions of the screen. Say how the images were shown, "
                + add_lines('units = "fractions"', *SCREEN_LINES)
            )
        if len(self._files_screens()) > 1:
            return (
                "it was recorded on screens of several sizes, and does not say where the images "
                "lay. Export that too, or leave out the observers of the other screens "
                + add_lines('exclude = ["OBSERVER"]')
            )
        shapes = {self._stimuli[image].shape[::-1] for image in self.rows_of}
        if frame.screen and shapes != {frame.screen} and not stated.placement:
            return "say how the images lay on the screen of {:g}x{:g}, ".format(
                *frame.screen
            ) + add_lines(SCREEN_LINES[1])
        if stated.placement == "fitted" and not frame.screen:
            return "say how large the screen was, " + add_lines(SCREEN_LINES[0])
        return None

    def _agree(self, first: _Points, second: _Points) -> bool:
        """Whether nearly all rows come out alike, apart from the rounding in the file."""
        scale = np.maximum(1, self._sizes().max(axis=0) / min(self._screen or (1000,)))
        apart = np.abs(np.subtract(first, second)).max(axis=0) / scale
        return bool(np.sum(apart > _ROUNDING) <= 0.02 * np.sum(apart >= 0))

    def _compare(self, by_the_file: _Points, on_screen: _Points) -> None:
        """Refuse a dataset.toml that contradicts the file."""
        stated, frame = self._stated, self.frame()
        open_question = frame.screen and not (stated.placement or stated.image_box)
        placements = PLACEMENTS if open_question else (frame.placement,)
        frames = (replace(frame, placement=placement, units="pixels") for placement in placements)
        if not any(self._agree(by_the_file, self._applied(one, on_screen)) for one in frames):
            self._contradiction()
        elif not (self._table.relative or self.boxes() is not None) and open_question:
            self._table.doubts += filter(None, [self._unstated(frame)])

    def _compare_without_screen_columns(self, placed: Placed, *, turns: bool) -> None:
        stated, box = self._stated, self.boxes()
        if turns or (
            stated.units not in (None, placed.frame.units) and "other_x" not in self._table
        ):
            self._contradiction()
        elif box is not None and (stated.screen or stated.image_box):
            x, y = np.array([placed.x, placed.y]) / self._sizes() * box[2:] + box[:2]
            self._compare((placed.x, placed.y), (x, y))

    def _contradiction(self) -> None:
        frame_lines = ("screen", "placement", "image_box", "units", "y_axis", "origin")
        lines = [line for line in frame_lines if line in self._stated.model_fields_set]
        if not self._table.relative and self.boxes() is None:
            lines.append("x and y under [columns]")
        self._table.doubts.append(
            "the file itself says where the fixations lie on their images, and dataset.toml "
            f"contradicts it. Delete these from dataset.toml: {', '.join(lines)}."
        )
