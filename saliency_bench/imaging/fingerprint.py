"""Recognising copies of an image: resized, cropped, padded, mirrored, grey or changed in tone.

A fingerprint holds a thumbnail of the whole image and, if the image has plain borders, up to two
thumbnails of what lies inside them. Two images are copies if any two of their thumbnails match.
"""

import base64
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from PIL import Image

from saliency_bench.core.arrays import Array
from saliency_bench.imaging.old_fingerprint import old_fingerprint
from saliency_bench.imaging.picture import Picture
from saliency_bench.imaging.planes import rgb_planes, unit
from saliency_bench.imaging.thumbnails import DCT, GREY_WEIGHTS, SIDE, WHOLE, same_picture, shrink

_THUMBNAIL = np.dtype(
    [
        ("levels", "u1", (3, SIDE, SIDE)),  # 0 stands for `lowest`, and 255 for `lowest + range`.
        ("lowest", "<f2"),
        ("range", "<f2"),
        ("mean_colour", "<f2", 3),  # Of the whole image.
        ("size", "<f2", 2),  # The height and width of what it shows, in pixels.
        ("box", "<f2", (2, 2)),  # Its place in the thumbnail before it.
        ("content", "<f2", (2, 2)),  # The place of the last thumbnail in it; zeros in the last.
    ]
)
FINGERPRINT_PATTERN = r"^([A-Za-z0-9+/]{1064}){1,3}$"
_WORKING_SIZE = 384
_LEAST_SIMILARITY, _MOST_FAILURES = 0.65, 20
"""Only thumbnails with similar outlines are compared in full, until so many have not matched."""


class ImageIdentity(NamedTuple):
    file_hash: str
    pixel_hash: str
    fingerprint: str
    old_fingerprint: str
    """To look the image up in fits of format version 1."""

    @classmethod
    def of(cls, picture: Picture) -> Self:
        fingerprints = _fingerprint(picture.pixels), old_fingerprint(picture.pixels)
        return cls(picture.content_hash, picture.pixel_hash, *fingerprints)


class Fingerprints:
    """The fingerprints of many images, ready to be searched."""

    def __init__(self, fingerprints: Sequence[str]) -> None:
        each = [_decode(fingerprint) for fingerprint in fingerprints]
        self._owners = [position for position, own in enumerate(each) for _ in own]
        self._thumbnails = _decode("".join(fingerprints))
        self._outlines = _outlines(self._thumbnails)

    def copies_of(self, fingerprint: str) -> list[int]:
        """The positions of the images that show the same picture as this fingerprint."""
        own = _with_mirror_images(_decode(fingerprint))
        # Not the signed value: another formula for grey can turn a dark item into a light one.
        similarity = np.abs(_outlines(own) @ self._outlines.mT).max(axis=0)
        pairs = np.argwhere(similarity > _LEAST_SIMILARITY)
        pairs = pairs[_comparable(own[pairs[:, 0]], self._thumbnails[pairs[:, 1]])]
        found, failures = set[int](), 0
        for mine, theirs in pairs[np.argsort(-similarity[*pairs.T], kind="stable")]:
            if self._owners[theirs] in found:
                continue
            if _match(own[mine], self._thumbnails[theirs]):
                found.add(self._owners[theirs])
            elif (failures := failures + 1) == _MOST_FAILURES:
                break
        return sorted(found)


def group_copies(fingerprints: Sequence[str]) -> list[int]:
    """A group number for each image. An image and its copies have the same number."""
    from scipy.cluster.hierarchy import DisjointSet

    known, groups = Fingerprints(fingerprints), DisjointSet(range(len(fingerprints)))
    for position, fingerprint in enumerate(fingerprints):
        for copy in known.copies_of(fingerprint):
            groups.merge(position, copy)
    return [groups[position] for position in range(len(fingerprints))]


def _fingerprint(pixels: Array) -> str:
    working = Image.fromarray(pixels).resize((_WORKING_SIZE,) * 2, Image.Resampling.BILINEAR)
    planes = rgb_planes(np.asarray(working), 255)
    unpadded, content = _inside_padding(planes), _content_box(planes)
    boxes = [WHOLE]
    for box in [content] if _same_place(unpadded, content) else [unpadded, content]:
        if _area(box) < 0.99 * _area(boxes[-1]):
            boxes.append(box)
    thumbnails, colour = [], planes.mean(axis=(1, 2))
    for outer, box in zip([WHOLE, *boxes], boxes, strict=False):
        small = shrink(_cut(planes, box))
        size = np.minimum(np.diff(box)[:, 0] * pixels.shape[:2], 60_000)
        places = _relative(box, outer), _relative(boxes[-1], box) * (box is not boxes[-1])
        levels = np.rint(255 * unit(small)), small.min(), np.ptp(small)
        thumbnails.append((*levels, colour, size, *places))
    return base64.b64encode(np.array(thumbnails, _THUMBNAIL).tobytes()).decode()


