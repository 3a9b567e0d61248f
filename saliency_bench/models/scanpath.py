"""Models that predict each fixation from the image and the observer's earlier fixations."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from saliency_bench.core.arrays import Array, Shape, size_text
from saliency_bench.core.errors import BenchError
from saliency_bench.models.base import Model
from saliency_bench.scanpaths.cell_density import CellDensity


class ScanpathModel(Model):
    """A model of the order of fixations. Subclass it and define `next_fixation`.

    Parameters are declared as fields, as for any `Model`. Define `prepare` to work on each image
    only once, and `draw_duration` to give sampled fixations a duration.

    Examples
    --------
    >>> class NearTheLast(ScanpathModel):
    ...     sigma: float = 100.0
    ...
    ...     def next_fixation(self, image, history):
    ...         y, x = np.indices(image.shape[:2]) + 0.5
    ...         squares = (x - history[-1, 0]) ** 2 + (y - history[-1, 1]) ** 2
    ...         density = np.exp(-squares / (2 * self.sigma**2)) + 1e-9
    ...         return np.log(density / density.sum())
    """

    cache_responses = False

    def next_fixation(self, image: Any, history: Array) -> object:
        """Predict where the observer looks next.

        Parameters
        ----------
        image
            H x W x 3 bytes (RGB) or, if the model defines `prepare`, what that returned.
        history
            One row for each earlier fixation, oldest first: x and y in pixels, and the duration in
            milliseconds or NaN. The first row is the starting point, so there is always one.

        Returns
        -------
        array or tensor
            H x W natural logarithms of probabilities that sum to 1.
        """
        raise NotImplementedError(f"{type(self).__name__} does not define next_fixation")

    def prepare(self, image: Array) -> Any:
        """Do the work that depends on the image alone. It is called once for all its fixations.

        Parameters
        ----------
        image
            H x W x 3 bytes (RGB). If the model defines `predict` or `load`, as a model of maps
            does, it is the array that these gave. Set `cache_responses` to have that array cached.

        Returns
        -------
        object
            Anything. The other methods get it as their `image`. By default, the image itself.
            All trials share it, so they must not change it. NumPy arrays are made read-only.
        """
        return image

    def draw_duration(self, image: Any, history: Array, generator: np.random.RandomState) -> float:
        """Draw the duration of a fixation that has just been sampled.

        Parameters
        ----------
        image
            As for `next_fixation`.
        history
            As for `next_fixation`. Its last row is the new fixation, with NaN as its duration.
        generator
            The source of all randomness, so that a seed gives the same scanpaths again.

        Returns
        -------
        float
            Milliseconds. By default NaN, which means that the model predicts no durations.
        """
        return math.nan

    def next_density(self, image: Any, history: Array) -> CellDensity:
        """Give `next_fixation`'s density in the form that is scored and sampled.

        A model that predicts on a coarse grid is much faster if it defines this method too.

        Parameters
        ----------
        image, history
            As for `next_fixation`.

        Returns
        -------
        saliency_bench.scanpaths.CellDensity
            By default, with one cell for each pixel.

        Raises
        ------
        BenchError
            If `next_fixation` did not return a normalised natural-log density.
        """
        return CellDensity.of_pixels(self.next_fixation(image, history))

    def sampling_density(self, image: Any, history: Array) -> CellDensity:
        """Give the density that a sampled fixation is drawn from, if it is not the scored one.

        Parameters
        ----------
        image, history
            As for `next_fixation`.

        Returns
        -------
        saliency_bench.scanpaths.CellDensity
            By default, that of `next_density`.
        """
        return self.next_density(image, history)

    def base_model(self) -> str | None:
        """Name a model of maps, as `--model` would, to get its map in place of each image."""
        return None

    def predict(self, image: Array) -> object:
        """Return the image itself, which `prepare` then gets."""
        return image


class PreparedImage:
    """A scanpath model at work on one image. `response` is what the model's responder gave."""

    def __init__(self, model: ScanpathModel, response: Array, shape: Shape) -> None:
        self._model, self._shape = model, shape
        self._image = _read_only(model.prepare(response.copy()))

    def next_density(self, history: Array) -> CellDensity:
        # A copy, since a slice of a trial would let the model reach the later fixations.
        return self._checked(self._model.next_density(self._image, np.array(history, np.float64)))

    def _checked(self, density: CellDensity) -> CellDensity:
        if density.shape != self._shape:
            raise BenchError(
                f"next_fixation returned a density of {size_text(density.shape)} for an image of "
                f"{size_text(self._shape)}; it must have the image's size"
            )
        return density

    def sample(
        self, lengths: Sequence[int], seed: Sequence[int], start: Sequence[float] | None = None
    ) -> list[Array]:
        """One scanpath of each length, without its starting point: by default, the centre.

        The seed is some numbers below 2**32. Path k depends on it and on k, not on the other paths.
        """
        x, y = (self._shape[1] / 2, self._shape[0] / 2) if start is None else start
        return [
            self._sample(x, y, length, np.random.RandomState([*seed, number]))
            for number, length in enumerate(lengths)
        ]

    def _sample(self, x: float, y: float, length: int, generator: np.random.RandomState) -> Array:
        path = np.full((1 + length, 3), np.nan)
        path[0, :2] = x, y
        for index in range(1, 1 + length):
            density = self._model.sampling_density(self._image, path[:index].copy())
            path[index, :2] = self._checked(density).draw(generator)
            duration = self._model.draw_duration(self._image, path[: index + 1].copy(), generator)
            if duration < 0 or math.isinf(duration):
                raise BenchError(f"draw_duration must return milliseconds or NaN, not {duration}")
            path[index, 2] = duration
        return path[1:]


def _read_only(prepared: Any) -> Any:
    """All trials share it, so a change in place would carry fixations from one to the next."""
    if isinstance(prepared, np.ndarray):
        prepared.flags.writeable = False
    elif isinstance(prepared, dict | list | tuple):
        for part in prepared.values() if isinstance(prepared, dict) else prepared:
            _read_only(part)
    return prepared
