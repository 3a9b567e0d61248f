"""Recognising an image again after it was renamed, converted, resized or recompressed.

A fingerprint is a random projection of a 32 x 32 thumbnail, so the distance between two is about
the root mean square difference of their thumbnails, in grey levels.
"""

import base64
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple, Self

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.imaging.picture import Picture
from saliency_bench.imaging.planes import mix
from saliency_bench.imaging.resize import resize, resize_rgb

_LUMA_SIDE, _CHROMA_SIDE, _PROJECTIONS = 32, 8, 192
_YCBCR = np.array([[0.299, 0.587, 0.114], [-0.169, -0.331, 0.5], [0.5, -0.419, -0.081]])
_CHROMA_WEIGHT = 0.3
"""JPEG is careless with colour."""

FINGERPRINT_PATTERN = r"^[A-Za-z0-9+/]{523}=$"


class ImageIdentity(NamedTuple):
    file_hash: str
    pixel_hash: str
    fingerprint: str
    """Half-precision numbers in Base64: the projections, contrast, detail, height and width."""

    @classmethod
    def of(cls, picture: Picture) -> Self:
        return cls(picture.content_hash, picture.pixel_hash, _fingerprint(picture.pixels))


class Fingerprints:
    """Those of many images, to be searched."""

    def __init__(self, fingerprints: Sequence[str]) -> None:
        self._projections, self._tight, self._loose, self._sizes = _decoded(fingerprints)
        self._squares = np.square(self._projections).sum(axis=1)

    def copies_of(self, fingerprint: str) -> Array:
        """The positions of those that show the same picture."""
        (projections,), tight, loose, size = _decoded([fingerprint])
        squares = self._squares - 2 * (self._projections @ projections) + projections @ projections
        resized = (self._sizes != size).any(axis=1)
        allowed = np.where(resized, np.maximum(self._loose, loose), np.minimum(self._tight, tight))
        return np.flatnonzero(squares <= allowed**2)


def group_copies(fingerprints: Sequence[str], altered: Sequence[str] = ()) -> list[int]:
    """A number for each image, which its copies share, and those of its `altered` form."""
    from scipy.cluster.hierarchy import DisjointSet

    known, groups = Fingerprints(fingerprints), DisjointSet(range(len(fingerprints)))
    for position, fingerprint in (*enumerate(fingerprints), *enumerate(altered)):
        for copy in known.copies_of(fingerprint).tolist():
            groups.merge(position, copy)
    return [groups[position] for position in range(len(fingerprints))]


def _decoded(fingerprints: Sequence[str]) -> tuple[Array, Array, Array, Array]:
    """The projections, how far a copy of the same and of another size may lie, and the size."""
    content = b"".join(map(base64.b64decode, fingerprints))
    values = np.frombuffer(content, "<f2").reshape(-1, _PROJECTIONS + 4).astype(np.float64)
    contrast, detail = values[:, -4], values[:, -3]
    # Shrinking without a filter turns fine detail into noise. At one size that cannot have
    # happened, and the tighter bound keeps a study's look-alike displays apart.
    loose = 0.55 + 0.14 * (contrast + np.minimum(detail, contrast))
    return values[:, :_PROJECTIONS].copy(), 0.6 + 0.06 * contrast, loose, values[:, -2:]


def _fingerprint(pixels: Array) -> str:
    sides = _LUMA_SIDE, _LUMA_SIDE
    luma, *colours = mix(_YCBCR, 255 * resize_rgb(pixels, sides, "bilinear") - 128)
    chroma = resize(np.stack(colours), (_CHROMA_SIDE, _CHROMA_SIDE), "bilinear")
    thumbnail = np.r_[luma.ravel() / _LUMA_SIDE, chroma.ravel() * (_CHROMA_WEIGHT / _CHROMA_SIDE)]
    steps = np.diff(pixels[::4, :, 1].astype(np.float32), append=pixels[::4, -1:, 1])
    facts = [luma.std(), np.sqrt(np.square(steps).mean()), *np.minimum(pixels.shape[:2], 60_000)]
    return base64.b64encode(
        np.r_[_directions() @ thumbnail, facts].astype("<f2").tobytes()
    ).decode()


@cache
def _directions() -> Array:
    length = _LUMA_SIDE**2 + 2 * _CHROMA_SIDE**2
    signs = np.random.RandomState(0).choice([-1.0, 1.0], (length, _PROJECTIONS))
    return np.ascontiguousarray(signs.T / _PROJECTIONS**0.5)
