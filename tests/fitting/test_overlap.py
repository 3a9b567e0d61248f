"""The guard against scoring on training images, and on copies of them."""

import json
import shutil
from pathlib import Path

import pytest

import saliency_bench as sb
from saliency_bench.models.trainable import SHIPPED, FittedFolder
from tests.fitting.support import LEARNER, altered, with_copy
from tests.support import DATA, make_study, read_rows, write_plugin


def test_all_shipped_weights_have_fingerprints():
    folders = [path.parent for path in SHIPPED.glob("*/model.json")]
    assert len(folders) >= 6
    assert not any(FittedFolder.read(folder).training.limited_to for folder in folders)


def test_a_recompressed_training_image_is_refused(bench, study, tmp_path):
    sb.fit(f"{write_plugin(LEARNER)}:Memory", "study", "mine", limit=2)
    other = make_study(tmp_path / "other", ids=("p", "q", "r"), seed=1)
    assert "none of these images" in bench("run", "-m", "mine", "-d", "other").out
    with_copy(other, study.folder / "images" / "12.png", "q")
    error = bench("run", "-m", "mine", "-d", "other", code=2).err
    assert all(part in error for part in ("1 of these 3", "--split", "--folds", "--allow-overlap"))
    bench("run", "-m", "mine", "-d", "other", "--allow-overlap", "--out", "out")
    assert {row["model"] for row in read_rows("out/scores.csv")} == {"mine [overlap]"}


def test_a_fit_without_fingerprints_claims_only_what_it_knows(study):
    old = DATA / "formats" / "fitted-1"
    assert "fingerprints" not in json.loads((old / "model.json").read_text())["training"]
    assert "no exact copy" in str(sb.evaluate(old, "study", ["nss"]))
    assert "including 5 of these 30" in str(sb.evaluate(old, "demo", ["nss"]))


def test_leave_one_out_leaves_out_copies_too(study):
    with_copy(study, study.folder / "images" / "e.png", "f")
    whole = sb.evaluate(sb.fit("center-bias", "study", "all"), "study", ["nss"])
    without = sb.evaluate(sb.fit("center-bias", "study", "four", limit=4), "study", ["nss"])
    assert list(whole.scores.nss[4:]) == list(without.scores.nss[4:])
    assert whole.scores.nss[0] != without.scores.nss[0]


def test_a_torch_module_can_declare_its_training_split(study):
    import torch

    class Network(torch.nn.Module):
        trained_on = "demo:train"

        def forward(self, batch):
            return batch.mean(1)

    with pytest.raises(sb.BenchError, match="trained on 20 of these 30"):
        sb.evaluate(Network(), "demo", ["nss"])
    result = sb.evaluate(Network(), "demo", ["nss"], split="test")
    assert result.record["models"][0]["trained_on"] == "demo:train"
    original = sb.load_dataset("demo").stimuli[0].path
    (study.folder / "images" / "extra.jpg").write_bytes(altered(original, 0.5).getvalue())
    study.write_table([*study.rows, ("extra", "s0", 90, 70)])
    with pytest.raises(sb.BenchError, match=r"trained on 1 of these 7.*extra"):
        sb.evaluate(Network, "study", ["nss"])


@pytest.mark.parametrize(
    ("declared", "outcome"),
    [
        ("copy", "trained on 6 of these 6"),
        ("study", "trained on 6 of these 6"),
        ("osei:train", "Did you mean 'osie'"),
        ("demo:trian", "Did you mean 'train'"),
        ("osie:train", "whose images are not here"),
        ("imagenet", "whose images are not here"),
    ],
)
def test_a_parameter_file_can_declare_it(study, declared, outcome):
    shutil.copytree("study", "elsewhere/copy")
    Path("elsewhere/p.toml").write_text(f'model = "gaussian"\ntrained_on = "{declared}"')
    try:
        text = str(sb.evaluate("elsewhere/p.toml", "study", ["nss"]))
    except sb.BenchError as error:
        text = str(error)
    assert outcome in text
