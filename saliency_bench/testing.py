"""Assertions for your own test suite."""

import numpy as np

from saliency_bench.api.load_model import load_model
from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError
from saliency_bench.predictors.model import ModelPredictor
from saliency_bench.results.comparison import ResultLike, Tolerance, compare


def assert_scores_unchanged(
    baseline: ResultLike,
    new: ResultLike,
    *,
    tolerance: Tolerance = None,
    means: bool = False,
    only_worse: bool = False,
) -> None:
    """Assert that no score has moved, as `bench compare` checks it.

    Parameters
    ----------
    baseline, new : Result, str or Path
        Two results, or the folders that they were saved in.
    tolerance : float or dict, optional
        The largest change that is allowed, by default 1e-6. A dict gives one for each metric, with
        the key "*" for all others.
    means : bool, default False
        Compare only the means, and not each image's score.
    only_worse : bool, default False
        Fail only on changes for the worse. A metric whose mean improved passes.

    Raises
    ------
    AssertionError
        If a score moved by more than its tolerance. The message lists the changes.
    BenchError
        If the results cannot be compared, for example because their datasets differ.
    """
    __tracebackhide__ = True
    comparison = compare(baseline, new, tolerance=tolerance, means=means, only_worse=only_worse)
    if comparison.changes:
        raise AssertionError(str(comparison))


def check_model(model: object, **parameters: object) -> None:
    """Assert that a model gives a finite, right-sized and repeatable map for awkward images.

    The images are odd-sized, portrait, very wide, grey, tiny and constant.

    Parameters
    ----------
    model : str, Path, Model or callable
        Anything that `load_model` takes, or a model that it returned.
    **parameters
        The model's parameters, which are passed to `load_model`.

    Raises
    ------
    AssertionError
        If the model fails on an image, or gives two different maps for the same image.
    BenchError
        If the model cannot be found, or a parameter is invalid.
    """
    __tracebackhide__ = True
    loaded = model if isinstance(model, ModelPredictor) else load_model(model, **parameters)  # type: ignore[arg-type]
    images = _awkward_images()
    maps, faults = {}, []
    for name, image in images.items():
        try:
            maps[name] = loaded.predict(image)
        except BenchError as error:
            faults.append(f"{name} image: {error}")
    # The repeat comes last, so that it also reveals state that is kept from image to image.
    first = next(iter(images))
    if first in maps and not np.array_equal(maps[first], loaded.predict(images[first])):
        faults.append("the same image gave two different maps")
    if faults:
        raise AssertionError("\n".join([f"{loaded.spec.label} breaks the contract:", *faults]))


def _awkward_images() -> dict[str, Array]:
    generator = np.random.RandomState(0)

    def blocks(height: int, width: int) -> Array:
        coarse = generator.randint(0, 256, (height // 12 + 1, width // 12 + 1, 3), np.uint8)
        return coarse.repeat(12, axis=0).repeat(12, axis=1)[:height, :width]

    return {
        "odd-sized": blocks(151, 203),
        "portrait": blocks(260, 140),
        "very wide": blocks(70, 420),
        "grey": blocks(130, 170)[..., 0],
        "tiny": generator.randint(0, 256, (5, 7, 3), np.uint8),
        "constant": np.full((140, 180, 3), 127, np.uint8),
    }
