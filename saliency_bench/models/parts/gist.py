"""The GIST scene descriptor (Oliva and Torralba 2001), with the settings of LMgist."""

from functools import cache

import numpy as np
from scipy import fft

from saliency_bench.core.arrays import Array
from saliency_bench.imaging.planes import unit
from saliency_bench.imaging.resize import resize, scaled_shape

_SIDE = 256
_MARGIN = 32


def gist(pixels: Array) -> Array:
    """512 values: 4 scales x 8 orientations x 4 block columns x 4 block rows."""
    padded = np.pad(_prefiltered(_central_square(pixels)), _MARGIN, "symmetric")
    spectrum = fft.fft2(padded.astype(np.float32))
    inner = slice(_MARGIN, -_MARGIN)
    blocks = []
    for gain in _filter_bank():
        rows = fft.ifft(spectrum * gain, axis=0, overwrite_x=True)[inner]
        energy = np.abs(fft.ifft(rows, axis=1, overwrite_x=True)[:, inner])
        blocks.append(energy.reshape(4, _SIDE // 4, 4, _SIDE // 4).mean(axis=(1, 3)).T)
    return np.ravel(blocks)


def _central_square(pixels: Array) -> Array:
    shape = pixels.shape[0], pixels.shape[1]
    scaled = scaled_shape(shape, _SIDE / min(shape))
    top, left = ((side - _SIDE) // 2 for side in scaled)
    # The sum serves as well as the mean, because the image is rescaled later.
    grey = pixels[..., 0].astype(np.uint16) + pixels[..., 1] + pixels[..., 2]
    return resize(grey, scaled, "bilinear")[top : top + _SIDE, left : left + _SIDE]


def _prefiltered(grey: Array) -> Array:
    """Whiten the image, and normalise its local contrast."""
    log_image = np.pad(np.log1p(255 * unit(grey)), 5, "symmetric")
    side = len(log_image)
    cycles = np.hypot(fft.fftfreq(side, 1 / side)[:, None], fft.rfftfreq(side, 1 / side))

    def low_pass(plane: Array) -> Array:
        return np.asarray(fft.irfft2(fft.rfft2(plane) * np.exp2(-((cycles / 4) ** 2))))

    detail = log_image - low_pass(log_image)
    evened: Array = detail / (0.2 + np.sqrt(np.abs(low_pass(detail**2))))
    return evened[5:-5, 5:-5]


@cache
def _filter_bank() -> list[Array]:
    frequencies = fft.fftfreq(_SIDE + 2 * _MARGIN)
    radius = np.hypot(frequencies[:, None], frequencies)
    angle = np.arctan2(frequencies[:, None], frequencies)
    bank = []
    for scale in range(4):
        for orientation in range(8):
            turn = (angle + orientation * np.pi / 8 + np.pi) % (2 * np.pi) - np.pi
            exponent = -3.5 * (radius * 1.85**scale / 0.3 - 1) ** 2 - 2 * np.pi * turn**2
            # Gains this small change nothing, and as denormal numbers they are slow.
            bank.append(np.where(exponent > -40, np.exp(exponent), 0).astype(np.float32))
    return bank
