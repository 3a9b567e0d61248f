"""The frames that the frame check tries. What the user has stated is not doubted."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from saliency_bench.core.fixations import Fixations
from saliency_bench.datasets.own_data.frame import PLACEMENTS, Frame
from saliency_bench.datasets.own_data.settings import StudySettings
from saliency_bench.imaging.picture import Stimulus

_SCREENS = (
    *((1024, 768), (1280, 1024), (1920, 1080), (1680, 1050), (1920, 1200), (1600, 1200)),
    *((1280, 720), (1280, 800), (1280, 960), (1366, 768), (1440, 900), (1536, 864), (1600, 900)),
    *((800, 600), (1152, 864), (2560, 1440), (3840, 2160)),
)
_SCALES = (0.5, 2, 0.25, 2 / 3, 0.8, 1.25, 1.5)
_SQUEEZES = (0.75, 0.5625, 0.5, 0.625, 2 / 3, 0.8, 0.42, 1 / 3, 0.25, 4 / 3, 1.5, 16 / 9)


def rival_frames(
    stimuli: Sequence[Stimulus],
    recorded: Mapping[str, Fixations],
    frame: Frame,
    stated: StudySettings,
    *,
    relative: bool,
) -> list[Frame]:
    """The more usual frames come first. Coordinates `relative` to an image can only be scaled."""
    if relative:
        settled = stated.units or frame.box
        return [] if settled else [replace(frame, part=(0, 0, s, s)) for s in _SCALES]
    frames = [frame]
    unplaced = not (stated.screen or stated.placement or stated.image_box)
    if unplaced and frame.units == "pixels" and not frame.screen:
        frames += _other_screens(stimuli, recorded, frame, stated)
    flipped = [replace(one, y_axis="up") for one in frames]
    if not (stated.y_axis or stated.image_box) and frame.y_axis == "down":
        frames = [frame, flipped[0], *frames, *flipped]
    if unplaced and stated.origin != "center":
        frames += _squeezed(frame)
    return [one for one in dict.fromkeys(frames) if one != frame]


def _other_screens(
    stimuli: Sequence[Stimulus],
    recorded: Mapping[str, Fixations],
    frame: Frame,
    stated: StudySettings,
) -> Iterator[Frame]:
    yield replace(frame, swapped=True)
    yield from (replace(frame, screen=s, placement=p) for p in PLACEMENTS for s in _SCREENS)
    height, width = np.median([stimulus.shape for stimulus in stimuli], axis=0)
    if not stated.units:
        yield replace(frame, units="percent")
        for scale in _SCALES:
            screen = round(scale * width), round(scale * height)
            yield replace(frame, screen=screen, placement="fitted")
            if len({stimulus.shape for stimulus in stimuli}) > 1:
                yield replace(frame, part=(0, 0, scale, scale))
    # Any other screen has its middle near the fixations'.
    points = Fixations.joined([recorded[stimulus.id] for stimulus in stimuli])
    x, y = 2 * np.median(points.x), 2 * np.median(points.y)
    steps = list(itertools.product((0, -0.08, 0.08, -0.16, 0.16), repeat=2))
    for i, j in steps:
        screen = round(max(width, x + i * width)), round(max(height, y + j * height))
        yield replace(frame, screen=screen)
    for i, j in steps if x > width and y > height else ():
        yield replace(frame, screen=(round(x * (1 + i)), round(y * (1 + j))), placement="fitted")
    yield replace(frame, origin="center")


def _squeezed(frame: Frame) -> Iterator[Frame]:
    """One axis is too short or too long, measured from its start or from its middle."""
    for share in _SQUEEZES:
        for start in (0, (1 - share) / 2):
            yield replace(frame, part=(start, 0, share, 1))
            yield replace(frame, part=(0, start, 1, share))
