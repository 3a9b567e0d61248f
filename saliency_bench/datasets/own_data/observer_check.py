"""Were some observers recorded in another frame than the rest?

Such an observer's fixations agree with the others' on each image only after they are shifted or
scaled. An observer who merely prefers one side agrees no better after that.
"""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.core.fixations import Fixations
from saliency_bench.imaging.picture import Stimulus

_GRID, _BLUR, _FOLDS = 48, 1.5, 8
_FEWEST_FIXATIONS, _MOST_FIXATIONS, _MOST_SEARCHED = 20, 500, 40
_SCALES, _SHIFTS = (0.5, 0.62, 0.75, 0.87, 1, 1.15, 1.33, 1.6, 2), (-0.08, -0.04, 0, 0.04, 0.08)
_STAY = np.array([[(1, 1), (0, 0)]])
_LEAST_MOVE = 0.06
"""In shares of the image. Smaller errors are those of any calibration."""
_CLEAR, _CLEAR_FOR_A_KNOWN_MOVE = 4.8, 2.8
"""In standard deviations of chance. The first is high, since the best of many moves meets it."""


@dataclass
class _Observer:
    name: str
    positions: Array
    """Rows of (x, y), as shares of their image."""
    images: Array
    maps: Array
    """Where other observers looked on each image, less where they looked on any image."""

    def agreement(self, moves: Array) -> Array:
        """For each move, a (scale, shift) in x and y, each fixation's value in the maps."""
        moved = self.positions * moves[:, None, 0] + moves[:, None, 1]
        x, y = np.moveaxis((moved.clip(0, 0.999) * _GRID).astype(np.intp), -1, 0)
        return np.asarray(self.maps[self.images, y, x] * ((moved >= 0) & (moved < 1)).all(axis=-1))

    def needed_move(self, moves: Array, clear: float) -> Array | None:
        """The best of the moves, if it is large and improves the agreement that clearly."""
        from scipy.special import ndtr, stdtrit

        moves = np.concatenate([_STAY, moves])
        values = self.agreement(moves)
        best = values.mean(axis=1).argmax()
        steps = (self.positions * (moves[best, 0] - 1) + moves[best, 1]).clip(-1, 1)
        gains = values[best] - values[0]
        is_large = np.sqrt((steps**2).sum(axis=1).mean()) >= _LEAST_MOVE
        needed = stdtrit(len(gains) - 1, ndtr(clear))  # Student's t, for few fixations.
        is_clear = gains.mean() > needed * gains.std(ddof=1) / np.sqrt(len(gains))
        matters = values[0].mean() < 0.75 * values[best].mean()
        return moves[best] if is_large and is_clear and matters else None


def misplaced_observers(
    stimuli: Sequence[Stimulus], fixations: Mapping[str, Fixations]
) -> tuple[list[str], int]:
    """Return their names, and how many observers could be judged."""
    observers = _observers(stimuli, fixations)
    if len(observers) < 3:
        return [], 0
    own = np.array([_middle_and_spread(observer.positions) for observer in observers])
    usual = np.median(own, axis=0)
    farthest = np.argsort(-np.abs(own - usual).sum(axis=(1, 2)))[:_MOST_SEARCHED]
    searched = {n: observers[n].needed_move(_moves(own[n], usual), _CLEAR) for n in farthest}
    found = {number: move for number, move in searched.items() if move is not None}
    rest = [observer for number, observer in enumerate(observers) if number not in found]
    if not (found and rest and _agree_with_each_other(rest)):
        return [], len(observers)
    # Others may have shared that screen, and for them there is no need to search.
    known = np.array(list(found.values()))
    names = [
        observer.name
        for number, observer in enumerate(observers)
        if number in found or observer.needed_move(known, _CLEAR_FOR_A_KNOWN_MOVE) is not None
    ]
    return names, len(observers)


def _agree_with_each_other(observers: Sequence[_Observer]) -> bool:
    """If they do not, there is nothing that another observer could lie apart from."""
    values = np.concatenate([observer.agreement(_STAY)[0] for observer in observers])
    return bool(values.mean() > 4 * values.std() / np.sqrt(len(values)))


def _observers(stimuli: Sequence[Stimulus], fixations: Mapping[str, Fixations]) -> list[_Observer]:
    """Those with enough fixations to be judged."""
    sets = [fixations[stimulus.id] for stimulus in stimuli]
    if len(sets) < 3 or any(points.subject is None for points in sets):
        return []
    shares = [np.c_[p.x, p.y] / s.shape[::-1] for p, s in zip(sets, stimuli, strict=True)]
    positions = np.concatenate(shares)
    known = np.isfinite(positions).all(axis=1)
    positions, images = positions[known], np.repeat(range(len(sets)), [*map(len, sets)])[known]
    codes: dict[object, int] = {}
    who = np.concatenate(
        [[codes.setdefault(n, len(codes)) for n in np.asarray(p.subject).tolist()] for p in sets]
    )[known]
    each = np.split(np.argsort(who, kind="stable"), np.bincount(who).cumsum())
    maps = [
        _maps(positions, images, who % _FOLDS != fold) for fold in range(min(_FOLDS, len(codes)))
    ]
    return [
        _Observer(str(name), positions[some], images[some], maps[code % _FOLDS])
        for (name, code), rows in zip(codes.items(), each, strict=False)
        if len(some := rows[:: 1 + len(rows) // _MOST_FIXATIONS]) >= _FEWEST_FIXATIONS
    ]


def _maps(positions: Array, images: Array, which: Array) -> Array:
    import cv2

    which = which & ((positions >= 0) & (positions < 1)).all(axis=1)
    x, y = (positions[which] * _GRID).astype(np.intp).T
    shape = images.max(initial=0) + 1, _GRID, _GRID
    counts = np.bincount(np.ravel_multi_index((images[which], y, x), shape), None, np.prod(shape))
    planes = counts.reshape(shape).astype(np.float32)
    maps = np.sqrt([cv2.GaussianBlur(plane, (0, 0), _BLUR) for plane in planes])
    maps /= np.maximum(maps.std(axis=(1, 2), keepdims=True), 1e-9)
    return np.asarray(maps - maps.mean(axis=0))


def _middle_and_spread(positions: Array) -> Array:
    inner = np.clip(positions, *np.quantile(positions, [0.05, 0.95], axis=0))
    return np.array([inner.mean(axis=0), np.maximum(inner.std(axis=0), 1e-6)])


def _moves(own: Array, usual: Array) -> Array:
    """Moves that bring an observer's middle near the typical observer's, at several scales."""
    scales = [*(np.array([scale, scale]) for scale in _SCALES), usual[1] / own[1]]
    shifts = list(itertools.product(_SHIFTS, repeat=2))
    return np.array([(s, usual[0] - s * own[0] + shift) for s in scales for shift in shifts])
