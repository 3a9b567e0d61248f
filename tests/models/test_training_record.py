"""Fits of every release open, and each says which copies it can recognise."""

import pytest
from PIL import Image

import saliency_bench as sb
from saliency_bench.imaging.fingerprint import ImageIdentity
from saliency_bench.imaging.picture import Picture
from saliency_bench.models.trainable import FittedFolder
from saliency_bench.models.training_record import TrainingRecord
from tests.fitting.support import CHANGES, altered, scene
from tests.support import DATA

# Each sample is center-bias, fitted on the first five images of demo.
SAMPLES = {
    "fitted-1": ({"exact"}, "no exact copy of these images"),
    "fitted-1-fingerprints": (
        {"exact", "resized", "mirrored"},
        "no exact, resized, recompressed or mirrored copy of these images",
    ),
    "fitted-2": ({"exact", "resized", "mirrored", "padded"}, "found none of these images"),
}


def identity(image):
    return ImageIdentity.of(Picture(image))


def copies_of_third_image():
    path = sb.load_dataset("demo").stimuli[2].path
    return {
        "exact": identity(path),
        "resized": identity(Image.open(altered(path, 0.5))),
        "mirrored": identity(CHANGES["mirrored"](Image.open(path))),
        "padded": identity(CHANGES["letterbox"](Image.open(path))),
    }


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_stored_fit_finds_what_its_note_says(sample, study):
    kinds, note = SAMPLES[sample]
    training = FittedFolder.read(DATA / "formats" / sample).training
    for kind, copy in copies_of_third_image().items():
        assert training.copies_of(copy) == ([2] if kind in kinds else []), kind
    text = str(sb.evaluate(DATA / "formats" / sample, "study", ["nss"]))
    assert note in text
    assert ("earlier release" in text) == (sample != "fitted-2")


def test_a_fit_that_continues_from_older_fits_keeps_each_image_in_its_position():
    oldest, old = (FittedFolder.read(DATA / "formats" / name).training for name in [*SAMPLES][:2])
    new = TrainingRecord.on("scenes", [identity(scene(seed)) for seed in range(3)])
    assert new.after(old).limited_to == old.limited_to
    mixed = TrainingRecord.model_validate_json(new.after(old.after(oldest)).model_dump_json())
    assert mixed.limited_to == "exact"
    assert mixed.copies_of(identity(CHANGES["grey"](scene(1)))) == [1]
    found = {kind: mixed.copies_of(copy) for kind, copy in copies_of_third_image().items()}
    assert found == {"exact": [5, 10], "resized": [5], "mirrored": [5], "padded": []}
