"""CovSal: a tile is salient if even its most similar neighbours have other feature covariances."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from saliency_bench.core.arrays import Array
from saliency_bench.imaging.planes import lab_with_gamma, rgb_planes
from saliency_bench.imaging.resize import resize

_SIDE = 512
_TILES = (8, 16, 32, 64, 128)
_REACH = 3

_Distance = Callable[[Array, Array], Array]
"""The distances between pairs of tiles, which are given as two arrays of flat indices."""


def saliency(pixels: Array, variant: str, center_bias: bool) -> Array:
    features = _features(pixels)
    product = np.ones((_SIDE, _SIDE))
    for tile in _TILES:
        means, covariances = _tile_statistics(features, tile)
        distance = (
            _between_covariances(covariances)
            if variant == "covariances"
            else _between_sigma_points(means, covariances)
        )
        scores = _rarity(distance, tile)
        if center_bias:
            offsets = np.arange(0, _SIDE, tile) + tile / 2 - 255
            scores *= 1 - np.hypot(offsets[:, None], offsets) / (255 * np.sqrt(2))
        product *= resize(scores, (_SIDE, _SIDE))
    return np.asarray((product / np.abs(product).max()).astype(np.float32))


def _features(pixels: Array) -> Array:
    rgb = resize(rgb_planes(pixels, 255), (_SIDE, _SIDE)) + _noise()
    grey = np.pad(rgb.mean(axis=0), 1, "edge")
    gradients = np.abs([grey[2:, 1:-1] - grey[:-2, 1:-1], grey[1:-1, 2:] - grey[1:-1, :-2]])
    return np.concatenate([lab_with_gamma(rgb / 255), gradients, np.indices((_SIDE, _SIDE))])


@cache
def _noise() -> Array:
    """Fixed noise for the image, which keeps the covariances of flat tiles invertible."""
    return np.random.RandomState(0).normal(0, 2, (3, _SIDE, _SIDE))


def _tile_statistics(features: Array, tile: int) -> tuple[Array, Array]:
    windows = sliding_window_view(features, (tile, tile), axis=(1, 2))[:, ::tile, ::tile]
    samples = np.moveaxis(windows, 0, 2).reshape(-1, len(features), tile * tile)
    means = samples.mean(axis=2)
    centred = samples - means[..., None]
    return means, centred @ centred.mT / tile**2


def _between_covariances(covariances: Array) -> _Distance:
    whiteners = np.linalg.inv(np.linalg.cholesky(covariances))

    def distance(first: Array, second: Array) -> Array:
        eigenvalues = np.linalg.eigvalsh(
            whiteners[first] @ covariances[second] @ whiteners[first].mT
        )
        return np.asarray(np.linalg.norm(np.log(eigenvalues), axis=1))

    return distance


def _between_sigma_points(means: Array, covariances: Array) -> _Distance:
    factors = np.linalg.cholesky(14.2 * (covariances + 0.001 * np.eye(means.shape[1])))
    points = np.c_[np.sqrt(15) * means, np.sqrt(2) * factors.reshape(len(means), -1)]
    return lambda first, second: np.linalg.norm(points[first] - points[second], axis=1)


def _rarity(distance: _Distance, tile: int) -> Array:
    """The mean distance to the most similar tenth of each tile's neighbours."""
    count = _SIDE // tile
    y, x = np.indices((count, count)).reshape(2, -1)
    steps = range(-_REACH, _REACH + 1)
    # Distances are symmetric, so each pair is computed once and entered for both tiles.
    offsets = [(dy, dx) for dy in steps for dx in steps if (dy, dx) > (0, 0)]
    table = np.full((count * count, len(offsets), 2), np.inf)
    for slot, (dy, dx) in enumerate(offsets):
        first = np.flatnonzero((y + dy < count) & (x + dx >= 0) & (x + dx < count))
        second = first + dy * count + dx
        weighted = distance(first, second) / (1 + tile * np.hypot(dy, dx))
        table[first, slot, 0] = table[second, slot, 1] = weighted
    ordered = np.sort(table.reshape(count * count, -1), axis=1)
    taken = np.isfinite(ordered).sum(axis=1) // 10
    sums: Array = np.cumsum(ordered, axis=1)[np.arange(len(ordered)), taken - 1]
    return np.reshape(sums / taken, (count, count))
