"""Boolean map saliency, as in the authors' release for TPAMI 2016."""

import cv2
import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.imaging.blur import blur
from saliency_bench.imaging.planes import principal_components, unit

_LONGER_SIDE = 400


def saliency(pixels: Array, step: int) -> Array:
    height, width = (
        max(1, side * _LONGER_SIDE // max(pixels.shape[:2])) for side in pixels.shape[:2]
    )
    # As in the authors' code: OpenCV's area resize and 8-bit Lab, with red and blue exchanged.
    small = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)
    components, variances = principal_components(
        np.moveaxis(cv2.cvtColor(small, cv2.COLOR_BGR2Lab), -1, 0)
    )
    attention = np.zeros((height, width), np.float32)
    for component in components[variances > 1e-6]:
        feature = cv2.medianBlur(_to_bytes(component), 3)
        for threshold in range(int(feature.min()), int(feature.max()), step):
            for regions in (feature > threshold, feature <= threshold):
                _attend_to_surrounded(regions.view(np.uint8), attention)
    widened = cv2.dilate(_to_bytes(attention), np.ones((9, 9), np.uint8))
    return blur(widened.astype(np.float32) / 255, 9, "mirror", 37)


def _attend_to_surrounded(regions: Array, attention: Array) -> None:
    # A frame joins all regions that touch the border, so one fill removes them.
    framed = cv2.copyMakeBorder(regions, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=(1,))
    cv2.floodFill(framed, None, (0, 0), (0,), flags=8)
    surrounded = cv2.dilate(framed[1:-1, 1:-1], np.ones((7, 7), np.uint8))
    if area := cv2.countNonZero(surrounded):
        attention += surrounded * np.float32(area**-0.5)


def _to_bytes(plane: Array) -> Array:
    levels: Array = np.rint(255 * unit(plane)).astype(np.uint8)
    return levels
