"""Any linear operation along one image axis, applied as a few small matrix products."""

from typing import Literal

import numpy as np

from saliency_bench.core.arrays import Array

Border = Literal["zero", "replicate", "mirror"]
"""What lies outside the image. `mirror` repeats the edge sample."""

_BLOCK = 32
_SAMPLES_AT_ONCE = 1_000_000


class AxisFilter:
    """Output j is the sum over k of weights[j, k] * input[positions[j, k]].

    The matrix is banded, so it is kept as dense blocks along the band. These multiply at the speed
    of BLAS, and the cost of a sample grows with the kernel's width and not with the image's.
    """

    def __init__(self, positions: Array, weights: Array, length: int, border: Border) -> None:
        weights = np.broadcast_to(weights, positions.shape)
        if border == "zero":
            weights = weights * ((positions >= 0) & (positions < length))
        if border == "mirror":
            positions = positions % (2 * length)
            positions = np.minimum(positions, 2 * length - 1 - positions)
        positions = np.clip(positions, 0, length - 1)
        self.size = len(positions)
        self._blocks: list[tuple[slice, slice, dict[str, Array]]] = []
        distinct: dict[tuple[int, bytes], dict[str, Array]] = {}  # Most blocks of a blur are equal.
        for start in range(0, self.size, _BLOCK):
            outputs = slice(start, start + _BLOCK)
            taps = positions[outputs]
            first, width = taps.min(), np.ptp(taps) + 1
            cells = taps - first + width * np.arange(len(taps))[:, None]
            flat = np.bincount(cells.ravel(), weights[outputs].ravel(), len(taps) * width)
            matrix = flat.reshape(len(taps), width)
            by_dtype = distinct.setdefault(
                (width, flat.tobytes()), {"d": matrix, "f": matrix.astype(np.float32)}
            )
            self._blocks.append((outputs, slice(first, first + width), by_dtype))

    def down(self, planes: Array, *, single: bool = False) -> Array:
        """Apply along the columns of (..., H, W), changing H."""
        dtype = np.dtype(np.float32 if single or planes.dtype == np.float32 else np.float64)
        result = np.empty((*planes.shape[:-2], self.size, planes.shape[-1]), dtype)
        for outputs, inputs, matrix in self._blocks:
            # Converted piece by piece, so that a large image of bytes is never held as floats.
            step = max(_BLOCK, _SAMPLES_AT_ONCE // (inputs.stop - inputs.start))
            for left in range(0, planes.shape[-1], step):
                block = planes[..., inputs, left : left + step]
                if block.dtype != dtype or block.strides[-1] != dtype.itemsize:
                    block = block.astype(dtype, order="C")
                np.matmul(matrix[dtype.char], block, out=result[..., outputs, left : left + step])
        return result

    def matrix(self, length: int) -> Array:
        """The filter as one dense array of outputs x inputs, in single precision."""
        dense = np.zeros((self.size, length), np.float32)
        for outputs, inputs, matrix in self._blocks:
            dense[outputs, inputs] = matrix["f"]
        return dense

    def across(self, planes: Array) -> Array:
        """Apply along the rows of (..., H, W), changing W."""
        rows = _floating(planes).reshape(-1, planes.shape[-1])
        result = np.empty((len(rows), self.size), rows.dtype)
        for outputs, inputs, matrix in self._blocks:
            np.matmul(rows[:, inputs], matrix[rows.dtype.char].T, out=result[:, outputs])
        return result.reshape(*planes.shape[:-1], self.size)


def separable(planes: Array, vertical: AxisFilter, horizontal: AxisFilter) -> Array:
    """Filter along both axes. The result is float32 for float32 input, and otherwise float64."""
    # Filtering down is the faster of the two, so it gets the larger array.
    if vertical.size <= planes.shape[-2]:
        return horizontal.across(vertical.down(planes))
    return vertical.down(horizontal.across(planes))


def _floating(planes: Array) -> Array:
    return np.ascontiguousarray(planes, np.float32 if planes.dtype == np.float32 else np.float64)
