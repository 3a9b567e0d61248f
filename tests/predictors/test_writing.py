"""`predict` deletes no map, and leaves no folder with the maps of two models."""

import shutil
from pathlib import Path

import pytest
import torch

import saliency_bench as sb
from tests.support import write_plugin

PLUGIN = """
from pathlib import Path

def model(image):
    Path("called").touch()
    return image[..., int(Path("channel").read_text())] + 1.0
"""
OWN = "plugin.py:model"


def contents():
    return {p.relative_to("out").as_posix(): p.read_bytes() for p in Path("out").rglob("*.*")}


@pytest.fixture
def predict(bench, study):
    """Runs the command on some images. If a `refusal` is expected, nothing may change."""
    write_plugin(PLUGIN)
    Path("channel").write_text("0")

    def run(model, ids, options="", refusal=None):
        before, images = contents(), (f"study/images/{id}.png" for id in ids)
        words = "predict", "-m", model, *images, *options.split(), "--out", "out"
        error = bench(*words, code=2 if refusal else 0).err
        if refusal:
            assert refusal in error
            assert "Choose another --out, or delete" in error
            assert contents() == before

    return run


def test_the_same_model_adds_maps_and_deletes_none(predict):
    predict(OWN, "de", "--overlay")
    first = contents()
    predict(OWN, "d")
    predict(OWN, "f", "--format npy")
    predict(OWN, "e", "--opacity 0.2")
    assert contents().keys() == {*first, "f.npy"}
    assert contents()["overlays/e.jpg"] != first["overlays/e.jpg"]


@pytest.mark.parametrize("ids", ["de", "d", "f"])
def test_another_model_is_refused_before_any_work(predict, ids):
    predict("gaussian", "de")
    predict("gaussian", ids, "--set sigma=0.1", refusal="another model")
    predict(OWN, ids, refusal="another model")
    assert not Path("called").exists()
    for path in Path("out").glob("*.png"):
        path.unlink()
    predict(OWN, ids)


def test_other_code_settings_or_format_are_refused(predict):
    predict(OWN, "de")
    predict(OWN, "d", "--format npy", refusal="another --format")
    predict(OWN, "f", "--kind density", refusal="settings")
    Path("other").mkdir()
    predict(f"{write_plugin(PLUGIN, 'other/plugin.py')}:model", "f", refusal="another model")
    write_plugin(f"{PLUGIN}# A comment")
    predict(OWN, "f", refusal="other code")


def test_a_change_that_only_the_maps_show_replaces_all_or_nothing(predict):
    predict(OWN, "de")
    first = contents()
    Path("channel").write_text("1")
    predict(OWN, "df", refusal="only in part")
    predict(OWN, "de")
    assert all(contents()[name] != first[name] for name in ("d.png", "e.png"))


def test_a_change_of_the_cache_key_is_another_model(predict):
    write_plugin(f"{PLUGIN}model.cache_key = Path('channel')")
    predict(OWN, "d")
    Path("channel").write_text("1")
    predict(OWN, "e", refusal="another model")


def test_python_objects_are_told_apart(study):
    pairs = {
        "functions": (
            lambda image: image[..., 0],
            lambda image: image[..., 1],
        ),
        "modules": [torch.nn.Conv2d(3, 1, 1) for _ in range(2)],
    }
    for out, (first, second) in pairs.items():
        for id in "de":
            sb.predict(first, f"study/images/{id}.png", out=out, kind="map")
        with pytest.raises(sb.BenchError, match="another model"):
            sb.predict(second, "study/images/f.png", out=out, kind="map")


def test_saved_maps_are_known_by_their_folder(study):
    for limit in (2, 4):
        sb.predict(study.maps_folder, dataset="study", limit=limit, out="out")
    with pytest.raises(sb.BenchError, match="another model"):
        sb.predict(Path(shutil.copytree(study.maps_folder, "others")), dataset="study", out="out")


def test_a_command_that_finishes_second_does_not_mix_its_maps_in(study):
    def overtaken(image):
        sb.predict("gaussian", "study/images/e.png", out="out")
        return image[..., 0]

    with pytest.raises(sb.BenchError, match="another model"):
        sb.predict(overtaken, "study/images/d.png", out="out")
    assert [path.name for path in Path("out").glob("*.png")] == ["e.png"]
