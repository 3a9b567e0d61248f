"""The fingerprints in fitted models of format version 1.

They recognise resized, recompressed and mirrored copies. Each is a random projection of a 32 x 32
thumbnail, so the distance between two is about the root mean square difference of the thumbnails.
"""

import base64
from collections.abc import Sequence
from functools import cache

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.imaging.planes import mix
from saliency_bench.imaging.resize import resize, resize_rgb

OLD_FINGERPRINT_PATTERN = r"^[A-Za-z0-9+/]{523}=$"
"""Half-precision numbers in Base64: the projections, contrast, detail, height and width."""
_LUMA_SIDE, _CHROMA_SIDE, _CHROMA_WEIGHT, _PROJECTIONS = 32, 8, 0.3, 192
_YCBCR = np.array([[0.299, 0.587, 0.114], [-0.169, -0.331, 0.5], [0.5, -0.419, -0.081]])


class OldFingerprints:
    """The old fingerprints of many images, ready to be searched."""

    def __init__(self, fingerprints: Sequence[str]) -> None:
        self._projections, self._tight, self._loose, self._sizes = _decode(fingerprints)
        self._squares = np.square(self._projections).sum(axis=1)

    def copies_of(self, fingerprint: str) -> list[int]:
        """The positions of the images that show the same picture as this fingerprint."""
        both, tight, loose, sizes = _decode([fingerprint])
        squares = self._squares - 2 * both @ self._projections.T + np.square(both).sum(1)[:, None]
        loose, tight = np.maximum(self._loose, loose[0]), np.minimum(self._tight, tight[0])
        allowed = np.where((self._sizes != sizes[0]).any(axis=1), loose, tight)
        return list(map(int, np.flatnonzero(squares.min(axis=0) <= allowed**2)))


def old_fingerprint(pixels: Array) -> str:
    """The fingerprint of the image, followed by that of its mirror image."""
    luma, *colours = mix(_YCBCR, 255 * resize_rgb(pixels, (_LUMA_SIDE,) * 2, "bilinear") - 128)
    chroma = resize(np.stack(colours), (_CHROMA_SIDE,) * 2, "bilinear") * _CHROMA_WEIGHT
    steps = np.diff(pixels[::4, :, 1].astype(np.float32), append=pixels[::4, -1:, 1])
    facts = [luma.std(), np.sqrt(np.square(steps).mean()), *np.minimum(pixels.shape[:2], 60_000)]
    thumbnails = (
        np.r_[luma[:, ::way].ravel() / _LUMA_SIDE, chroma[..., ::way].ravel() / _CHROMA_SIDE]
        for way in (1, -1)
    )
    values = np.array([np.r_[_directions() @ one, facts] for one in thumbnails], "<f2")
    return base64.b64encode(values.tobytes()).decode()


def _decode(fingerprints: Sequence[str]) -> tuple[Array, Array, Array, Array]:
    """The projections, the distances allowed at the same and at another size, and the sizes."""
    content = b"".join(map(base64.b64decode, fingerprints))
    values = np.frombuffer(content, "<f2").reshape(-1, _PROJECTIONS + 4).astype(np.float64)
    contrast, detail = values[:, -4], values[:, -3]
    # Shrinking without a filter turns fine detail into noise. At one size that cannot have
    # happened, and the tighter bound keeps a study's look-alike displays apart.
    loose = 0.55 + 0.14 * (contrast + np.minimum(detail, contrast))
    return values[:, :_PROJECTIONS].copy(), 0.6 + 0.06 * contrast, loose, values[:, -2:]


@cache
def _directions() -> Array:
    length = _LUMA_SIDE**2 + 2 * _CHROMA_SIDE**2
    signs = np.random.RandomState(0).choice([-1.0, 1.0], (length, _PROJECTIONS))
    return np.ascontiguousarray(signs.T / _PROJECTIONS**0.5)
