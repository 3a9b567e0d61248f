"""An interrupted fit goes on from its saved progress."""

import errno
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import saliency_bench as sb
from saliency_bench.execution.checkpoint import Checkpoint, until_finished
from saliency_bench.models.builtin.edn.architecture import stored_networks
from saliency_bench.models.parts.pretrained import DINOV2_SMALL, VGG16
from saliency_bench.models.trainable import FittedFolder
from tests.support import BENCH, make_study, needs_weights, start_until, write_plugin

SMALL = {
    "center-bias": {},
    "aim": {"patch": 5, "filters": 4},
    "edn": {"networks": stored_networks("published")[:1]},
    "iseel": {"scales": [[64, 96]]},
    "dino-readout": {"patches": 24, "heads": 2, "epochs": 4},
}
SLOW_LEARNER = """
import pathlib, time
import saliency_bench as sb

class Slow(sb.TrainableModel):
    def fit(self, examples, runtime):
        def learn(example):
            with open("seen", "a") as log:
                print(example.stimulus.id, file=log)
            while example.stimulus.id == "e" and pathlib.Path("stall").exists():
                time.sleep(0.01)
            return {"mean": example.picture().pixels.mean((0, 1))}

        each = runtime.map_resumably(learn, examples, "Learning")
        return {"means": np.stack([one["mean"] for one in each])}
"""


def assert_same_weights(first, second):
    np.testing.assert_equal(
        *(FittedFolder.read(Path(folder)).arrays() for folder in (first, second))
    )


def unfinished():
    return list(Path("cache").glob("scratch-*"))


@pytest.mark.parametrize("name", SMALL)
def test_two_datasets_and_an_interruption_give_the_weights_of_one_whole_fit(
    two_studies, monkeypatch, capsys, name
):
    needs_weights(VGG16, DINOV2_SMALL)
    both = make_study(Path("both"), "abcd")
    for study in two_studies:
        shutil.copytree(study.folder / "images", both.folder / "images", dirs_exist_ok=True)
    both.write_table(two_studies[0].rows + two_studies[1].rows)
    sb.fit(name, "both", "whole", parameters=SMALL[name])

    saved, save = [], Checkpoint.save
    last = 9 if name == "dino-readout" else 3  # Within its third epoch.

    def saving(self, part, arrays):
        save(self, part, arrays)
        saved.append(part)
        if len(saved) == last:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "save", saving)
    with pytest.raises(KeyboardInterrupt):
        sb.fit(name, ["one", "two"], "joint", parameters=SMALL[name], jobs=1)
    assert unfinished()
    sb.fit(name, ["one", "two"], "joint", parameters=SMALL[name], jobs=1)
    assert len(saved) == (4 + 2 * 4 if name == "dino-readout" else 4)
    assert "Resuming" in capsys.readouterr().err
    assert not unfinished()
    assert_same_weights("whole", "joint")


def test_a_killed_fit_of_a_plug_in_goes_on_with_reuse(bench, study):
    command = "fit", "-m", f"{write_plugin(SLOW_LEARNER)}:Slow", "-d", "study", "--jobs", 1
    seen = Path("seen")
    Path("stall").touch()
    process = start_until(
        [*BENCH, *command, "--out", "fit"], lambda: seen.exists() and "e" in seen.read_text()
    )
    process.kill()
    process.communicate()
    for path in (Path("stall"), seen):
        path.unlink()
    damaged = next(path for path in unfinished()[0].glob("[!.]*"))
    damaged.write_bytes(damaged.read_bytes()[:-4])
    bench(*command, "--out", "fit", "--reuse")
    assert seen.read_text().split()[1:] == ["e", "f"]
    bench(*command, "--out", "again")
    assert len(seen.read_text().split()) == 3 + 6
    assert_same_weights("fit", "again")


def test_changed_fixations_are_not_resumed(study, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("saliency_bench.fitting.fit.packed", interrupt)
        with pytest.raises(KeyboardInterrupt):
            sb.fit("center-bias", "study", "fit")
    study.write_table(study.rows[4:])
    shares = FittedFolder.read(sb.fit("center-bias", "study", "fit")).arrays()["shares"]
    assert shares.sum((1, 2)).tolist() == [20, *[24] * 5]


@pytest.mark.parametrize(("error", "kept"), [(MemoryError, True), (ValueError, False)])
def test_progress_outlasts_a_lack_of_memory_but_not_a_fault(study, monkeypatch, error, kept):
    def fail(*_):
        raise error

    monkeypatch.setattr("saliency_bench.fitting.fit.packed", fail)
    with pytest.raises(sb.BenchError, match=error.__name__):
        sb.fit("center-bias", "study", "fit")
    assert bool(unfinished()) == kept


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EFBIG])
@pytest.mark.parametrize(
    ("command", "full_at"),
    [
        ("fit --out fit", lambda path, seen: "scratch-" in str(path) and seen == 3),
        ("fit --out fit", lambda path, seen: path.suffix == ".npz"),
        ("fit --out fit", lambda path, seen: path.name == "model.json"),
        ("run --folds 2", lambda path, seen: "entries" in path.parts and seen == 3),
    ],
    ids=["progress", "weights", "record", "a fold's weights"],
)
def test_progress_outlasts_a_full_disk(bench, study, monkeypatch, command, full_at, code):
    plugin = write_plugin(f"{SLOW_LEARNER}\n    def predict(self, image): return image[..., 0]")
    words = *command.split(), "-m", f"{plugin}:Slow", "-d", "study", "--jobs", 1
    (log := Path("seen")).touch()
    write = Path.write_bytes

    def until_full(path, content):
        if full_at(path, len(log.read_text().split())):
            raise OSError(code, os.strerror(code))
        return write(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", until_full)
        assert "progress is kept" in bench(*words, code=2).err
    assert "Resuming" in bench(*words, "--reuse").err
    assert len(log.read_text().split()) <= 6 + 1  # Only the image whose result was not saved.
    assert not unfinished()


def test_a_twin_of_a_running_fit_leaves_its_progress_alone():
    with until_finished("key") as folder:
        Checkpoint(folder).save("part", {"values": np.eye(3)[:, :2].T})
        with until_finished("key") as twin:
            assert twin is None
        np.testing.assert_equal(Checkpoint(folder).load("part")["values"], [[1, 0, 0], [0, 1, 0]])


def test_a_second_step_of_the_same_name_does_not_get_the_outcomes_of_the_first(study):
    step = 'runtime.map_resumably(learn, examples, "Learning")'
    twice = write_plugin(SLOW_LEARNER.replace(step, f"[*{step}, *{step}]"))
    with pytest.raises(sb.BenchError, match="two steps of the fit are called 'Learning'"):
        sb.fit(f"{twice}:Slow", "study", "fit")
