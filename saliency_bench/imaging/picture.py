"""Images as datasets list them and as models receive them."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from saliency_bench.core.arrays import Array, Shape
from saliency_bench.core.files import file_digest
from saliency_bench.core.lazy import lazy
from saliency_bench.imaging.read import ExifRule, as_rgb, image_header, naming, read_rgb


@dataclass(frozen=True)
class Stimulus:
    """An image file. `id` is its relative path without the extension."""

    id: str
    path: Path
    shape: Shape
    content_hash: str
    category: str = ""
    upright: bool = False
    """Whether an EXIF rotation is applied on reading."""
    exif_rule: ExifRule = None
    """For its maps, which are treated as the image is."""
    pixels_per_degree: float | None = None
    """Of visual angle, as its dataset showed it."""

    @classmethod
    def from_file(
        cls, id: str, path: str | Path, category: str = "", *, exif: bool = False
    ) -> Self:
        """`exif` applies its EXIF rotation, if it has one."""
        path = Path(path).expanduser()
        shape, orientation = image_header(path)
        upright = exif and orientation != 1
        if upright and orientation >= 5:
            shape = shape[1], shape[0]
        with naming(path):
            content_hash = file_digest(path) + ("-upright" if upright else "")
        rule: ExifRule = None if orientation == 1 else "apply" if upright else "ignore"
        return cls(id, path.absolute(), shape, content_hash, category, upright, rule)


class Picture:
    """All that a predicting model may know: an image, decoded when its pixels are first used."""

    def __init__(self, source: object) -> None:
        if isinstance(source, str | Path):
            source = Stimulus.from_file(Path(source).stem, Path(source), exif=True)
        self._pixels: Array | None = None
        self.stimulus = source if isinstance(source, Stimulus) else None
        self.pixels_per_degree = self.stimulus.pixels_per_degree if self.stimulus else None
        if self.stimulus:
            self.shape = self.stimulus.shape
            self.content_hash = self.stimulus.content_hash
        else:
            self._pixels = as_rgb(source)
            self.shape = self._pixels.shape[0], self._pixels.shape[1]
            self.content_hash = self.pixel_hash

    @property
    def pixels(self) -> Array:
        """H x W x 3 bytes, RGB; shared between models, so not to be written to."""
        if self._pixels is None:
            assert self.stimulus is not None
            self._pixels = read_rgb(self.stimulus.path, upright=self.stimulus.upright)
        return self._pixels

    @lazy
    def pixel_hash(self) -> str:
        """The same for every lossless copy of the image."""
        digest = hashlib.sha256(b"%d,%d," % self.shape)
        digest.update(self.pixels.data)
        return digest.hexdigest()
