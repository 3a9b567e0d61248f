"""Writing maps to files."""

import tracemalloc

import numpy as np

from saliency_bench.imaging.write import encode_map, overlay


def test_files_of_a_large_map_take_little_more_memory_than_the_map():
    plane, pixels = (
        np.random.RandomState(0).rand(1500, 2000).astype("f4"),
        np.zeros((1500, 2000, 3), "u1"),
    )
    overlay(pixels[:2], plane[:2])  # Imports.
    tracemalloc.start()
    overlay(pixels, plane), encode_map(plane, "jpg")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * plane.nbytes
