"""The safety net: questions about coordinates that do not seem to belong to their images."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from saliency_bench.core import settings
from saliency_bench.core.arrays import Array
from saliency_bench.core.cache import Cache
from saliency_bench.core.errors import abridged
from saliency_bench.core.fixations import Fixations
from saliency_bench.datasets.own_data.frame import FULL_RANGE, Frame
from saliency_bench.datasets.own_data.frame_check import (
    MOST_IMAGES,
    Agreement,
    better_frame,
    is_clear_gain,
    saliency_at,
)
from saliency_bench.datasets.own_data.observer_check import misplaced_observers
from saliency_bench.datasets.own_data.placing import SCREEN_LINES, Placed
from saliency_bench.datasets.own_data.rival_frames import rival_frames
from saliency_bench.datasets.own_data.settings import add_lines, toml_list
from saliency_bench.datasets.own_data.table import Table
from saliency_bench.imaging.picture import Stimulus

_CENTRED = 'origin = "center"', 'y_axis = "up"'
_LARGE = 400
"""In pixels. On such an image, correct fixations do not all lie within 0...100."""
_FEW_OBSERVERS = 0.1
"""Up to this share of misplaced observers is named in every result; more stop the scoring."""


def doubt_about_positions(
    table: Table,
    placed: Placed,
    stimuli: Sequence[Stimulus],
    rows_of: Mapping[str, Array],
    on_images: Mapping[str, Fixations],
) -> str | None:
    """Return the first question that the positions raise, with the lines that answer it."""
    known = np.isfinite(table["x"] + table["y"])
    recorded = {
        id: Fixations(table["x"][own], table["y"][own])
        for id, rows in rows_of.items()
        if len(own := rows[known[rows]])
    }
    if not (seen := [stimulus for stimulus in stimuli if stimulus.id in recorded]):
        return "every fixation began before its image appeared."
    sample = seen[:: -(-len(seen) // MOST_IMAGES)]
    if not placed.by_the_file and (question := _fractions(placed.frame, recorded)):
        return question
    # On a small image, coordinates within 0...100 may as well be pixels at another scale.
    is_large = min(max(placed.frame.screen or s.shape) for s in seen) >= _LARGE
    percent = None if placed.by_the_file else _percentages(table, placed.frame, seen, recorded)
    if percent and is_large:
        return percent
    if table.stated.rows is None and _are_raw_gaze(on_images, sample):
        return (
            "its rows move in such small steps that they seem to be raw gaze samples. Export "
            "fixations, one to a row, from the tracker's software. If they are fixations, add "
            + add_lines('rows = "fixations"')
        )
    total = sum(map(len, recorded.values()))
    off = total - sum(np.count_nonzero(on_images[s.id].are_within(s.shape)) for s in seen)
    advice = "" if placed.by_the_file else _other_frame(table, placed.frame, sample, recorded)
    if off > total / 2:
        generic = f"If they are the screen's, say {add_lines(*SCREEN_LINES)}"
        if placed.by_the_file or table.relative:
            generic = "Are these the images that the observers saw, at the same size?"
        return f"{off} of {total} fixations are off their image. {advice or generic}"
    return advice or percent or _other_screens(table, sample, on_images)


def _of_which(ids: Sequence[str], recorded: Mapping[str, Fixations]) -> str:
    return f" of {abridged(ids, 3)}" if 0 < len(ids) < len(recorded) else ""


def _pooled(recorded: Mapping[str, Fixations]) -> Fixations:
    return Fixations.joined(list(recorded.values())[:: 1 + len(recorded) // MOST_IMAGES])


def _fractions(frame: Frame, recorded: Mapping[str, Fixations]) -> str | None:
    fractions = [id for id, one in recorded.items() if len(one) > 2 and one.look_normalised()]
    which = _of_which(fractions, recorded)
    if fractions or _pooled(recorded).look_normalised():
        if frame.box and max(frame.box[2:]) > 10:
            return f"the coordinates{which} lie within 0...1, unlike image_box."
        if frame.units in ("fractions", "height", "norm") or frame.box:
            return None
        if frame.origin == "center" or np.mean(_pooled(recorded).x < 0) > 0.2:
            return (
                f"the coordinates{which} lie within -1...1 around the centre, so they are not "
                'pixels. PsychoPy\'s "height" is in heights of the screen, its "norm" goes from -1 '
                'to 1, and "fractions" go from -0.5 to 0.5. Say which, with the screen, '
                + add_lines(
                    'units = "height"  # or "norm", or "fractions"', *_CENTRED, *SCREEN_LINES
                )
                + "\nLeave out the lines that it has already."
            )
        lines = (
            'units = "fractions"',
            'y_axis = "down"  # or "up", if the origin is at the bottom',
        )
        return (
            f"the coordinates{which} lie within 0...1, so they are fractions. Add "
            f"{add_lines(*lines)}\nand, if they are fractions of the screen:\n  "
            + "\n  ".join(SCREEN_LINES)
        )
    return None


def _percentages(
    table: Table, frame: Frame, seen: Sequence[Stimulus], recorded: Mapping[str, Fixations]
) -> str | None:
    if frame.units != "pixels" or frame.box or table.stated.units or frame.origin == "center":
        return None
    cornered = [
        s for s in seen if max(frame.screen or s.shape) > 120 and _within_100(recorded[s.id])
    ]
    percent = [s.id for s in cornered if max(frame.screen or s.shape) >= _LARGE]
    if cornered and not percent:  # On a small image, correct fixations may lie there too.
        percent = _better_in_percent(frame, seen[:MOST_IMAGES], recorded, {s.id for s in cornered})
    is_large = min(max(frame.screen or stimulus.shape) for stimulus in seen) >= _LARGE
    if not percent and is_large and _within_100(_pooled(recorded)):
        percent = list(recorded)
    if percent:
        return (
            f"the coordinates{_of_which(percent, recorded)} lie within 0...100. Are they "
            'percentages? If they are pixels, say so with the line units = "pixels". If all are '
            "percentages, add " + add_lines('units = "percent"')
        )
    return None


def _better_in_percent(
    frame: Frame, sample: Sequence[Stimulus], recorded: Mapping[str, Fixations], ids: set[str]
) -> list[str]:
    """Those of the images whose fixations lie on more salient places if they are percentages."""
    better, means = [], []
    for stimulus in sample:
        frames = frame, replace(frame, units="percent")
        as_read, in_percent = saliency_at(stimulus, recorded[stimulus.id], *frames)
        if is_better := stimulus.id in ids and is_clear_gain(in_percent - as_read):
            better.append(stimulus.id)
        means.append((in_percent if is_better else as_read).mean())
    # One image can agree by chance. It counts only if the observers follow saliency on most.
    return better if np.quantile(means, 0.25) > 0.5 else []


def _within_100(points: Fixations) -> bool:
    farther = np.maximum(points.x, points.y)
    return len(points) >= 12 and bool(np.mean(farther <= 100) >= 0.95)


def _are_raw_gaze(on_images: Mapping[str, Fixations], sample: Sequence[Stimulus]) -> bool:
    """From one fixation to the next the eye moves by degrees, and between samples by minutes."""
    small = []
    for stimulus, points in ((stimulus, on_images[stimulus.id]) for stimulus in sample):
        if points.trial is not None and points.index is not None:
            points = points[np.concatenate(points.trials())]
        step = np.hypot(np.diff(points.x), np.diff(points.y)) / np.hypot(*stimulus.shape)
        # Fixations do not follow each other 15 times a second, so then less is needed.
        quick = points.onset is not None and len(points) > 30
        quick = quick and 0 < np.median(np.diff(np.asarray(points.onset))) < 70
        if quick or (points.duration is None and len(points) > 100):
            small.append(step[~np.isnan(step)] < (0.025 if quick else 0.008))
    return len(small) > len(sample) / 2 and bool(np.concatenate([[0], *small]).mean() > 0.5)


def _other_frame(
    table: Table, frame: Frame, sample: Sequence[Stimulus], recorded: Mapping[str, Fixations]
) -> str:
    rivals = rival_frames(sample, recorded, frame, table.stated, relative=table.relative)
    if not rivals:
        return ""

    def check() -> str:
        found = better_frame(sample, recorded, frame, rivals, settings.available_cores())
        return _question(*found, table, sample) if found else ""

    content = hashlib.sha256()
    for points in (recorded[stimulus.id] for stimulus in sample):
        content.update(b"%d" % len(points) + points.x.tobytes() + points.y.tobytes())
    images, stated = [stimulus.content_hash for stimulus in sample], table.stated.model_dump()
    key = ("frame", images, content.hexdigest(), repr(frame), stated, table.header.cells)
    return Cache.default().remember(key, check)


def _question(given: Agreement, better: Agreement, table: Table, sample: Sequence[Stimulus]) -> str:
    old, stated = given.frame, table.stated
    if table.relative:
        as_read = ['units = "pixels"']
    else:
        settled = stated.placement or stated.image_box
        as_read = [] if settled else ['placement = "centered"']
        as_read += [] if stated.y_axis else [f'y_axis = "{old.y_axis}"']
    return (
        f"Are the coordinates in the frame that they were read in ({str(old).lower()})? Another "
        f"frame fits clearly better: it puts {better.off:.0%} of the fixations off their image, "
        f"not {given.off:.0%}, and they agree with the pictures by {better.evidence:z.1f} standard "
        f"deviations, not {given.evidence:z.1f}. A task in which observers avoid what is salient "
        "can cause that too, so look at the fixations with bench inspect.\n"
        "If they lie correctly, these lines at the top of dataset.toml keep them as they are:\n  "
        + "\n  ".join(as_read)
        + "\nOnly if they do not, find out how they were recorded. The better frame has "
        + add_lines(*_lines_for(better.frame, old, table, sample))
        + "\nIts sizes are estimates: put in the real ones."
    )


def _lines_for(new: Frame, old: Frame, table: Table, sample: Sequence[Stimulus]) -> list[str]:
    lines = []
    if new.screen != old.screen and new.screen:
        lines += ["screen = [{:g}, {:g}]".format(*new.screen), f'placement = "{new.placement}"']
    changed = (
        key for key in ("units", "y_axis", "origin") if getattr(new, key) != getattr(old, key)
    )
    lines += [f'{key} = "{getattr(new, key)}"' for key in changed]
    if new.part:
        sizes = {stimulus.shape[::-1] for stimulus in sample}
        sizes = sizes if new.units == "pixels" else {(FULL_RANGE[new.units],) * 2}
        left, top, width, height = np.tile(min(sizes), 2) * np.array(new.part)
        top = min(sizes)[1] - top if new.y_axis == "up" else top
        if len(sizes) == 1:
            lines.append(f"image_box = [{left:.4g}, {top:.4g}, {width:.4g}, {height:.4g}]")
        else:
            lines.append(
                "# No line can say this for images of several sizes: the coordinates are {:.2g} "
                "times too wide and {:.2g} times too high.".format(*new.part[2:])
            )
    if new.swapped:
        lines += ["[columns]", *(f'{a} = "{table.header.title(b)}"' for a, b in ("xy", "yx"))]
    return lines


def _other_screens(
    table: Table, sample: Sequence[Stimulus], on_images: Mapping[str, Fixations]
) -> str | None:
    found, judged = misplaced_observers(sample, on_images)
    names = [name for name in found if name not in map(str, table.stated.keep)]
    if len(names) <= _FEW_OBSERVERS * judged:
        if names:
            table.notes.append(
                f"The fixations of observer {abridged(names)} agree with the others' only after "
                "they are shifted or scaled. Look at bench inspect, and put the name under exclude "
                "or under keep in dataset.toml."
            )
        return None
    return (
        f"Were {abridged(names)} recorded on another screen, or badly calibrated? Their fixations "
        "agree with the other observers' only after they are shifted or scaled. Look at them with "
        "bench inspect.\nIf they lie correctly, this line at the top of dataset.toml keeps them:\n"
        f"  keep = {toml_list([*table.stated.keep, *names])}\n"
        "Otherwise convert their coordinates, or leave them out "
        + add_lines(f"exclude = {toml_list([*table.stated.exclude, *names])}")
    )
