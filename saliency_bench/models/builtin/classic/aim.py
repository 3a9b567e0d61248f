"""AIM: saliency is the self-information of a patch's independent components."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from saliency_bench.core.arrays import Array, shape_of
from saliency_bench.execution.checkpoint import Arrays
from saliency_bench.execution.runtime import Runtime
from saliency_bench.imaging.blur import blur
from saliency_bench.imaging.planes import rgb_planes, unit
from saliency_bench.imaging.resize import at_least, resize
from saliency_bench.models.trainable import Example

_PATCHES = 40_000
_TILE = 128


def learn_basis(
    examples: Sequence[Example], runtime: Runtime, side: int, count: int, seed: int
) -> Array:
    """Learn `count` filters of 3 x side x side from random patches, by PCA and then ICA."""
    from sklearn.decomposition import PCA, FastICA

    def sample(index: int) -> Arrays:
        planes = at_least(rgb_planes(examples[index].picture().pixels), side)
        windows = sliding_window_view(planes, (3, side, side))[0]
        generator, each = np.random.RandomState([seed, index]), math.ceil(_PATCHES / len(examples))
        y, x = (generator.randint(limit, size=each) for limit in windows.shape[:2])
        return {"patches": windows[y, x].reshape(each, -1)}

    sampled = runtime.map_resumably(sample, range(len(examples)), "Sampling patches")
    patches = np.concatenate([one["patches"] for one in sampled])
    pca = PCA(count, whiten=True, svd_solver="covariance_eigh").fit(patches)
    ica = FastICA(whiten=False, max_iter=1000, random_state=seed).fit(pca.transform(patches))
    basis = ica.components_ @ (pca.components_ / np.sqrt(pca.explained_variance_)[:, None])
    return np.asarray(basis.reshape(count, 3, side, side), np.float32)


class SelfInformation:
    def __init__(self, basis: Array) -> None:
        self._side = basis.shape[-1]
        self._spectra = fft.rfft2(basis, (_TILE, _TILE)).conj()

    def __call__(self, pixels: Array) -> Array:
        if (pixels == pixels[0, 0]).all():
            return np.zeros(pixels.shape[:2], np.float32)
        planes = at_least(rgb_planes(pixels), 2 * self._side)
        responses = self._correlate(planes)
        low, high = responses.min(), responses.max()
        information = np.zeros(shape_of(responses), np.float32)
        for response in responses:
            levels = np.rint((response - low) * (255 / (high - low))).astype(np.intp)
            share = np.bincount(levels.ravel()) / levels.size
            information -= np.log(share + 1e-6).astype(np.float32)[levels]
        blurred = blur(information, 8, "zero", 30)
        frame = (self._side - 1) // 2, self._side // 2
        framed = unit(np.pad(blurred, frame, constant_values=blurred.min()))
        shape = pixels.shape[0], pixels.shape[1]
        return framed if framed.shape == shape else resize(framed, shape, "bilinear")

    def _correlate(self, planes: Array) -> Array:
        """Filter wherever a whole patch fits. The FFT works on tiles to keep the spectra small."""
        height, width = (side - self._side + 1 for side in shape_of(planes))
        step = _TILE - self._side + 1
        responses = np.empty((len(self._spectra), height, width), np.float32)
        for y in range(0, height, step):
            for x in range(0, width, step):
                spectrum = fft.rfft2(planes[:, y : y + _TILE, x : x + _TILE], (_TILE, _TILE))
                tile = fft.irfft2((self._spectra * spectrum).sum(axis=1), overwrite_x=True)
                target = responses[:, y : y + step, x : x + step]
                target[:] = tile[:, : target.shape[1], : target.shape[2]]
        return responses