def _inside_padding(planes: Array) -> Array:
    """The box inside a border that has the colour of the first or of the last pixel."""
    boxes = []
    for corner in (planes[:, :1, :1], planes[:, -1:, -1:]):
        distance = np.abs(planes - corner).mean(axis=0)
        boxes.append([_span((distance.mean(a) > 4) | (distance.max(a) > 25)) for a in (1, 0)])
    box = min(np.array(boxes), key=_area)
    # The pixel next to the border is a mixture of both sides.
    box += (box % _WORKING_SIZE > 0) * (np.diff(box) > 2) * [1, -1]
    return np.asarray(box / _WORKING_SIZE)


def _content_box(planes: Array) -> Array:
    """The box that is left when the plain rows and columns at the edges are taken off."""
    box = WHOLE.copy()
    for axis in (0, 1) * 3:
        lines = np.moveaxis(_cut(planes, box), 1 + axis, 1)
        end = lines.shape[2] // 64  # The ends of a line may cross a border's blurred edge.
        variation = np.ptp(lines[..., end : -end or None], axis=2).mean(axis=0)
        varied = _span(variation > np.clip(variation.max() / 3, 2, 24))
        box[axis] = box[axis, 0] + varied / _WORKING_SIZE
    return box


def _cut(planes: Array, box: Array) -> Array:
    (top, bottom), (left, right) = np.rint(box * _WORKING_SIZE).astype(int)
    return planes[:, top:bottom, left:right]


def _relative(box: Array, outer: Array) -> Array:
    return np.asarray((box - outer[:, :1]) / np.diff(outer))


def _span(flags: Array) -> Array:
    """From the first true flag to just after the last; everything if none is true."""
    return np.array([flags.argmax(), len(flags) - flags[::-1].argmax()])


def _decode(fingerprint: str) -> Array:
    return np.frombuffer(base64.b64decode(fingerprint), _THUMBNAIL)


def _planes(thumbnails: Array) -> Array:
    lowest, span = (
        thumbnails[key].astype(float)[..., None, None, None] for key in ("lowest", "range")
    )
    return np.asarray(lowest + thumbnails["levels"] * (span / 255))


def _with_mirror_images(thumbnails: Array) -> Array:
    mirrored = thumbnails.copy()
    mirrored["levels"] = thumbnails["levels"][..., ::-1]
    for key in ("box", "content"):
        mirrored[key][:, 1] = 1 - thumbnails[key][:, 1, ::-1]
    return np.concatenate([thumbnails, mirrored])


def _outlines(thumbnails: Array) -> Array:
    """Unit vectors of the lowest frequencies, of brightness and of green against purple."""
    planes = np.tensordot([GREY_WEIGHTS[0], [0.5, -1, 0.5]], _planes(thumbnails), (1, 1))
    spectra = DCT[:8] @ planes @ DCT[:8].T * np.hypot(*np.indices((8, 8))) ** 0.75
    vectors = spectra.reshape(2, -1, 64).astype(np.float32)
    vectors[0, :, 0] = 0.1  # So that plain images are similar to each other.
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=2, keepdims=True) + 0.01))


def _comparable(first: Array, second: Array) -> Array:
    """False for the pairs of thumbnails whose likeness would not make their images copies."""
    contents = first["content"], second["content"]
    # Margins make all pages of text look alike, so the thumbnails of the content must decide.
    bordered = (_area(contents[0]) > 0) & (_area(contents[1]) > 0)
    sharp = np.minimum(first["size"], second["size"]).max(axis=1) > 300  # Or JPEG hides the edge.
    only_margins = bordered & ((sharp & _same_place(*contents)) | _both_small(*contents))
    # One small item, shown at two places of the same screen, makes two different stimuli.
    aspects = [np.divide(*(one["size"] / np.diff(one["box"])[..., 0]).T) for one in (first, second)]
    moved_item = (
        np.isclose(aspects[0], aspects[1], rtol=0.12)
        & _both_small(first["box"], second["box"])
        & ~_same_place(first["box"], second["box"])
    )
    return np.asarray(~only_margins & ~moved_item)


def _match(first: Array, second: Array) -> bool:
    smaller, larger = sorted(np.sqrt(one["size"].prod(dtype=float)) for one in (first, second))
    # JPEG does more harm to something of few pixels, and shrinking without a filter adds noise.
    noise = 1.1 + 100 / smaller + 2.5 * np.log(larger / smaller)
    noise += (_area(first["box"]) < 1) != (_area(second["box"]) < 1)  # A border's edge is vague.
    # A tone curve changes the background too. If only a small item changed, it is another stimulus.
    same_background = np.abs(first["mean_colour"] - second["mean_colour"]).max() < 5
    only_item = same_background and _both_small(first["box"], second["box"])
    return same_picture(_planes(first), _planes(second), noise, 2 * noise if only_item else np.inf)


def _area(boxes: Array) -> Array:
    return np.asarray(np.diff(boxes.astype(float)).prod(axis=(-2, -1)))


def _both_small(first: Array, second: Array) -> Array:
    return np.asarray(np.maximum(_area(first), _area(second)) < 1 / 4)


def _same_place(first: Array, second: Array) -> Array:
    """Whether two boxes differ by no more than a small crop would explain."""
    shift = first.astype(float) - second
    same_size = np.abs(np.diff(shift)) < 0.025 + 0.06 * np.diff(first + second)
    return np.asarray(((np.abs(shift) < 0.06) & same_size).all(axis=(-2, -1)))
