import numpy as np
import pytest

import saliency_bench as sb
from saliency_bench.execution.runtime import Runtime
from saliency_bench.imaging.picture import Picture
from saliency_bench.models.scanpath import PreparedImage


class StepsRight(sb.ScanpathModel):
    """Moves three pixels to the right, to any row."""

    def next_fixation(self, image, history):
        logs = np.full(image.shape[:2], -np.inf)
        logs[:, int(history[-1, 0]) + 3] = -np.log(len(image))
        return logs


def prepared(model):
    picture = Picture(np.zeros((20, 40, 3), np.uint8))
    return PreparedImage(model, model.responder(Runtime())(picture), picture.shape)


def test_each_sampled_fixation_follows_from_the_earlier_ones():
    first, second = prepared(StepsRight()).sample([4, 2], [0])
    assert first[:, 0].astype(int).tolist() == [23, 26, 29, 32]
    assert second.shape == (2, 3)
    assert np.isnan(first[:, 2]).all()
    assert int(prepared(StepsRight()).sample([1], [0], start=(1, 1))[0][0, 0]) == 4


def test_a_seed_gives_the_same_paths_however_many_are_asked_for():
    image = prepared(StepsRight())
    few, many, other = (
        image.sample([3] * 2, [7]),
        image.sample([3] * 5, [7]),
        image.sample([3], [8]),
    )
    np.testing.assert_array_equal(few, many[:2])
    assert len({path.tobytes() for path in [*many, *other]}) == 6


def test_the_hooks_get_the_prepared_image_and_the_new_fixation():
    calls = []

    class Timed(StepsRight):
        def prepare(self, image):
            calls.append(image.shape)
            return image[:, :, 0] + 100

        def draw_duration(self, image, history, generator):
            assert np.isnan(history[-1, 2])
            return image[0, 0] + np.floor(history[-1, 0]) + np.nansum(history[:, 2])

    paths = prepared(Timed()).sample([2, 2], [0])
    assert paths[1][:, 2].tolist() == [123, 126 + 123]
    assert calls == [(20, 40, 3)]


def test_a_model_can_neither_reach_nor_change_the_rest_of_the_trial():
    class Prying(StepsRight):
        def next_fixation(self, image, history):
            assert history.base is None
            history[:] = 0
            return super().next_fixation(image, history)

    trial = np.full((5, 3), 9.0)
    prepared(Prying()).next_density(trial[:2])
    assert (trial == 9).all()


def test_a_density_of_another_size_is_refused():
    class Transposed(StepsRight):
        def next_fixation(self, image, history):
            return super().next_fixation(image, history).T

    with pytest.raises(sb.BenchError, match="20x40 for an image of 40x20"):
        prepared(Transposed()).sample([1], [0])
