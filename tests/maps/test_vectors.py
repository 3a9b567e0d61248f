"""A flattened map is never stretched or cropped into a map."""

import numpy as np
import pytest

import saliency_bench as sb


@pytest.mark.parametrize("option", [{}, {"stretch": True}, {"unpad": True}])
@pytest.mark.parametrize("shape", [(-1,), (1, -1), (-1, 1), (1, 1, -1), (1, -1, 1), (1, -1, 1, 1)])
def test_a_vector_is_refused_live_and_from_files(study, shape, option):
    for id, values in study.maps.items():
        np.save(study.maps_folder / id, values.reshape(shape))
        (study.maps_folder / f"{id}.png").unlink()
    for model in (study.maps_folder, lambda image: image[..., 0].reshape(shape)):
        with pytest.raises(sb.BenchError, match="2-D"):
            sb.evaluate(model, "study", ["nss"], **option)


def test_a_coarse_map_of_a_very_wide_image_may_have_one_row():
    model = sb.load_model(lambda image: image[::32, ::32, 0])
    assert model.predict(np.zeros((32, 640, 3), np.uint8)).shape == (32, 640)
