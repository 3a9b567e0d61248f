"""The one image reader: stimuli as 8-bit RGB, and maps at their stored bit depth."""

import io
import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, Literal

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from saliency_bench.core.archives import MAX_MEMBER_BYTES, safe_members
from saliency_bench.core.arrays import Array, Shape, as_plane, check_size, shape_of, to_numpy
from saliency_bench.core.errors import BenchError, is_disk_full

JPEG_SUFFIXES = frozenset({".jpg", ".jpeg"})
TIFF_SUFFIXES = frozenset({".tif", ".tiff"})
IMAGE_SUFFIXES = JPEG_SUFFIXES | TIFF_SUFFIXES | {".png", ".bmp", ".gif", ".webp", ".pgm", ".ppm"}
MAP_SUFFIXES = IMAGE_SUFFIXES | {".npy", ".npz", ".mat"}
_SEVERAL_IMAGES = "it holds several images, not one map"

ExifRule = Literal["apply", "ignore"] | None
"""What to do with an EXIF rotation; None where nobody has said."""


@contextmanager
def naming(file: object) -> Iterator[None]:
    """Turn whatever a decoder raises into an error that names the file."""
    try:
        yield
    except BenchError as error:
        raise BenchError(f"{file}: {error}") from None
    except Image.DecompressionBombError:
        raise BenchError(f"{file}: it is larger than the limit of 100 megapixels") from None
    except UnidentifiedImageError:
        raise BenchError(f"{file}: it is empty, truncated or not an image") from None
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise BenchError(f"{file}: {error.strerror}") from None
    except Exception as error:
        if is_disk_full(error):
            raise
        raise BenchError(f"{file}: it is truncated or damaged ({error})") from None


def image_header(path: Path) -> tuple[Shape, int]:
    """The stored size and the EXIF orientation, without decoding."""
    with naming(path), _open(path) as image:
        return (image.height, image.width), _orientation(image)


def exif_orientation(content: bytes) -> int:
    return _orientation(_open(io.BytesIO(content)))


def _orientation(image: Image.Image) -> int:
    # Pillow always turns a TIFF upright, and would decode a whole PNG to look for EXIF data.
    if image.format == "TIFF" or (image.format == "PNG" and "exif" not in image.info):
        return 1
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    return int(orientation) if orientation in range(2, 9) else 1


def read_rgb(path: Path, *, upright: bool = False, at_least: int | None = None) -> Array:
    """H x W x 3 bytes. `upright` applies the EXIF orientation.

    With `at_least`, a JPEG is decoded faster at a reduced size, whose longer side is no shorter.
    """
    with naming(path), _open(path) as image:
        if at_least:
            factor = at_least / max(image.size)
            image.draft(None, (math.ceil(image.width * factor), math.ceil(image.height * factor)))
        return as_rgb(ImageOps.exif_transpose(image) if upright else image)


def as_rgb(image: object) -> Array:
    """H x W x 3 bytes from a PIL image, an array or a tensor. Transparency becomes white."""
    if isinstance(image, Image.Image):
        if image.has_transparency_data and not image.mode.startswith("I"):
            image = image.convert("RGBA")
        elif image.mode not in ("RGB", "F") and not image.mode.startswith("I"):
            image = image.convert("RGB")
        elif image.mode == "I":
            image = np.asarray(image).astype(np.uint16)
    pixels = to_numpy(image)
    if pixels.ndim == 4 and len(pixels) == 1:
        pixels = pixels[0]
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if pixels.ndim == 3 and pixels.shape[2] > 4 and len(pixels) in (1, 3, 4):
        pixels = np.moveaxis(pixels, 0, -1)
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4) or pixels.size == 0:
        raise BenchError(f"an image must be grey, RGB or RGBA, but its shape is {pixels.shape}")
    check_size(pixels.shape)
    pixels = _to_bytes(pixels)
    if pixels.shape[2] == 4:
        opacity = pixels[..., 3:] / np.float32(255)
        pixels = np.rint(pixels[..., :3] * opacity + 255 * (1 - opacity)).astype(np.uint8)
    return np.array(np.broadcast_to(pixels, (*pixels.shape[:2], 3)), order="C")


def _to_bytes(pixels: Array) -> Array:
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype.kind == "u" and pixels.dtype.itemsize == 2:
        full_scale = 65535
    else:
        full_scale = 1 if pixels.dtype.kind in "fb" and pixels.max() <= 1.01 else 255
    # A standardised or NaN image fails here, and does not become a nearly black one.
    if not (pixels.min() >= -0.01 and pixels.max() <= full_scale * 1.01):
        raise BenchError("an image's values must run from 0 to 1 or from 0 to 255")
    levels: Array = np.clip(np.rint(pixels * (255 / full_scale)), 0, 255).astype(np.uint8)
    return levels


def read_map(path: Path, exif: ExifRule = None) -> Array:
    with naming(path):
        return decode_map(read_map_file(path), path.suffix, exif)


def read_map_file(path: Path) -> bytes:
    if path.stat().st_size > MAX_MEMBER_BYTES:
        raise BenchError(f"it is larger than the limit of {MAX_MEMBER_BYTES // 10**9} GB for a map")
    return path.read_bytes()


def map_shape(file: IO[bytes], suffix: str) -> Shape | None:
    """A map's size from its header; None where only decoding tells."""
    if suffix.lower() == ".npy":
        sides = _npy_shape(file)
        return (sides[0], sides[1]) if len(sides) == 2 else None
    if suffix.lower() in TIFF_SUFFIXES | {".mat", ".npz"}:
        return None
    with _open(file) as image:
        return (image.height, image.width) if _orientation(image) == 1 else None


