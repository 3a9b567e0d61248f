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
    """An image file of a dataset. Create one with `Stimulus.from_file`.

    Attributes
    ----------
    id : str
        The name that joins the image to its fixations and maps. It is usually the relative path
        without the extension.
    path : Path
        The image file.
    shape : (int, int)
        The height and width in pixels, after any EXIF rotation that is applied.
    content_hash : str
        A hash of the file's content, which identifies the image in the cache.
    category : str
        The category that scores are broken down by, or "".
    upright : bool
        Whether an EXIF rotation is applied when the image is read.
    exif_rule : {"apply", "ignore", None}
        What to do with an EXIF rotation in this image's map files. It is what was done to the
        image, or None if the image has no rotation.
    pixels_per_degree : float or None
        The pixels per degree of visual angle at which the observers saw the image, if known.
    """

    id: str
    path: Path
    shape: Shape
    content_hash: str
    category: str = ""
    upright: bool = False
    exif_rule: ExifRule = None
    pixels_per_degree: float | None = None

    @classmethod
    def from_file(
        cls, id: str, path: str | Path, category: str = "", *, exif: bool = False
    ) -> Self:
        """Describe an image file, without decoding its pixels.

        Parameters
        ----------
        id : str
            The image's name in the dataset.
        path : str or Path
            The image file.
        category : str, optional
            The image's category.
        exif : bool, default False
            Whether to apply the file's EXIF rotation, if it has one. Pass True if the observers saw
            the image rotated.

        Returns
        -------
        Stimulus
            The description of the file.

        Raises
        ------
        BenchError
            If the file is missing, is not an image, or has more than 100 megapixels.
        """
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
    """An image as a model receives it, without any ground truth.

    A file is decoded when `pixels` is first read.

    Parameters
    ----------
    source : Stimulus, str, Path, PIL image, array or tensor
        The image.
    """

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
        """The image as H x W x 3 bytes, RGB. Models share this array, so do not write to it."""
        if self._pixels is None:
            assert self.stimulus is not None
            self._pixels = read_rgb(self.stimulus.path, upright=self.stimulus.upright)
        return self._pixels

    @lazy
    def pixel_hash(self) -> str:
        """A hash of the decoded pixels, which is the same for every lossless copy of the image."""
        digest = hashlib.sha256(b"%d,%d," % self.shape)
        digest.update(self.pixels.data)
        return digest.hexdigest()
