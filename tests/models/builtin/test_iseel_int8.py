"""iSEEL's int8 features, against float32."""

import numpy as np
import pytest
import torch

from saliency_bench.execution.runtime import Runtime
from saliency_bench.imaging.picture import Picture
from saliency_bench.models.builtin.iseel import Iseel, int8
from saliency_bench.models.builtin.iseel.features import FeatureTransform
from saliency_bench.models.parts import pretrained
from tests.support import needs_weights, shared


@pytest.mark.parametrize("layer", ["pool5", "conv5"])
def test_int8_features_follow_float32(layer):
    needs_weights(pretrained.VGG16)
    model = Iseel(scales=((150, 200),), layer=layer)
    picture = Picture(shared("data/osie/data/stimuli/1200.jpg"))
    rounded, exact = (
        FeatureTransform(model, Runtime("cpu", p))(picture) for p in ("int8", "float32")
    )
    assert np.linalg.norm(rounded.cells - exact.cells) < 0.09 * np.linalg.norm(exact.cells)
    np.testing.assert_allclose(rounded.descriptor, exact.descriptor, atol=0.05)


def test_a_late_convolution_is_as_exact_on_a_faint_image_as_on_a_strong_one():
    stream = np.random.RandomState(0)
    weights = stream.randint(-63, 64, (5, 8, 3, 3)).astype(np.int8)
    steps, cells = stream.uniform(1, 2, 5), stream.uniform(0, 1, (6, 7, 8)).astype(np.float32)
    layer = int8._LateConvolution(weights, steps, np.zeros(5))
    planes, filters = torch.from_numpy(cells).permute(2, 0, 1), torch.from_numpy(weights).float()
    exact = torch.conv2d(planes, filters, padding=1).relu().permute(1, 2, 0).numpy() * steps
    for strength in (2, 2000):
        np.testing.assert_allclose(layer(strength * cells) / strength, exact, atol=3)


def test_int8_units_do_not_saturate_on_the_largest_products():
    stream = np.random.RandomState(0)
    weights = stream.choice([-1, 1], (60, 4, 64)).astype(np.float32)
    biases, mixing = (stream.uniform(-1, 1, (60, 4)).astype(np.float32) for _ in range(2))
    cells = stream.choice([0, 0.125], (9, 64)).astype(np.float32)
    hidden = 1 / (1 + np.exp(-(weights @ cells.T + biases[..., None])))
    expected = np.tanh(np.einsum("uh,uhc->uc", mixing, hidden))
    np.testing.assert_allclose(
        int8.Int8Units(weights, biases, mixing)(cells)[0], expected, atol=1e-5
    )