def decode_map(content: bytes, suffix: str, exif: ExifRule = None) -> Array:
    """A finite 2-D array from the bytes of a map file."""
    plane = as_plane(decode_layers(content, suffix))
    check_size(shape_of(plane))
    if suffix.lower() not in IMAGE_SUFFIXES - TIFF_SUFFIXES or exif == "ignore":
        return plane
    orientation = exif_orientation(content)
    if orientation != 1 and exif is None:
        raise BenchError(
            "it carries an EXIF rotation, and its image does not. Save it without or, for your "
            'own data, put exif = "apply" or exif = "ignore" in dataset.toml'
        )
    plane = plane.T if orientation >= 5 else plane
    plane = plane[:, ::-1] if orientation in (2, 3, 6, 7) else plane
    return np.ascontiguousarray(plane[::-1] if orientation in (3, 4, 7, 8) else plane)


def decode_layers(content: bytes, suffix: str) -> Array:
    """A map file's values with all its channels."""
    if not content:
        raise BenchError("the file is empty")
    suffix = suffix.lower()
    if suffix == ".npy":
        _npy_shape(io.BytesIO(content))
        return np.asarray(np.load(io.BytesIO(content), allow_pickle=False))
    if suffix == ".npz":
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = {name.stem: info for name, info in safe_members(archive)}
            shapes = {name: _npy_shape(archive.open(info)) for name, info in members.items()}
            return decode_layers(archive.read(members[_only_matrix(shapes)]), ".npy")
    if suffix == ".mat":
        variables = read_mat(content)
        matrix = variables[_only_matrix({name: np.shape(v) for name, v in variables.items()})]
        check_size(np.shape(matrix))
        return np.asarray(matrix.toarray() if hasattr(matrix, "toarray") else matrix)
    try:
        image = _open(io.BytesIO(content))
    except UnidentifiedImageError:
        if suffix not in TIFF_SUFFIXES:
            raise
        return _decode_unusual_tiff(content)
    if getattr(image, "is_animated", False) and image.format != "MPO":
        raise BenchError(_SEVERAL_IMAGES)
    # OpenCV decodes grey PNG faster, but prints warnings about colour profiles.
    if image.format == "PNG" and image.mode in ("L", "I;16") and "icc_profile" not in image.info:
        return _decode_with_opencv(content)
    if image.format == "PNG":
        _open(io.BytesIO(content)).verify()  # Pillow's decoder skips the checksums of the pixels.
    # Pillow cuts 16-bit colour to 8 bits. Byte 24 of a PNG is its depth.
    sixteen_bit_png = image.format == "PNG" and content[24] == 16
    if (
        len(image.getbands()) > 1
        and image.mode != "CMYK"
        and (sixteen_bit_png or image.format in ("TIFF", "PPM"))
    ):
        return _decode_with_opencv(content)
    if (image.format, image.mode) == ("WEBP", "RGB") and np.ptp(np.array(image), 2).max() <= 2:
        return np.asarray(image.convert("L"))  # WebP has no grey, and rounds each channel apart.
    if image.mode in ("P", "PA", "CMYK", "YCbCr"):
        return np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))
    return np.asarray(image)


def read_mat(content: bytes) -> dict[str, Any]:
    """The variables of a MATLAB file, without axes of length 1."""
    if content.startswith(b"MATLAB 7.3"):
        import tempfile

        import h5py
        from pymatreader import read_mat as read_hdf5_mat

        with h5py.File(io.BytesIO(content)) as file:
            for variable in file.values():
                check_size(getattr(variable, "shape", ()))
        with tempfile.TemporaryDirectory() as folder:  # The library reads only named files.
            Path(folder, "copy.mat").write_bytes(content)
            variables = read_hdf5_mat(Path(folder, "copy.mat"))
    else:
        from scipy.io import loadmat, whosmat

        with suppress(TypeError):  # whosmat fails on MATLAB's objects, such as a string.
            for _, shape, _ in whosmat(io.BytesIO(content)):
                check_size(shape)
        variables = loadmat(io.BytesIO(content), simplify_cells=True)
    return {name: value for name, value in variables.items() if not name.startswith("__")}


def _only_matrix(shapes: dict[str, tuple[int, ...]]) -> str:
    names = [name for name, shape in shapes.items() if len(shape) >= 2]
    if len(names) != 1:
        raise BenchError(f"it must hold exactly one matrix (found: {', '.join(names) or 'none'})")
    return names[0]


def _open(source: Path | IO[bytes]) -> Image.Image:
    image = Image.open(source)
    try:
        check_size(image.size)
    except BenchError:
        image.close()
        raise
    return image


def _npy_shape(file: IO[bytes]) -> tuple[int, ...]:
    if file.read(1) == b"\x80":
        raise BenchError("it is a pickle, which can run code; save a numeric array with np.save")
    file.seek(0)
    formats = np.lib.format
    first_version = formats.read_magic(file) == (1, 0)
    read_header = formats.read_array_header_1_0 if first_version else formats.read_array_header_2_0
    sides, _, dtype = read_header(file)
    if dtype.hasobject:
        raise BenchError("it holds pickled objects; save a numeric array with np.save")
    check_size(sides)
    return tuple(sides)


def _decode_unusual_tiff(content: bytes) -> Array:
    """A TIFF that Pillow cannot read, such as one in double precision."""
    from tifffile import TiffFile

    with TiffFile(io.BytesIO(content)) as tiff:
        check_size(tiff.pages[0].shape)
        if tiff.pages.is_multipage:  # OpenCV would read the first page alone.
            raise BenchError(_SEVERAL_IMAGES)
    return _decode_with_opencv(content)


def _decode_with_opencv(content: bytes) -> Array:
    import cv2

    layers = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    if layers is None:
        raise UnidentifiedImageError
    return layers
