"""The way from the screen's pixels, in which regions may be given, to each image's."""

from collections.abc import Sequence

import numpy as np

from saliency_bench.datasets.own_data.frame import FULL_RANGE, Frame
from saliency_bench.datasets.own_data.placing import Placer
from saliency_bench.datasets.own_data.settings import StudySettings
from saliency_bench.datasets.own_data.table import Table
from saliency_bench.imaging.picture import Stimulus

Screens = dict[str, Frame | None]
"""By image; empty if there was no screen, and None for an image whose place on it is not known."""


def recorded_screens(table: Table, placer: Placer, stimuli: Sequence[Stimulus]) -> Screens:
    """From the boxes in the file, and else from dataset.toml."""
    frames, boxes = stated_screens(placer.frame(), table.stated, stimuli), placer.boxes()
    if not frames and (boxes is not None or "other_x" in table):
        frames = {stimulus.id: None for stimulus in stimuli}
    if boxes is not None:
        for image, rows in placer.rows_of.items():
            left, top, width, height = boxes[:, rows[0]].tolist()
            moved = np.ptp(boxes[:, rows], axis=1).any()
            frames[stimuli[image].id] = None if moved else Frame(box=(left, top, width, height))
    return frames


def stated_screens(frame: Frame, stated: StudySettings, stimuli: Sequence[Stimulus]) -> Screens:
    """From dataset.toml alone. The screen's pixels count from its top left corner."""
    found = None
    if not frame.box:
        known = (s for s in stimuli if stated.placement or frame.screen == s.shape[::-1])
        frames = {stimulus.id: Frame(frame.screen, frame.placement) for stimulus in known}
        return {stimulus.id: frames.get(stimulus.id) for stimulus in stimuli if frame.screen}
    if frame.y_axis == "down" and frame.origin != "center":
        if frame.units == "pixels":
            found = Frame(box=frame.box)
        elif frame.screen:
            left, top, width, height = (
                np.tile(frame.screen, 2) * frame.box / FULL_RANGE[frame.units]
            )
            found = Frame(box=(left, top, width, height))
    return {stimulus.id: found for stimulus in stimuli}
