"""Against what the original programs gave on OSIE."""

import numpy as np
import pytest

import saliency_bench as sb
from tests.scanpaths.support import OSIE_SIZE, osie_paths
from tests.support import DATA, read_rows, shared


def test_single_pairs_equal_the_original_programs():
    rows = read_rows(DATA / "expected" / "scanpath-pairs.csv")
    centres = {image: sb.scanpaths.clusters(osie_paths()[image]) for image in _images(rows)}
    assert len(rows) == 200
    for row in rows:
        paths = osie_paths()[row["image"]]
        a, b = (paths[int(row[f"observer_{s}"]) - 1][: int(row[f"length_{s}"])] for s in "ab")
        five = sb.scanpaths.multimatch(a, b, OSIE_SIZE)
        found = {f"mm_{name}": score for name, score in five._asdict().items()}
        found["scanmatch_duration"] = sb.scanpaths.scanmatch(a, b, OSIE_SIZE, duration=True)
        for name in ("scanmatch", "sed", "stde", "dtw", "frechet"):
            found[name] = getattr(sb.scanpaths, name)(a, b, OSIE_SIZE)
        expected = {name: float(row[name] or "nan") for name in found}
        assert found == pytest.approx(expected, rel=0, abs=1e-9, nan_ok=True)
        score = sb.scanpaths.sequence_score(a, b, centres[row["image"]])
        assert score == pytest.approx(float(row["sequence_score"]), abs=1e-6)


def test_clusters_equal_the_original_programs():
    rows = read_rows(DATA / "expected" / "scanpath-clusters.csv")
    for image in _images(rows):
        expected = [(float(row["x"]), float(row["y"])) for row in rows if row["image"] == image]
        np.testing.assert_allclose(sb.scanpaths.clusters(osie_paths()[image]), expected, atol=1e-9)


def test_the_human_row_of_the_papers():
    images = shared("reference/scanpaths/osie-scanpath-test.txt").read_text().split()
    expected = {
        **{"mm_vector": 0.9414, "mm_direction": 0.6946, "mm_length": 0.9306},
        **{"mm_position": 0.8506, "mm_duration": 0.6211, "scanmatch": 0.3902},
        **{"scanmatch_duration": 0.3858, "sed": 7.4860, "stde": 0.8438},
    }
    paths = [osie_paths()[image] for image in images]
    scores = sb.scanpaths.score_images([(own, own, OSIE_SIZE) for own in paths], list(expected))
    others = ~np.eye(15, dtype=bool)
    found = {name: np.mean([image[name][others] for image in scores]) for name in expected}
    assert found == pytest.approx(expected, abs=5e-5)


def _images(rows):
    return sorted({row["image"] for row in rows})
