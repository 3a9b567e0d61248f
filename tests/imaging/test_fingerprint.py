"""Fingerprints find the copies of an image, and no other image."""

import numpy as np
import pytest
from PIL import Image

import saliency_bench as sb
from saliency_bench.imaging.fingerprint import Fingerprints, ImageIdentity
from saliency_bench.imaging.picture import Picture
from saliency_bench.models.trainable import SHIPPED, FittedFolder
from saliency_bench.models.training_record import shipped_images
from tests.fitting.support import altered
from tests.support import shared

ALTERATIONS = [(1, Image.NEAREST), (1 / 3, Image.NEAREST), (1 / 3, Image.LANCZOS), (0.6, Image.BOX)]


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
