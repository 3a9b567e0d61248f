import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import saliency_bench as sb
from tests.support import BENCH, ROOT, save_image, write_files, write_plugin


def test_an_installed_package_adds_all_three_kinds_and_a_broken_one_stops_nothing(tmp_path):
    site = tmp_path / "site"
    install = "install", "--no-deps", "--no-index", "--no-build-isolation", "--target", site
    subprocess.run(
        [sys.executable, "-m", "pip", *install, ROOT / "models" / "plugin-example"], check=True
    )
    broken = {
        "broken.py": b"import a_missing_library",
        "broken-1.0.dist-info/METADATA": b"Name: broken\nVersion: 1.0\n",
        "broken-1.0.dist-info/entry_points.txt": (
            b"[saliency_bench.models]\nbad = broken:M\ngaussian = broken:M\n"
        ),
    }
    environment = os.environ | {"PYTHONPATH": str(write_files(site, broken))}

    def run(line):
        return subprocess.run(
            [*BENCH, *line.split()], capture_output=True, text=True, env=environment
        )

    listing = run("list")
    assert listing.returncode == 0
    for text in (
        "local-contrast",
        "demo-colour",
        "top-decile",
        "No module named 'a_missing_library'",
    ):
        assert text in listing.stdout
    record = json.loads(
        run("run -m local-contrast -m gaussian -d demo-colour --metric top-decile --json").stdout
    )
    assert record["dataset"]["images"] == 6
    assert (
        record["summary"]["local-contrast"]["top-decile"]
        > record["summary"]["gaussian"]["top-decile"]
    )
    assert "a_missing_library" in run("run -m bad -d demo").stderr


def test_every_kind_of_model_gives_the_same_scores(study):
    import torch

    class Module(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.dropout = torch.nn.Dropout()

        def forward(self, batch):
            return self.dropout(batch.mean(1, keepdim=True))

    class Declared(sb.Model):
        def predict(self, image):
            return image.mean(axis=2)

    file = write_plugin("""
        print("chatter")

        class Plain:
            def __init__(self, sign=-1):
                self.sign = sign

            def predict(self, image):
                image //= 1
                return self.sign * image.mean(axis=2)
        """)
    Path("mine.toml").write_text(f'model = "{file}:Plain"\n[parameters]\nsign = 1\n')
    module = Module()
    models = [
        lambda image: image.mean(axis=2),
        module,
        Declared(),
        "mine.toml",
        sb.load_model(f"{file}:Plain", sign=1),
    ]
    nss = sb.evaluate(models, study.folder, ["nss"]).summary().nss
    assert list(nss) == pytest.approx([nss.iloc[0]] * 5)
    assert nss.iloc[0] > 2
    assert module.training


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


@pytest.mark.parametrize(("file_format", "mode"), [("png", "I;16"), ("jpg", "L"), ("npy", None)])
def test_predict_writes_a_map_for_each_image(bench, study, file_format, mode):
    single = save_image(Path("portrait.jpeg"), np.zeros((50, 30), np.uint8))
    bench(
        "predict",
        "-m",
        "gaussian",
        study.folder / "images",
        single,
        "--out",
        "out",
        "--format",
        file_format,
        "--overlay",
    )
    assert {path.stem for path in Path("out").glob(f"*.{file_format}")} == {*study.maps, "portrait"}
    path = Path(f"out/portrait.{file_format}")
    written = np.asarray(Image.open(path)) if mode else np.load(path)
    expected = sb.load_model("gaussian").predict(single)
    np.testing.assert_allclose(
        written / written.max(), expected / expected.max(), atol=0.01 if mode == "L" else 1e-4
    )
    assert mode is None or Image.open(path).mode == mode
    assert Image.open("out/overlays/portrait.jpg").size == (30, 50)


def test_predict_never_replaces_an_image_or_one_map_with_another(bench, study):
    images = study.folder / "images"
    before = (images / "d.png").read_bytes()
    assert (
        "would replace" in bench("predict", "-m", "gaussian", images, "--out", images, code=2).err
    )
    assert (images / "d.png").read_bytes() == before
    assert (
        "same file"
        in bench("predict", "-m", "gaussian", images, study.maps_folder, "--out", "out", code=2).err
    )


def test_predict_replaces_its_own_maps_but_no_other_image(bench):
    pixels = np.zeros((20, 30, 3), np.uint8)
    command = "predict", "-m", "gaussian", save_image(Path("p/a.jpg"), pixels), "--out", "p"
    bench(*command)
    bench(*command)
    before = save_image(Path("p/a.png"), pixels).read_bytes()
    assert "did not write" in bench(*command, code=2).err
    assert Path("p/a.png").read_bytes() == before
