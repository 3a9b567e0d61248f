"""The contract for every registered model, and agreement with the original programs."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import saliency_bench as sb
from saliency_bench.imaging.read import read_map, read_rgb
from saliency_bench.models.builtin import edn, unisal
from saliency_bench.models.parts.gist import gist
from saliency_bench.models.parts.pretrained import CLIP_BASE, DETR, DINOV2_SMALL, VGG16
from saliency_bench.registry.models import resolve_model
from saliency_bench.registry.plugins import entry_points
from tests.support import ROOT, blob, correlation, needs_weights, shared, write_files

WEIGHTS = {
    "iseel": [VGG16],
    "dino-ensemble": [DINOV2_SMALL, CLIP_BASE],
    "dino-readout": [DINOV2_SMALL],
    "judd": [DETR],
}


def load(name, **parameters):
    needs_weights(*WEIGHTS.get(name, []))
    if name == "edn-2014":
        parameters["weights"] = shared("reference/models/edn-weights")
    if name.startswith("unisal"):
        parameters["weights"] = shared("reference/models/unisal-weights")
    return sb.load_model(name, **parameters)


@pytest.mark.parametrize("name", sorted(entry_points("models")))
def test_contract(name):
    sb.testing.check_model(load(name))


@pytest.mark.parametrize(
    "name", ["itti-koch", "gbvs", "aim", "fes", "bms", "covsal", "aws", "judd", "edn"]
)
def test_a_lone_red_disc_is_salient(name):
    image = np.random.RandomState(0).randint(100, 130, (240, 320, 3), np.uint8)
    disc = blob((240, 320), 100, 200, 14) > 0.5
    image[disc] = (250, 20, 20)
    assert sb.metrics.auc(load(name).predict(image), np.argwhere(disc)[:, ::-1]) > 0.9


@pytest.mark.parametrize(
    ("reference", "name", "parameters", "least"),
    [
        ("itti-koch", "itti-koch", {}, 0.999),
        ("gbvs", "gbvs", {}, 0.99),
        ("aim", "aim", {}, 0.98),
        ("fes", "fes", {}, 0.99),
        ("fes-flat-prior", "fes", {"prior": "flat"}, 0.999),
        ("bms", "bms", {}, 0.96),
        ("covsal-covariances", "covsal", {}, 0.995),
        ("covsal-sigma-points", "covsal", {"variant": "sigma-points"}, 0.995),
    ],
)
@pytest.mark.parametrize("image", ["1001", "1002", "1003"])
def test_agreement_with_the_original(reference, name, parameters, least, image):
    theirs = read_map(shared(f"reference/models/{reference}/{image}.png"))
    ours = load(name, **parameters).predict(shared(f"data/osie/data/stimuli/{image}.jpg"))
    assert correlation(ours, theirs) >= least
    if name == "aim":  # Its dark frame alone correlates highly.
        assert correlation(ours[30:-30, 30:-30], theirs[30:-30, 30:-30]) >= least


def test_edn_2014_gives_the_authors_maps():
    model, images = (
        load("edn-2014"),
        shared("data/partial/toronto/eyetrackingdata/fixdens/Original Image Set"),
    )
    agreement = [
        correlation(model.predict(images / path.name), read_map(path))
        for path in shared("reference/models/edn").iterdir()
    ]
    assert len(agreement) == 13
    assert min(agreement) >= 0.999


def test_edn_2014_downloads_checked_weights(server, monkeypatch):
    folder, image = shared("reference/models/edn-weights"), np.eye(40, dtype=np.uint8) * 255
    monkeypatch.setattr(edn, "RELEASE_URL", server.url)
    server.files = {f"/{path.name}": b"1\n" + path.read_bytes() for path in folder.iterdir()}
    with pytest.raises(sb.BenchError, match=r"checksum.*--set weights=DIR"):
        sb.load_model("edn-2014", center=False).predict(image)
    server.files = {f"/{path.name}": path.read_bytes() for path in folder.iterdir()}
    downloaded = sb.load_model("edn-2014", center=False).predict(image)
    np.testing.assert_array_equal(downloaded, load("edn-2014", center=False).predict(image))


def test_edn_2014_knows_the_images_of_mit1003_without_a_copy_of_it(study):
    with Image.open(shared("data/mit1003/ALLSTIMULI/i2201034412.jpeg")) as image:
        image.reduce(2).save(study.folder / "images" / "d.png")
    with pytest.raises(sb.BenchError, match=r"trained on 1 of these 6.*mit1003"):
        sb.evaluate("edn-2014", study.folder)


def test_edn_filters_have_the_published_values():
    from saliency_bench.models.builtin.edn.features import filter_bank

    np.testing.assert_allclose(
        filter_bank(32, 3, 3)[0, 0, 0], [-0.04803431, 0.34687187, 0.19696230], atol=1e-8
    )
    np.testing.assert_allclose(
        filter_bank(16, 7, 32)[0, 0, 0, :3], [-0.01071893, 0.03889549, 0.02006145], atol=1e-8
    )


@pytest.mark.parametrize("image", ["1001", "1002", "1003"])
def test_gist_equals_lmgist(image):
    expected = np.loadtxt(shared(f"reference/models/gist/{image}.csv"), delimiter=",", skiprows=1)[
        :, 0
    ]
    np.testing.assert_allclose(
        gist(read_rgb(shared(f"data/osie/data/stimuli/{image}.jpg"))), expected, atol=1e-4
    )


@pytest.mark.parametrize("name", ["edn", "judd", "dino-readout"])
def test_shipped_read_outs_never_saw_the_test_split(name):
    osie = sb.load_dataset("osie", shared("data"))
    assert {*resolve_model(name).model.training().file_hashes} == {
        s.content_hash for s in osie.select("train")
    }


@pytest.mark.parametrize(
    "path",
    sorted({*(ROOT / "models").rglob("*.toml")} - {*ROOT.glob("models/*/pyproject.toml")}),
    ids=lambda path: path.name,
)
def test_parameter_files_are_valid(path):
    assert resolve_model(path).label == path.stem


def test_every_model_and_dataset_has_a_card():
    for kind in ("models", "datasets"):
        cards = {path.stem for path in Path(ROOT, kind).glob("*.md")}
        assert set(entry_points(kind)) - cards <= {
            *("edn-2014", "cat2000-test", "coco-freeview-test", "salicon-2015", "unisal-mit1003")
        }


@pytest.mark.parametrize("name", ["unisal", "unisal-mit1003"])
def test_unisal_gives_the_authors_maps(name):
    model = load(name)
    for image in ("1501", "1502", "1503"):
        ours = model.predict(shared(f"data/osie/data/stimuli/{image}.jpg"))
        theirs = read_map(shared(f"reference/models/{name}/{image}.png"))
        assert correlation(ours, theirs) >= 0.9999
        np.testing.assert_allclose(ours / ours.max(), theirs / theirs.max(), atol=1e-3)


def test_unisal_opens_only_the_authors_file(server, monkeypatch):
    monkeypatch.setattr(unisal, "RELEASE_URL", server.url)
    server.files = {"/weights_best.pth": b"a pickle"}
    for parameters in ({}, {"weights": write_files(Path("w"), {"weights_best.pth": b"a pickle"})}):
        with pytest.raises(sb.BenchError, match="where sha256:4a915741"):
            sb.load_model("unisal", **parameters).predict(np.eye(40))


def test_unisal_mit1003_is_not_scored_on_mit1003():
    with pytest.raises(sb.BenchError, match="trained on 2 of these 2"):
        sb.evaluate("unisal-mit1003", "mit1003", limit=2, data_dir=shared("data"))
