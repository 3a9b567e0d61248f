"""FES: a pixel is salient if few samples on a ring around it share its colour."""

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.imaging.blur import blur
from saliency_bench.imaging.planes import lab_with_gamma, rgb_planes, unit
from saliency_bench.imaging.resize import resize

_HEIGHT, _WIDTH = 128, 171
_RADII = (13, 25, 38)
_SURROUND_SIGMA = 10


def saliency(pixels: Array, prior: str) -> Array:
    colour = resize(lab_with_gamma(rgb_planes(pixels)), (_HEIGHT, _WIDTH))
    margin = max(_RADII)
    padded = np.pad(colour, [(0, 0), (margin, margin), (margin, margin)], "edge")
    odds_against = 1 / _centre_prior() - 1 if prior == "center" else 1.0
    angles = np.arange(8) * np.pi / 4
    total = np.zeros((_HEIGHT, _WIDTH))
    for radius in _RADII:
        similarity = np.zeros((_HEIGHT, _WIDTH))
        for x, y in margin + np.rint(radius * np.c_[np.cos(angles), np.sin(angles)]).astype(int):
            distance = ((colour - padded[:, y : y + _HEIGHT, x : x + _WIDTH]) ** 2).sum(axis=0)
            similarity += np.exp(distance / (-2 * _SURROUND_SIGMA**2))
        posterior = 1 / (1 + odds_against * similarity / (8 * _SURROUND_SIGMA))
        total += blur(posterior, 5.2, "zero", 26) ** 30
    return unit(total).astype(np.float32)


def _centre_prior() -> Array:
    """A Gaussian fitted to the authors' learned prior."""
    v, u = (np.arange(_HEIGHT)[:, None] + 0.5) / _HEIGHT, (np.arange(_WIDTH) + 0.5) / _WIDTH
    return 0.069 + 0.234 * np.exp(-0.5 * (((u - 0.492) / 0.238) ** 2 + ((v - 0.479) / 0.214) ** 2))
