"""Small operations that many models share. A plane is one channel of an image, as a 2-D array."""

import numpy as np

from saliency_bench.core.arrays import Array, Shape


def rgb_planes(pixels: Array, full_scale: float = 1.0) -> Array:
    """H x W x 3 bytes as 3 x H x W single-precision values from 0 to `full_scale`."""
    planes = np.ascontiguousarray(np.moveaxis(pixels, -1, 0), dtype=np.float32)
    if full_scale != 255:
        planes /= np.float32(255 / full_scale)
    return planes


def unit(values: Array, ends: Array | None = None) -> Array:
    """Rescale to the range 0 to 1. The result is all zeros if only rounding error varies.

    If `values` is a part of a larger map, `ends` gives the minimum and maximum of the whole map.
    """
    values = values if values.dtype.kind == "f" else values.astype(np.float64)
    low, high = (values.min(), values.max()) if ends is None else ends
    if high - low <= 16 * np.finfo(values.dtype).eps * max(abs(low), abs(high)):
        return np.zeros_like(values)
    stretched: Array = values - low
    stretched /= high - low
    return stretched


_RGB_TO_XYZ = np.array(
    [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]]
) / [[0.950456], [1], [1.088754]]


def mix(matrix: Array, planes: Array) -> Array:
    """New channels as linear combinations of the old ones."""
    return np.tensordot(matrix.astype(planes.dtype), planes, 1)


def lab_with_gamma(rgb: Array) -> Array:
    """CIELAB without undoing the sRGB gamma, as the MATLAB code of FES and CovSal computes it."""
    xyz = mix(_RGB_TO_XYZ, rgb)
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116)
    return np.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def principal_components(planes: Array) -> tuple[Array, Array]:
    """Pixels projected on the axes of their covariance, largest first, and the variances."""
    centred = planes.reshape(len(planes), -1).astype(np.float64)
    centred -= centred.mean(axis=1, keepdims=True)
    variances, axes = np.linalg.eigh(centred @ centred.T / centred.shape[1])
    # An axis's sign is arbitrary; fixing it gives every LAPACK the same result.
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(axes))])
    return (axes.T[::-1] @ centred).reshape(planes.shape), variances[::-1]


def distance_to_centre(shape: Shape) -> Array:
    """Each pixel's distance to the centre, from 0 to 1: a feature of Judd's model and of eDN."""
    y, x = (np.arange(side) - side // 2 for side in shape)
    distance = np.floor(np.sqrt(y[:, None] ** 2 + x**2))
    scaled: Array = distance / max(distance.max(), 1)
    return scaled
