"""Brings recorded coordinates onto their images, in a frame that is stated or else checked."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from saliency_bench.core import settings
from saliency_bench.core.cache import Cache
from saliency_bench.core.errors import abridged
from saliency_bench.core.fixations import Fixations
from saliency_bench.datasets.own_data.fixation_table import Recording
from saliency_bench.datasets.own_data.frame import Frame
from saliency_bench.datasets.own_data.frame_check import MOST_IMAGES, Fit, better_frame
from saliency_bench.datasets.own_data.headings import Header
from saliency_bench.datasets.own_data.settings import StudySettings
from saliency_bench.imaging.picture import Stimulus

_SCREEN_LINES = (
    "  screen = [WIDTH, HEIGHT]  # in pixels\n"
    '  placement = "centered"  # at its own size; or "fitted", or "stretched"'
)
_AT_THE_TOP = "at the top of dataset.toml"


def place(
    recording: Recording, stimuli: Sequence[Stimulus], stated: StudySettings
) -> tuple[dict[str, Fixations], str | None]:
    """The fixations in each image's pixels, and why they should not be trusted, if so."""
    known, recorded = recording.header.format, recording.fixations
    frame = Frame(
        stated.screen,
        stated.placement or "centered",
        stated.units or known.units,
        stated.y_axis or known.y_axis,
        stated.origin,
    )
    seen, placed = [stimulus for stimulus in stimuli if stimulus.id in recorded], {}
    for stimulus in seen:
        points = recorded[stimulus.id]
        x, y = frame.to_image(points.x, points.y, stimulus.shape)
        placed[stimulus.id] = replace(points, x=x, y=y)
    doubt = (
        _unstated(recording.header, seen, frame, stated)
        or _not_pixels(recorded, frame)
        or _misplaced(recording, placed, seen, frame, stated)
    )
    return placed, doubt


def _unstated(
    header: Header, seen: Sequence[Stimulus], frame: Frame, stated: StudySettings
) -> str | None:
    known = header.format
    if known.of_the_screen and not (stated.screen or stated.placement == "stretched"):
        return (
            f"{known.name} gives fractions of the screen. Say how the images were shown, "
            f'{_AT_THE_TOP}:\n  units = "fractions"\n{_SCREEN_LINES}'
        )
    if known.y_axis == "up" and "y" in stated.columns and not stated.y_axis:
        return (
            f"{known.name} has its origin at the bottom left. Unless you have turned y over, add "
            f'{_AT_THE_TOP}:\n  units = "{frame.units}"\n  y_axis = "up"'
        )
    unlike = stated.screen and any(stimulus.shape[::-1] != stated.screen for stimulus in seen)
    if (unlike and not stated.placement) or (stated.placement == "fitted" and not stated.screen):
        return f"say both how large the screen was and how the images lay on it:\n{_SCREEN_LINES}"
    return None


def _not_pixels(recorded: Mapping[str, Fixations], frame: Frame) -> str | None:
    points = Fixations.joined(list(recorded.values())) if recorded else None
    if points is None or np.isnan(points.x + points.y).all():
        return "no row has a number for both x and y."
    fractions = [id for id, one in recorded.items() if len(one) > 2 and one.look_normalised()]
    if frame.units == "fractions" or not (fractions or points.look_normalised()):
        return None
    which = f" of {abridged(fractions, 3)}" if 0 < len(fractions) < len(recorded) else ""
    return (
        f"the coordinates{which} lie within 0...1, so they are fractions. Add {_AT_THE_TOP}:\n"
        '  units = "fractions"\n  y_axis = "down"  # or "up", if the origin is at the bottom\n'
        f"and, if they are fractions of the screen:\n{_SCREEN_LINES}"
    )


def _misplaced(
    recording: Recording,
    placed: Mapping[str, Fixations],
    seen: Sequence[Stimulus],
    frame: Frame,
    stated: StudySettings,
) -> str | None:
    total = sum(int(np.sum(~np.isnan(points.x + points.y))) for points in placed.values())
    off = total - sum(len(placed[s.id].within(s.shape)) for s in seen)
    usable = [s for s in seen if not np.isnan(placed[s.id].x + placed[s.id].y).all()]
    sample = usable[:: -(-len(usable) // MOST_IMAGES)]
    if _are_samples(placed, sample):
        return (
            "its rows move in such small steps that they must be raw gaze samples. Export "
            "fixations, one to a row, from the tracker's software."
        )

    def check() -> str:
        found = better_frame(sample, recording.fixations, frame, stated, settings.available_cores())
        return _advice(*found, recording.header) if found else ""

    content = hashlib.sha256()
    for points in (recording.fixations[stimulus.id] for stimulus in sample):
        content.update(b"%d" % len(points) + points.x.tobytes() + points.y.tobytes())
    images, header = [stimulus.content_hash for stimulus in sample], recording.header
    key = ("frame", images, content.hexdigest(), repr(frame), stated.model_dump(), header.cells)
    advice = Cache.default().remember(key, check)
    if off > total / 2:
        generic = f"If they are the screen's, say {_AT_THE_TOP}:\n{_SCREEN_LINES}"
        return f"{off} of {total} fixations are off their image. {advice or generic}"
    return advice or None


def _are_samples(placed: Mapping[str, Fixations], sample: Sequence[Stimulus]) -> bool:
    """From one fixation to the next the eye moves by degrees, and between samples by minutes."""
    steps = [
        np.hypot(np.diff(points.x), np.diff(points.y)) / np.hypot(*stimulus.shape)
        for stimulus in sample
        if (points := placed[stimulus.id]).duration is None and len(points) > 100
    ]
    return len(steps) > len(sample) / 2 and bool(np.nanmedian(np.concatenate(steps)) < 0.008)


def _advice(given: Fit, better: Fit, header: Header) -> str:
    old, new, lines = given.frame, better.frame, []
    if new.screen != old.screen and new.screen:
        size = f"{new.screen[0]:g}, {new.screen[1]:g}"
        lines += [
            f"screen = [{size}]  # estimated: put in the real size",
            f'placement = "{new.placement}"',
        ]
    lines += [
        f'{key} = "{getattr(new, key)}"'
        for key in ("y_axis", "origin")
        if getattr(new, key) != getattr(old, key)
    ]
    if new.scale != 1:
        lines += [
            f"# No line can say this: resize the images by {new.scale:.2g}, to the size shown."
        ]
    if new.swapped:
        x, y = (header.cells[header.places[axis]].strip() for axis in "xy")
        lines += ["[columns]", f'x = "{y}"', f'y = "{x}"']
    as_read = ['placement = "centered"'] if old.screen is None and old.units == "pixels" else []
    return (
        f"Another frame fits clearly better: it puts {better.off:.0%} of the fixations off their "
        f"image, not {given.off:.0%}, and they agree with the pictures by {better.evidence:z.1f} "
        f"standard deviations, not {given.evidence:z.1f}. If it is how they were recorded, add "
        f"{_AT_THE_TOP}:\n  " + "\n  ".join(lines) + "\nbench inspect shows them on the images. If "
        "they are right as they are, add instead:\n  "
        + "\n  ".join([*as_read, f'y_axis = "{old.y_axis}"'])
    )
