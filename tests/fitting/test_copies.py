"""A model that only memorises its training images gains nothing from altered copies of them."""

from pathlib import Path

import pytest

import saliency_bench as sb
from tests.fitting.support import CHANGES, scene
from tests.support import write_plugin

MEMORISER = """
from pathlib import Path
from PIL import Image
import saliency_bench as sb

# It recognises every copy without fail, because it can look up the file's name.
FILES = Path(__file__).parent.glob("both/images/*")
SCENES = {Image.open(file).convert("RGB").tobytes(): file.stem.split("-")[0] for file in FILES}

class Memoriser(sb.TrainableModel):
    unused: float = 0.0

    def search_space(self, training_images):
        return [sb.Stage("any", lambda trial, _: {"unused": trial.suggest_float("unused", 0, 1)})]

    def fit(self, examples, runtime):
        return {SCENES[e.picture().pixels.tobytes()]: e.density() for e in examples}

    def load(self, runtime):
        known = self.fitted().arrays()

        def recall(image):
            density = known.get(SCENES[image.tobytes()], np.ones((8, 8))).astype("f4")
            return np.array(Image.fromarray(density).resize(image.shape[1::-1], Image.NEAREST))

        return recall
"""


def write_study(name, images):
    """All copies of scene n are looked at in one place, which no other scene shares."""
    Path(name, "images").mkdir(parents=True)
    rows = ["image,subject,x,y"]
    for (n, copy), image in images.items():
        image.save(f"{name}/images/scene{n}-{copy}.png")
        x, y = image.width * (0.2 + 0.2 * (n % 4)), image.height * (0.25 + 0.25 * (n // 4))
        rows += [f"scene{n}-{copy},s{k},{x + k:.0f},{y - k:.0f}" for k in range(3)]
    Path(name, "fixations.csv").write_text("\n".join(rows))
    Path(name, "dataset.toml").write_text('sigma = 8\nplacement = "centered"\ny_axis = "down"\n')


@pytest.fixture
def memoriser():
    originals = {(n, "original"): scene(n) for n in range(len(CHANGES))}
    copies = {(n, "copy"): change(scene(n)) for n, change in enumerate(CHANGES.values())}
    for name, images in {
        "originals": originals,
        "copies": copies,
        "both": originals | copies,
    }.items():
        write_study(name, images)
    return f"{write_plugin(MEMORISER)}:Memoriser"


def test_the_guard_refuses_every_copy(memoriser):
    sb.fit(memoriser, "originals", "fit")
    with pytest.raises(sb.BenchError, match="trained on 11 of these 11"):
        sb.evaluate("fit", "copies", ["nss"])
    assert sb.evaluate("fit", "copies", ["nss"], allow_overlap=True).scores.nss.mean() > 3


def test_it_scores_at_chance_under_folds(memoriser):
    assert list(sb.evaluate(memoriser, "both", ["nss"], folds=5).scores.nss) == [0] * 22


def test_it_scores_at_chance_in_tuning(memoriser):
    assert {trial.score for trial in sb.tune(memoriser, "both", "nss", trials=1).trials} == {0}


@pytest.mark.usefixtures("memoriser")
def test_leave_one_out_leaves_out_the_copy_too():
    # With a narrow kernel, center-bias has a peak at a scene's place only if it learned the scene.
    sb.fit("center-bias", "copies", "fit", parameters={"bandwidth": 0.01})
    result = sb.evaluate("fit", "originals", ["nss"])
    assert "including 11 of these 11" in " ".join(result.notes())
    assert result.scores.nss.max() < 0.5
