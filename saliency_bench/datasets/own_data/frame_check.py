"""Does another frame fit the fixations clearly better than the one that they were read in?

Geometry counts the fixations that a frame puts off their images. The pictures count how much more
salient the fixated places are than the same places in the other images, which no general bias of
observers, to the centre or to a corner, can explain.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.core.fixations import Fixations
from saliency_bench.datasets.own_data.frame import Frame
from saliency_bench.execution.executor import Executor
from saliency_bench.imaging.picture import Picture, Stimulus
from saliency_bench.imaging.resize import resize

MOST_IMAGES = 60
_MOST_POINTS, _GRID = 400, 48
_CLEAR, _CLEARLY_MORE = 3.0, 2.5
"""In standard deviations of chance."""


@dataclass(frozen=True)
class Agreement:
    """How well the fixations agree with their images in one frame."""

    frame: Frame
    off: float
    """The share of fixations off their image."""
    evidence: float
    """Of the pictures, in standard deviations of chance."""
    centre: Array
    reach: Array
    """The mean of the fixations and where nearly all end, as shares of the image."""


def better_frame(
    stimuli: Sequence[Stimulus],
    recorded: Mapping[str, Fixations],
    frame: Frame,
    rivals: Sequence[Frame],
    jobs: int,
) -> tuple[Agreement, Agreement] | None:
    """Return the agreement in that frame and in the best rival, if one is clearly better."""
    judge = _Judge(stimuli, recorded, jobs)
    given = judge.agreement(frame)
    better = [one for one in map(judge.agreement, rivals) if _is_clearly_better(one, given, judge)]
    if not better:
        return None
    # Of those that fit about as well as the best, the first is the most usual.
    least_off = min(one.off for one in better)
    better = [one for one in better if one.off <= least_off + 0.05]
    best = max(one.evidence for one in better)
    if best < _CLEAR:
        return given, min(better, key=lambda one: round(float(np.abs(one.centre - 0.5).max()), 1))
    return given, next(one for one in better if one.evidence >= 0.9 * best)


def saliency_at(stimulus: Stimulus, points: Fixations, *frames: Frame) -> list[Array]:
    """For each frame, the z-score of the image's saliency at each fixation."""
    plane, values = _saliency(stimulus), []
    for frame in frames:
        pixels = np.column_stack(frame.to_image(points.x, points.y, stimulus.shape))
        x, y = ((pixels / stimulus.shape[::-1]).clip(0, 0.999) * _GRID).astype(np.intp).T
        values.append(plane[y, x])
    return values


def is_clear_gain(gains: Array) -> bool:
    return bool(gains.mean() > max(0.5, _CLEARLY_MORE * gains.std() / np.sqrt(len(gains))))


def _is_clearly_better(rival: Agreement, given: Agreement, judge: "_Judge") -> bool:
    gain, count = rival.evidence - given.evidence, judge.count
    # Among hundreds of screens one may be lucky, the more so on few images.
    needed = _CLEAR + 5 / judge.images + (rival.frame != replace(given.frame, y_axis="up"))
    if rival.evidence > needed and gain > _CLEARLY_MORE and given.evidence < 0.7 * rival.evidence:
        return rival.off <= given.off + 0.02
    if (given.evidence > _CLEAR and gain < 0) or np.abs(rival.centre - 0.5).max() > 0.15:
        return False
    spills = given.off > 0.15 and given.off * count >= 20 and rival.off < given.off / 5
    huddles = count >= 200 and given.reach.max() < 0.55 and rival.reach.min() > 0.7
    return bool(spills or (huddles and rival.off < 0.03 and given.evidence < 2))


class _Judge:
    def __init__(
        self, stimuli: Sequence[Stimulus], recorded: Mapping[str, Fixations], jobs: int
    ) -> None:
        self._shapes = [stimulus.shape for stimulus in stimuli]
        known = [recorded[stimulus.id] for stimulus in stimuli]
        self._points = [p[np.arange(0, len(p), 1 + len(p) // _MOST_POINTS)] for p in known]
        self.count, self.images = sum(map(len, self._points)), len(stimuli)
        maps = np.stack(list(Executor(jobs).map(_saliency, stimuli, "Checking the coordinates")))
        others = (maps.sum(axis=0) - maps) / max(1, len(maps) - 1)
        # One image alone cannot tell its content from a bias.
        self._maps = maps - others if len(maps) > 1 else 0 * maps
        self._power = np.abs(np.fft.fft2(self._maps)) ** 2

    def agreement(self, frame: Frame) -> Agreement:
        counts, places = np.zeros(self._maps.shape), []
        for plane, points, shape in zip(counts, self._points, self._shapes, strict=True):
            place = np.column_stack(frame.to_image(points.x, points.y, shape)) / shape[::-1]
            cells = (place[((place >= 0) & (place < 1)).all(axis=1)] * _GRID).astype(np.intp)
            plane.flat = np.bincount(cells[:, 1] * _GRID + cells[:, 0], minlength=_GRID**2)
            places.append(place)
        everywhere, off = np.concatenate(places), 1 - counts.sum() / self.count
        if off > 0.9:
            return Agreement(frame, off, 0.0, everywhere.mean(axis=0), np.ones(2))
        # Chance is the same fixations, shifted around the image in every possible way.
        chance = (
            np.sqrt((self._power * np.abs(np.fft.fft2(counts)) ** 2).sum(axis=(1, 2))) / _GRID**2
        )
        scores = (counts * self._maps).sum(axis=(1, 2)) / np.maximum(chance, 1e-6)
        evidence = float(scores.sum() / np.sqrt(len(scores)))
        reach = np.quantile(everywhere, 0.99, axis=0)
        return Agreement(frame, off, evidence, np.median(everywhere, axis=0), reach)


def _saliency(stimulus: Stimulus) -> Array:
    from saliency_bench.imaging import boolean_maps

    plane = resize(
        boolean_maps.saliency(Picture(stimulus).pixels, step=16), (_GRID, _GRID), "bilinear"
    )
    return np.asarray((plane - plane.mean()) / max(float(plane.std()), 1e-6), np.float64)
