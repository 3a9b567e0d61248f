"""`dino-scanpath`: what it learns from simulated observers, and what it ships."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

import saliency_bench as sb
from saliency_bench.execution.runtime import Runtime
from saliency_bench.imaging.picture import Picture
from saliency_bench.models.builtin.dino.scanpath import DinoScanpath
from saliency_bench.models.builtin.dino.scanpath.features import Scene
from saliency_bench.models.builtin.dino.scanpath.fit import Settings, batch_logits, fit_networks
from saliency_bench.models.builtin.dino.scanpath.network import Observer, history_logits
from saliency_bench.models.builtin.dino.scanpath.samples import unbroken_trials
from saliency_bench.models.parts.pretrained import CLIP_BASE, DINOV2_SMALL
from saliency_bench.models.scanpath import PreparedImage
from saliency_bench.models.trainable import Example
from tests.support import blob, make_study, needs_weights, shared

SHAPE, STEP, NOISE = (40, 60), np.array([5, 0]), 2
FLAT = np.zeros((4, 6), np.float32)


def walk(generator):
    """Four steps to the right from the centre. Each fixation lasts about twice the one before."""
    points = np.add((30, 20), generator.normal(STEP, NOISE, (4, 2)).cumsum(axis=0))
    return np.column_stack([points, generator.lognormal(np.log([80, 160, 320, 640]), 0.1)])


def example(seed, trials):
    generator = np.random.RandomState(seed)
    x, y, duration = np.concatenate([walk(generator) for _ in range(trials)]).T
    trial, index = np.divmod(np.arange(len(x)), 4)
    points = sb.Fixations(x, y, index=index + 1, duration=duration, trial=trial).within(SHAPE)
    return Example(sb.Stimulus(str(seed), Path(), SHAPE, str(seed)), points, None, "simulated")


def fit(examples, epochs=1):
    """Even images are in fold 0, and odd ones in fold 3."""

    def predict(example):
        return {"log_density": FLAT, "fold": np.array(int(example.stimulus.id) % 2 * 3)}

    with Runtime() as runtime:
        return fit_networks(examples, predict, Settings(16, epochs, 0.02, 0), runtime)


def test_it_learns_the_saccades_and_durations_of_simulated_observers():
    observer = Observer(Scene(FLAT, SHAPE), fit([example(0, 100), example(1, 100)], 25), -1, 0)
    generator, lls, errors = np.random.RandomState(9), [], []
    for _ in range(60):
        path = np.vstack([(30, 20, np.nan), walk(generator)])
        for index in (1, 2, 3):
            lls.append(observer.next_density(path[:index]).score(*path[index, :2]).ll)
            landed = np.vstack([path[:index], (*path[index, :2], np.nan)])
            errors.append(np.log(observer.draw_duration(landed, generator) / path[index, 2]))
    true_ll = np.log2(np.prod(SHAPE) / (2 * np.pi * np.e * NOISE**2))
    assert np.mean(lls) == pytest.approx(true_ll, abs=0.4)
    assert np.mean(np.abs(errors)) < 0.3  # Ignoring the history would give 0.8.


def test_a_folds_network_learns_nothing_from_that_fold():
    before = fit([example(0, 5), example(1, 5)])
    after = fit([example(2, 8), example(1, 5)])
    assert before["held_out_by"].tolist() == [0, 1]
    for name in ("cells", "output", "duration", "duration_residuals", "context_range"):
        unchanged = list(map(np.array_equal, before[name], after[name]))
        assert unchanged == [True, False, False]


def test_without_training_durations_it_neither_reads_nor_draws_any():
    examples = [example(0, 5), example(1, 5)]
    arrays = fit([replace(e, fixations=replace(e.fixations, duration=None)) for e in examples])
    observer, history = Observer(Scene(FLAT, SHAPE), arrays, -1, 0), walk(np.random.RandomState(0))
    timeless = history * (1, 1, np.nan)
    assert np.array_equal(*(observer.next_density(h).logits for h in (history, timeless)))
    assert np.isnan(observer.draw_duration(history, np.random.RandomState(0)))


def test_a_dataset_without_order_is_refused():
    with pytest.raises(sb.BenchError, match="simulated does not give the order"):
        fit([replace(example(0, 1), fixations=sb.Fixations([1], [1]))])


def test_a_trial_is_learned_from_up_to_its_first_gap():
    points = sb.Fixations(range(6), range(6), index=[2, 1, 4, 5, 2, 3], trial=[1, 1, 1, 1, 2, 2])
    assert [trial[:, 0].tolist() for trial in unbroken_trials(points)] == [[1, 0]]


def test_training_and_predicting_use_the_same_network():
    arrays = DinoScanpath().fitted().arrays()
    weights = {name: stack[0] for name, stack in arrays.items() if stack.dtype == np.float32}
    generator = np.random.RandomState(0)
    cells, context = (
        generator.normal(size=size).astype(np.float32)
        for size in ((weights["cells"].shape[1], 5000), len(weights["context"]))
    )
    tensors = {name: torch.from_numpy(values) for name, values in weights.items()}
    trained = batch_logits(tensors, torch.from_numpy(cells[None]), torch.from_numpy(context[None]))
    assert np.ptp(trained[0].numpy() - history_logits(weights, cells, context)) < 1e-3


def test_the_shipped_weights_have_the_ensembles_folds():
    own, ensemble = DinoScanpath().fitted(), DinoScanpath().ensemble.fitted()
    assert own.training.file_hashes == ensemble.training.file_hashes
    np.testing.assert_array_equal(own.arrays()["held_out_by"], ensemble.arrays()["folds"])
    assert own.weight_file.stat().st_size < 1e6


@pytest.mark.parametrize("shape", [(1, 1), (5, 7), (70, 420), (3000, 4000), (12000, 1440)])
def test_any_size_and_any_history_give_a_moderate_density(shape):
    observer = Observer(Scene(FLAT, shape), DinoScanpath().fitted().arrays(), -1, -1)
    generator = np.random.RandomState(0)
    scattered = generator.uniform(-0.2, 1.2, (500, 3)) * (shape[1], shape[0], 1e4)
    for history in (scattered[:1], scattered[:2], scattered.clip(0), np.zeros((40, 3))):
        assert np.ptp(observer.next_density(history).logits) < 20
        assert 0 < observer.draw_duration(history, generator) < 20_000


def test_the_density_scales_with_the_image():
    arrays, log_density = DinoScanpath().fitted().arrays(), 3 * blob((30, 40), 10, 25, 4)
    history = np.array([(500, 375, np.nan), (203, 302, 180), (650, 251, 300)])
    small, large = (
        Observer(Scene(log_density, (750 * n, 1000 * n)), arrays, -1, -1)
        .next_density(history * (n, n, 1))
        .score(299 * n, 297 * n)
        for n in (1, 3)
    )
    assert small.ll == pytest.approx(large.ll, abs=0.05)


def test_sharpening_changes_the_samples_but_not_the_scored_density():
    scene, history = Scene(3 * blob((30, 40), 8, 8, 3), (300, 400)), np.array([(200, 150, np.nan)])
    observer = Observer(scene, DinoScanpath().fitted().arrays(), -1, -1)
    plain, default = DinoScanpath(sharpen=0), DinoScanpath()
    scored = default.next_density(observer, history)
    np.testing.assert_array_equal(plain.sampling_density(observer, history).logits, scored.logits)
    sharper = default.sampling_density(observer, history)
    assert sharper.score(85, 85).ll > scored.score(85, 85).ll
    assert sharper.score(200, 150).ll < scored.score(200, 150).ll - 1


def test_a_training_image_gets_its_held_out_network_and_history_helps():
    needs_weights(DINOV2_SMALL, CLIP_BASE)
    osie, model = sb.load_dataset("osie", shared("data")), DinoScanpath()
    stimulus, points = osie.stimuli[3], osie.fixations[osie.stimuli[3].id]
    response = model.responder(Runtime())(Picture(stimulus))
    assert response["network"] == model.ensemble.fitted().arrays()["folds"][3]
    image, gains = PreparedImage(model, response, stimulus.shape), []
    alone = sb.scanpaths.CellDensity(response["log_density"], stimulus.shape)
    for trial in points.trials():
        rows = np.column_stack([points.x, points.y, points.duration])[trial]
        path = np.vstack([(400, 300, np.nan), rows])
        for index, (x, y, _) in enumerate(rows, 1):
            gains.append(image.next_density(path[:index]).score(x, y).ll - alone.score(x, y).ll)
    assert np.mean(gains) > 0.3


def test_a_fit_to_new_images_says_that_it_cannot_leave_them_out(tmp_path):
    needs_weights(DINOV2_SMALL, CLIP_BASE)
    study = make_study(tmp_path / "study", "a")
    folder = sb.fit("dino-scanpath", study.folder, tmp_path / "fit", parameters={"epochs": 1})
    assert DinoScanpath(weights=folder, epochs=1).never_left_out() == [0]
