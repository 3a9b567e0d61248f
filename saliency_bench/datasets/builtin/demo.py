"""Odd-one-out displays with simulated observers, generated from a seed."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from saliency_bench.core import settings
from saliency_bench.core.arrays import Array
from saliency_bench.core.files import write_atomically
from saliency_bench.core.fixations import Fixations
from saliency_bench.datasets.base import Dataset, read_stimuli
from saliency_bench.datasets.source import DatasetSource

_HEIGHT, _WIDTH = 300, 400
_ROWS, _COLUMNS, _CELL = 4, 5, 72
_DISPLAYS_PER_CATEGORY, _TRAINING_DISPLAYS = 6, 4
_OBSERVERS, _FIXATIONS_EACH = 12, 7
_BACKGROUND = 118
_COLOURS = ((215, 50, 45), (45, 175, 70), (50, 90, 225), (235, 205, 50))


class _Item(NamedTuple):
    colour: tuple[int, int, int]
    angle: float
    length: float = 18
    thickness: float = 5


# How strongly each kind of odd item draws the simulated observers.
_PULL = {"brightness": 0.45, "colour": 0.6, "orientation": 0.4, "shape": 0.35, "size": 0.5}


def read_demo(_: Path) -> Dataset:
    """Generate the dataset anew, which takes milliseconds, and rewrite any file that differs."""
    paths, fixations, folder = {}, {}, settings.writable_cache_dir() / "demo"
    for id, content, points in generate():
        fixations[id] = points
        paths[id] = path = folder / f"{id}.ppm"
        if not path.is_file() or path.read_bytes() != content:
            write_atomically(path, content)
    training = frozenset(id for id in paths if int(id[-2:]) <= _TRAINING_DISPLAYS)
    splits = {"train": training, "test": frozenset(paths.keys() - training)}
    stimuli = read_stimuli("demo", paths)
    return Dataset("demo", stimuli, fixations, sigma=12.0, splits=splits, simulated=True)


def generate() -> Iterator[tuple[str, bytes, Fixations]]:
    """Each display's id, file and fixations."""
    generator = np.random.RandomState(2017)
    for category in _PULL:
        for number in range(1, _DISPLAYS_PER_CATEGORY + 1):
            centres, odd, pixels = _display(category, generator)
            # PPM has no compressor whose version could change the dataset's hash.
            content = b"P6 %d %d 255\n" % (_WIDTH, _HEIGHT) + pixels.tobytes()
            points = _simulate_observers(centres, odd, _PULL[category], generator)
            yield f"{category}/{number:02}", content, points


def _display(category: str, generator: np.random.RandomState) -> tuple[Array, int, Array]:
    colour, other_colour = (_COLOURS[index] for index in generator.permutation(len(_COLOURS))[:2])
    common = _Item(colour, generator.randint(12) * np.pi / 12 + 0.05)
    if category == "brightness":
        common = common._replace(colour=(150, 150, 150))
    unusual = {
        "brightness": common._replace(colour=(255, 255, 255)),
        "colour": common._replace(colour=other_colour),
        "orientation": common._replace(angle=common.angle + np.pi / 2),
        "shape": common._replace(length=0, thickness=12.5),
        "size": common._replace(length=21, thickness=10),
    }[category]
    cells = np.indices((_ROWS, _COLUMNS)).reshape(2, -1).T - [(_ROWS - 1) / 2, (_COLUMNS - 1) / 2]
    middle = np.array([_HEIGHT, _WIDTH]) / 2
    centres = (middle + cells * _CELL).astype(int) + generator.randint(-6, 7, cells.shape)
    odd = int(generator.randint(len(centres)))
    pixels = np.full((_HEIGHT, _WIDTH, 3), _BACKGROUND, np.uint8)
    sprites = {item: _sprite(item) for item in (common, unusual)}
    for index, (y, x) in enumerate(centres):
        patch = pixels[y - 32 : y + 33, x - 32 : x + 33]
        sprite, mask = sprites[unusual if index == odd else common]
        np.copyto(patch, sprite, where=mask)
    return centres, odd, pixels


def _sprite(item: _Item) -> tuple[Array, Array]:
    """The pixels and the mask of a bar with round ends and a soft edge."""
    y, x = np.mgrid[-32:33, -32:33]
    along = np.abs(x * np.cos(item.angle) + y * np.sin(item.angle))
    across = y * np.cos(item.angle) - x * np.sin(item.angle)
    distance = np.hypot(np.maximum(along - item.length, 0), across)
    cover = np.clip(item.thickness + 0.37 - distance, 0, 1)[..., None]
    sprite = np.rint(_BACKGROUND + cover * (np.array(item.colour) - _BACKGROUND))
    return sprite.astype(np.uint8), cover > 0


def _simulate_observers(
    centres: Array, odd: int, pull: float, generator: np.random.RandomState
) -> Fixations:
    """Each fixation goes to the odd item or, with a bias to the centre, to any item."""
    offsets = (centres - [_HEIGHT / 2, _WIDTH / 2]) / [_HEIGHT, _WIDTH]
    interest = np.exp(-0.5 * (offsets**2).sum(axis=1) / 0.2**2)
    interest *= (1 - pull) / interest.sum()
    interest[odd] += pull
    targets = generator.choice(len(centres), _OBSERVERS * _FIXATIONS_EACH, p=interest)
    y, x = np.rint(centres[targets] + generator.normal(0, 9, (len(targets), 2))).T
    return Fixations(x, y, np.repeat(np.arange(1, _OBSERVERS + 1), _FIXATIONS_EACH))


DEMO = DatasetSource(
    "demo", "30 odd-one-out displays in 5 categories, simulated observers; no download", read_demo
)
