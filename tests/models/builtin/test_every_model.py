"""What every built-in model must satisfy, including agreement with its original program."""

from pathlib import Path

import numpy as np
import pytest

import saliency_bench as sb
from saliency_bench.imaging.read import read_map
from saliency_bench.registry.models import resolve_model
from saliency_bench.registry.plugins import entry_points
from tests.models.builtin.support import load
from tests.support import ROOT, blob, correlation, shared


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
