"""A small stand-in for a benchmark's test set."""

from pathlib import Path

import numpy as np
import pytest

from saliency_bench.datasets.builtin import cat2000
from tests import layouts
from tests.support import encoded, write_files


@pytest.fixture
def test_set(monkeypatch):
    monkeypatch.setattr(cat2000, "IMAGES_PER_CATEGORY", 1)
    write_files(Path("data/cat2000"), layouts.cat2000(1, test=True))
    plane = np.arange(27 * 48, dtype=np.uint16).reshape(layouts.SHAPE)
    return {
        f"{category}/002.png": encoded(plane + n, "PNG")
        for n, category in enumerate(cat2000.CATEGORIES)
    }
