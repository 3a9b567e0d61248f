"""Drawing scanpaths."""

import numpy as np

from saliency_bench.imaging.numbered_paths import with_paths


def test_a_path_is_drawn_where_it_lies_and_nowhere_else():
    path = np.array([[100.0, 50], [700, 50]])
    drawn = np.asarray(with_paths(np.full((60, 80, 3), 99, np.uint8), [path], (600, 800), 400))
    rows, columns = np.nonzero((drawn != 99).any(axis=2))
    assert drawn.shape == (300, 400, 3)
    box = [rows.min(), rows.max(), columns.min(), columns.max()]
    np.testing.assert_allclose(box, [25 - 9, 25 + 9, 50 - 9, 350 + 9], atol=1)


def test_the_discs_leave_most_of_a_narrow_image_free():
    grey = np.full((200, 2000, 3), 99, np.uint8)
    drawn = np.asarray(with_paths(grey, [np.array([[1000.0, 100]])], (200, 2000), 2000, radius=30))
    assert 15 < (drawn != 99).any(axis=(1, 2)).sum() < 25
