"""The checks that `sb.testing` offers to the authors of plug-ins."""

import numpy as np
import pytest

import saliency_bench as sb


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (lambda image: image[10, 10] * np.ones(image.shape[:2])[..., None], "colour"),
        (lambda image: np.ones(image.shape[1::-1]), "aspect ratio"),
        (lambda image: np.random.default_rng().random(image.shape[:2]), "two different maps"),
        (lambda image: image[..., 0] / image.std(), "constant image: .*infinite"),
        (lambda image: image[..., 0] * image[50, 50, 0], "tiny image: IndexError"),
    ],
)
@pytest.mark.filterwarnings("ignore:divide by zero")
def test_the_contract_catches_faulty_models(model, cause):
    with pytest.raises(AssertionError, match=cause):
        sb.testing.check_model(model)
