"""Itti and Koch's scanpath over a map."""

import numpy as np
import pandas as pd
import pytest

import saliency_bench as sb
from tests.support import blob, save_image, write_plugin

PEAKS = [(300, 100), (310, 130), (80, 400), (500, 350)]


def test_it_visits_the_peaks_in_order_and_skips_one_that_is_inhibited(tmp_path):
    plane = np.max([(1 - n / 10) * blob((480, 640), y, x, 8) for n, (x, y) in enumerate(PEAKS)], 0)
    image = save_image(tmp_path / "peaks.png", np.rint(255 * plane).astype(np.uint8))
    plugin = write_plugin("def brightness(image): return image[..., 0]")
    options = {"scanpaths": 1, "length": 3, "parameters": {"map": f"{plugin}:brightness"}}
    sb.predict("winner-take-all", image, out="out", **options)
    path = pd.read_csv("out/scanpaths.csv")[["x", "y"]]
    np.testing.assert_allclose(path, np.delete(PEAKS, 1, axis=0), atol=2.5)


def test_the_oldest_places_recover_when_all_are_inhibited(tmp_path):
    image = save_image(tmp_path / "flat.png", np.zeros((30, 40), np.uint8))
    options = {"scanpaths": 1, "length": 60, "parameters": {"map": "gaussian", "radius": 0.4}}
    sb.predict("winner-take-all", image, out="out", **options)
    steps = pd.read_csv("out/scanpaths.csv")[["x", "y"]].diff().dropna()
    assert np.hypot(steps.x, steps.y).min() > 0.4 * 30


def test_it_scans_saved_maps_and_its_map_is_guarded_against_overlap(study):
    def run(map):
        return sb.evaluate(
            "winner-take-all", study.folder, protocol="scanpath", parameters={"map": map}
        )

    means = run(str(study.maps_folder)).means()["winner-take-all"]
    assert means["dtw"] < run("uniform").means()["winner-take-all"]["dtw"]
    plugin = write_plugin("def seen(image): return image[..., 0]\nseen.trained_on = 'study'")
    with pytest.raises(sb.BenchError, match="trained on 6 of these 6"):
        run(f"{plugin}:seen")
