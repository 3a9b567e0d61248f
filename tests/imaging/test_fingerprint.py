"""Fingerprints find the copies of an image, and no other image."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

import saliency_bench as sb
from saliency_bench.imaging.fingerprint import Fingerprints, ImageIdentity, group_copies
from saliency_bench.imaging.picture import Picture
from saliency_bench.models.trainable import SHIPPED, FittedFolder
from saliency_bench.models.training_record import shipped_images
from tests.fitting.support import CHANGES, altered, cropped, scene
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
    for position in range(0, len(stimuli), len(stimuli) // 10):
        for alteration in ALTERATIONS:
            copy = Image.open(altered(stimuli[position].path, *alteration))
            assert list(known.copies_of(fingerprint(copy))) == [position]


def test_among_osie_and_mit1003_only_one_picture_is_there_twice():
    stored = FittedFolder.read(SHIPPED / "iseel").training.fingerprints
    stored = stored + shipped_images("mit1003").fingerprints
    known = Fingerprints(stored)
    groups = {tuple(known.copies_of(one)) for one in stored}
    assert [group for group in groups if len(group) > 1] == [(278, 373)]  # OSIE 1279 and 1374


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_copy_and_its_original_find_each_other(change):
    originals = [Image.open(stimulus.path) for stimulus in sb.load_dataset("demo").stimuli[::7]]
    originals += [scene(seed) for seed in range(5)]
    before = [fingerprint(image) for image in originals]
    after = [fingerprint(CHANGES[change](image)) for image in originals]
    for stored, asked in ((before, after), (after, before)):
        assert [Fingerprints(stored).copies_of(one) for one in asked] == [[n] for n in range(10)]


def display(items, background="grey"):
    image = Image.new("RGB", (640, 480), background)
    for centre, colour in items:
        ImageDraw.Draw(image).circle(centre, 14, colour)
    return image


def page(lines, random):
    image, font = display([], "white"), ImageFont.load_default(14)
    for line in range(lines):
        words = ("".join(random.choice(list("etaoinshrdlu"), n)) for n in random.randint(2, 9, 30))
        ImageDraw.Draw(image).text((50, 40 + 20 * line), " ".join(words)[:80], "black", font)
    return image


def look_alikes():
    random = np.random.RandomState(0)
    grid = 60 + 100 * np.indices((6, 4)).reshape(2, -1).T + random.randint(-15, 16, (24, 2))
    colours = ["red", "green", "yellow", "white", "black", "magenta"]

    def search(odd, colour, shift=0):
        return display(
            ((x + shift, y), colour) if n == odd else ((x, y), "blue")
            for n, (x, y) in enumerate(grid.tolist())
        )

    return {
        "colour of one item": [search(9, colour) for colour in colours],
        "which item is odd": [search(4 * n, "red") for n in range(6)],
        "place of one item": [search(4 * n, "blue", 35) for n in range(6)],
        "place of the only item": [display([((200, 60 * n), "red")]) for n in range(1, 7)],
        "colour of the only item": [display([((320, 240), colour)]) for colour in colours],
        "plain images": [display([], colour) for colour in colours],
        "pages": [page(20, random) for _ in range(6)],
        "sentences": [page(1, random) for _ in range(6)],
    }


def test_look_alike_stimuli_are_not_copies():
    for kind, images in look_alikes().items():
        assert len(set(group_copies([fingerprint(image) for image in images]))) == 6, kind


def test_every_one_of_many_copies_is_found():
    copies = [fingerprint(cropped(scene(0), (n / 1000, 0, 0, 0))) for n in range(40)]
    assert Fingerprints(copies).copies_of(copies[0]) == list(range(40))
