"""Converting an ordinary map into a density."""

from pathlib import Path

import numpy as np
import pytest

import saliency_bench as sb
from tests.scoring.support import save_logs
from tests.support import make_study, save_image


def test_conversion_recovers_the_gain_of_a_distorted_map(known):
    true_gain = sb.evaluate(save_logs("true", known.truth), known.folder, ["ig"]).scores.ig.mean()
    Path("warped").mkdir()
    for id, density in known.truth.items():
        np.save(f"warped/{id}.npy", 5 * np.sqrt(density) + 3)
    result = sb.evaluate(["warped", "uniform"], known.folder, ["nss", "ig"], convert=True)
    gains = result.summary().ig
    assert gains["warped [ig converted]"] == pytest.approx(true_gain, abs=0.05)
    assert gains["uniform"] < 0
    plain = sb.evaluate("warped", known.folder, ["nss"]).scores.nss
    np.testing.assert_array_equal(result.scores.nss[:10], plain)
    assert (
        sb.evaluate("warped", known.folder, ["ig"], convert=True, limit=1).scores.ig[0]
        == result.scores.ig[0]
    )


def test_an_image_is_converted_without_its_own_fixations(tmp_path):
    """Two images, of which one has a perfect map and the other a useless one."""
    study = make_study(tmp_path / "s", ids="ab", seed=3)
    save_image(study.maps_folder / "b.png", 0 * study.maps["b"])

    def gain_of_a():
        return sb.evaluate(study.maps_folder, study.folder, ["ig"], convert=True).scores.ig[0]

    # Fitted on b alone, the curve is flat, so it cannot matter what a's map shows.
    before = gain_of_a()
    save_image(study.maps_folder / "a.png", 255 - study.maps["a"])
    assert gain_of_a() == pytest.approx(before, abs=1e-3)
