"""Small operations on floating-point planes that many models share."""

import numpy as np

from saliency_bench.core.arrays import Array


def rgb_planes(pixels: Array, full_scale: float = 1.0) -> Array:
    """H x W x 3 bytes as 3 x H x W single-precision values from 0 to `full_scale`."""
    planes = np.ascontiguousarray(np.moveaxis(pixels, -1, 0), dtype=np.float32)
    if full_scale != 255:
        planes /= np.float32(255 / full_scale)
    return planes


def unit(values: Array) -> Array:
    """Stretch to the range 0 to 1; all zeros where nothing but rounding error varies."""
    values = values if values.dtype.kind == "f" else values.astype(np.float64)
    low, high = values.min(), values.max()
    if high - low <= 16 * np.finfo(values.dtype).eps * max(abs(low), abs(high)):
        return np.zeros_like(values)
    stretched: Array = (values - low) / (high - low)
    return stretched
