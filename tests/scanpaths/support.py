"""OSIE's scanpaths as the original programs read them, and random ones."""

from functools import cache

import numpy as np

from saliency_bench.datasets.builtin.osie_layout import read_trials
from tests.support import shared

OSIE_SIZE = (600, 800)


@cache
def osie_paths():
    """For each image, the observers' paths in the file's own coordinates."""
    paths = {}
    for image, own in read_trials(shared("data/osie/data/eye/fixations.mat"), shift=0).items():
        rows = np.column_stack([own.x, own.y, own.duration])
        paths[image] = [rows[own.subject == observer] for observer in np.unique(own.subject)]
    return paths


def random_paths(seed, lengths, size=(480, 700)):
    generator = np.random.RandomState(seed)
    return [generator.uniform((0, 0, 10), (size[1], size[0], 400), (n, 3)) for n in lengths]
