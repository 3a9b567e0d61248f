"""The guard against scoring on training images, and on copies of them."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import saliency_bench as sb
from saliency_bench.imaging.fingerprint import Fingerprints, ImageIdentity
from saliency_bench.imaging.picture import Picture
from saliency_bench.models.trainable import SHIPPED, FittedFolder
from saliency_bench.models.training_record import shipped_images
from tests.scoring.test_runner import LEARNER
from tests.support import DATA, make_study, read_rows, shared, write_plugin

ALTERATIONS = [(1, Image.NEAREST), (1 / 3, Image.NEAREST), (1 / 3, Image.LANCZOS), (0.6, Image.BOX)]


def altered(path, factor, resampling=Image.BICUBIC):
    content = io.BytesIO()
    with Image.open(path) as image:
        size = round(image.width * factor), round(image.height * factor)
        image.resize(size, resampling).save(content, "JPEG", quality=50)
    return content


def fingerprint(image):
    return ImageIdentity.of(Picture(image)).fingerprint


@pytest.mark.parametrize("name", ["demo", "osie", "mit1003"])
def test_each_copy_finds_its_original_and_nothing_else(name):
    stimuli = sb.load_dataset(name, None if name == "demo" else shared("data")).stimuli
    if name == "demo":
        stored = [fingerprint(stimulus) for stimulus in stimuli]
    else:
        stored = (
            shipped_images(name) or FittedFolder.read(SHIPPED / "iseel").training
        ).fingerprints
        stimuli = stimuli if name == "osie" else sorted(stimuli, key=lambda s: str(s.path))
    known = Fingerprints(stored)
    for position in range(0, len(stimuli), len(stimuli) // 30):
        for alteration in ALTERATIONS:
            copy = Image.open(altered(stimuli[position].path, *alteration))
            assert list(known.copies_of(fingerprint(copy))) == [position]


def test_among_osie_and_mit1003_only_one_picture_is_there_twice():
    stored = FittedFolder.read(SHIPPED / "iseel").training.fingerprints
    stored = stored + shipped_images("mit1003").fingerprints
    known = Fingerprints(stored)
    groups = {tuple(known.copies_of(one).tolist()) for one in stored}
    assert [group for group in groups if len(group) > 1] == [(278, 373)]  # OSIE 1279 and 1374


def test_all_shipped_weights_have_fingerprints():
    folders = [path.parent for path in SHIPPED.glob("*/model.json")]
    assert len(folders) >= 6
    assert all(FittedFolder.read(folder).training.knows_altered_copies for folder in folders)


def with_copy(study, original, id):
    (study.folder / "images" / f"{id}.png").unlink()
    (study.folder / "images" / f"{id}.jpg").write_bytes(altered(original, 1).getvalue())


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


def test_folds_keep_copies_together(study):
    with_copy(study, study.folder / "images" / "e.png", "f")
    model = f"{write_plugin(LEARNER)}:Memory"
    with pytest.raises(sb.BenchError, match="the 5 distinct images"):
        sb.evaluate(model, "study", ["nss"], folds=6)
    without = sb.evaluate(
        sb.fit(model, "study", "four", limit=4), "study", ["nss"], allow_overlap=True
    )
    folded = sb.evaluate(model, "study", ["nss"], folds=5)
    assert list(folded.scores.nss[4:]) == list(without.scores.nss[4:])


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


def test_pages_of_text_are_not_taken_for_each_other():
    stream, pages = np.random.RandomState(0), []
    for _ in range(20):
        page = np.full((600, 800), 255, np.uint8)
        for top in range(60, 540, 24):
            page[top : top + 10, 80:720] = 255 * (
                stream.rand(10, 640) > 0.4 * (stream.rand(80) > 0.2).repeat(8)
            )
        pages.append(fingerprint(page))
    assert [list(Fingerprints(pages).copies_of(page)) for page in pages] == [[n] for n in range(20)]
