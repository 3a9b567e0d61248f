"""Small, smooth thumbnails, and whether two of them show the same picture."""

from typing import NamedTuple

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.imaging.planes import mix

SIDE = 16
GREY_WEIGHTS = np.array([[0.299, 0.587, 0.114], [0.2126, 0.7152, 0.0722], [1 / 3, 1 / 3, 1 / 3]])
"""The three common ways to turn red, green and blue into grey."""
WHOLE = np.array([[0.0, 1.0], [0.0, 1.0]])
"""A box is [[top, bottom], [left, right]], in fractions of the image around it."""

_CELLS = (np.arange(SIDE) + 0.5) / SIDE
_ENDS = np.array([1 - _CELLS, _CELLS])
_FADED_COLOURS = 0.3 * np.eye(3) + 0.7 * GREY_WEIGHTS[0]
"""JPEG keeps colour less exactly than brightness, so differences of colour count less."""


def _cosines(positions: Array) -> Array:
    return np.asarray(np.cos(np.pi * np.outer(positions, np.arange(SIDE))))


DCT = np.linalg.inv(_cosines(_CELLS))
_DERIVATIVE = (_cosines(_CELLS + 1e-4) - _cosines(_CELLS)) @ DCT / 1e-4


def shrink(planes: Array) -> Array:
    """Keep only the lowest frequencies, so that the result can be shifted by part of a cell."""
    taper = np.r_[1, 2 * np.cos(np.pi / 2 * (np.arange(1, SIDE) / SIDE) ** 2)]
    down, across = (
        taper * _cosines(_CELLS) @ _cosines((np.arange(n) + 0.5) / n).T / n
        for n in planes.shape[1:]
    )
    return np.asarray(down @ planes @ across.T)


def same_picture(first: Array, second: Array, noise: float, tone_limit: float) -> bool:
    """Whether two thumbnails differ only by a small crop, a tone curve, loss of colour and noise.

    `noise` scales the tolerances, and is about 1 for large images that were only recompressed.
    `tone_limit` is the most that the tone curve may change, in grey levels.
    """
    if max(np.ptp(one, axis=(1, 2)).max() for one in (first, second)) < 1:
        return bool(np.abs(first - second).max() < 5)  # A tone curve fits any two plain images.
    pairs = [[first, second]]
    if min(np.ptp(one, axis=0).max() for one in (first, second)) < 1:
        pairs = [[mix(grey[None], first), mix(grey[None], second)] for grey in GREY_WEIGHTS]
    # Brightening clips the highlights, so only the darker image can predict the other.
    fits = (_fit(*sorted(pair, key=np.mean)) for pair in pairs)
    return any(fit.tone_change < tone_limit and _is_close(fit, noise) for fit in fits)


class _Fit(NamedTuple):
    """How well one thumbnail predicts another. Differences are in grey levels."""

    residual: Array
    target: Array
    contrast: float
    crop_change: float
    tone_change: float
    gain: float
    slide: float
    """The share of the image that each has beyond the other. It is 0 if only one was cropped."""


def _is_close(fit: _Fit, noise: float) -> bool:
    # A fit is less exact where it had more to explain. Look-alike displays give it nothing to
    # explain, so one changed item is enough to keep them apart.
    contrast, crop, tone = fit.contrast, fit.crop_change, min(fit.tone_change, fit.contrast)
    anywhere = noise * (1.2 + 0.05 * contrast) + min(1.5 * crop, 0.55 * contrast) + 1.2 * tone
    on_average = 0.4 * noise + 0.05 * contrast + 0.1 * crop + 0.35 * tone
    return bool(
        1 / 4 < fit.gain < 4
        and fit.slide < 0.04
        and np.abs(fit.residual).max() < anywhere
        and _rms(fit.residual) < min(on_average, 0.27 * contrast + 0.07 * noise)
        # A crop and a tone curve can turn one horizon into another, but not what stands on it.
        and _rms(_detail(fit.residual)) < 0.3 * noise + 0.45 * _rms(_detail(fit.target))
        # They can also move one smooth shape onto another, but not the texture around it.
        and _texture(fit.residual) < 0.15 * noise + 0.6 * _texture(fit.target)
    )


def _fit(source: Array, target: Array) -> _Fit:
    """Fit the four edges of a crop and a cubic tone curve, by Gauss-Newton steps."""
    colours = _FADED_COLOURS if len(source) == 3 else np.eye(1)
    by_edge = [_DERIVATIVE @ target * end[:, None] for end in _ENDS]
    by_edge += [target @ _DERIVATIVE.T * end for end in _ENDS]
    box, ridge = WHOLE, np.diag([1, 1, 1, 1, 0, 1e-4, 3e-3, 3e-3])
    for _ in range(5):
        rows, columns = positions = box @ _ENDS
        aligned = _cosines(rows) @ DCT @ source @ (_cosines(columns) @ DCT).T
        # The cells beside a cropped edge count less: they also hold what the other image has lost.
        to_edge = 0.5 - np.maximum(np.abs(positions - 0.5), np.abs(_CELLS - 0.5))
        doubt = np.abs(positions - _CELLS) * SIDE * np.maximum(1.25 - SIDE * to_edge, 0)
        weights = np.outer(*1 / (1 + 10 * doubt))
        level = (aligned - aligned.mean()) / 128
        terms = [*by_edge, np.ones_like(level), level, level**2, level**2 * level, target - aligned]
        weighted = (colours @ (terms * weights).reshape(9, len(source), -1)).reshape(9, -1)
        design, difference = weighted[:8], weighted[8]
        step = np.linalg.solve(design @ design.T + ridge, design @ difference)
        box = np.clip(box + step[:4].reshape(2, 2), WHOLE - 0.15, WHOLE + 0.15)

    def spread(planes: Array) -> float:
        return _rms(mix(colours, planes - planes.mean(axis=(1, 2), keepdims=True)) * weights)

    return _Fit(
        residual=(difference - step @ design).reshape(target.shape),
        target=mix(colours, target),
        contrast=spread(target),
        crop_change=spread(aligned - source),
        tone_change=_rms(step[4:] @ design[4:]),
        gain=1 + step[5] / 128,
        slide=min(((box - WHOLE) * inwards).max() for inwards in ([1, -1], [-1, 1])),
    )


def _detail(planes: Array, order: int = 1) -> Array:
    """The variation away from the edges that no horizontal or vertical stripes account for."""
    return np.diff(np.diff(planes[:, 2:-2, 2:-2], order), order, axis=1)


def _texture(planes: Array) -> float:
    return float(np.median(np.abs(_detail(planes, 2))))


def _rms(values: Array) -> float:
    return float(np.sqrt(np.square(values).mean()))
