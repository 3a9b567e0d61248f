"""Long images are cut into windows, whose maps are joined again."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import saliency_bench as sb
from saliency_bench.models.builtin.dino import features, windows
from saliency_bench.models.builtin.dino.base import BackboneInput
from tests.support import blob


def test_both_ends_of_a_long_page_count_as_much_as_its_middle(home):
    model, spots = sb.load_model(home / "fit"), [200, 1500, 2800]
    plane = 25 + 200 * sum(blob((3000, 600), y, 300, 55) for y in spots)
    density = model.predict(plane.astype(np.uint8))
    masses = [density[y - 150 : y + 150].sum() for y in spots]
    assert min(masses) > 0.6 * max(masses)
    assert min(masses) > 2 * density[700:1000].sum()


@pytest.mark.parametrize("shape", [(4000, 500), (300, 2900), (1, 30_000), (480, 640)])
def test_windows_are_put_back_where_they_were_cut(shape):
    class Averaging:
        def layered_features(self, images, size):
            return torch.nn.functional.adaptive_avg_pool2d(images.permute(0, 3, 1, 2), size)

    ramp = np.indices(shape).sum(axis=0) / sum(shape)
    images = torch.from_numpy(ramp).float()[None, ..., None]
    joined = features._in_windows(Averaging(), BackboneInput("", 300, 1, True), images)[
        0, ..., 0
    ].numpy()
    rows, columns = (
        (np.arange(n) + 0.5) / n * side for n, side in zip(joined.shape, shape, strict=True)
    )
    np.testing.assert_allclose(joined, (rows[:, None] + columns - 1) / sum(shape), atol=1e-3)


@settings(derandomize=True, max_examples=200)
@given(st.tuples(*[st.integers(1, 60_000)] * 2), st.integers(4, 2000))
def test_any_image_gets_few_windows_that_cover_it(shape, patches):
    window, axis = windows.window_shape(shape), shape.index(max(shape))
    length = windows.patch_grid(window, patches)[axis]
    total = round(length * shape[axis] / window[axis])
    starts = windows.window_starts(total, length)
    assert (starts[0], starts[-1] + length) == (0, total)
    assert len(starts) <= 41
    assert np.all(np.diff(starts) <= length)
