"""Scores below the level of an image: by group, by fixation and by region."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import saliency_bench as sb
from tests.datasets.support import scores, scores_of_rows
from tests.support import save_image


@pytest.mark.parametrize("level", ["observer", "group"])
def test_each_part_scores_like_a_table_of_its_rows(bench, study, table, level):
    metrics, column = ["nss", "auc_judd", "cc"], {"observer": "subject", "group": "group"}[level]
    options = [word for name in metrics for word in ("--metric", name)]
    bench("score", study.maps_folder, "-d", study.folder, *options, "--by", level, "--out", "by")
    bench("score", study.maps_folder, "-d", study.folder, *options, "--out", "plain")
    assert Path("by/scores.csv").read_bytes() == Path("plain/scores.csv").read_bytes()
    written = pd.read_csv(f"by/by-{level}.csv")
    assert list(written) == ["model", "image", column, *metrics]
    for name, rows in table.groupby(column):
        expected = scores_of_rows(study, rows, metrics)
        np.testing.assert_allclose(written[written[column] == name][metrics], expected, atol=1e-6)


def test_each_fixation_has_a_row_whose_mean_is_the_images_score(study, table):
    for id, plane in study.maps.items():
        np.save(study.maps_folder / id, (plane + 1.0) / (plane + 1.0).sum())
        (study.maps_folder / f"{id}.png").unlink()
    options = {"kind": "density", "protocol": "tuebingen", "per_fixation": True}
    result = scores(study, ["nss", "auc", "ig"], **options)
    rows = result.table("per-fixation")
    assert " ".join(rows) == (
        "model image subject index x y nss auc ig trial onset duration group region"
    )
    columns = ["image", "subject", "index", "x", "onset", "duration", "group"]
    assert sorted(rows[columns].to_numpy().tolist()) == sorted(
        table.rename(columns={"place": "index"})[columns].to_numpy().tolist()
    )
    means = rows.groupby("image", sort=False)[["nss", "auc", "ig"]].mean()
    np.testing.assert_allclose(means, result.scores[["nss", "auc", "ig"]], atol=1e-6)


def test_regions_set_the_models_share_beside_the_fixations(study, table):
    (study.folder / "regions.csv").write_text(
        "image;region;left;top;width;height\nd.png;left;0;0;30;64\nd;left;20;0;28;64\n"
    )
    mask = np.zeros((64, 96), np.uint8)
    mask[:32] = 255
    save_image(study.folder / "regions" / "top" / "d.png", mask)
    rows = scores(study, ["nss", "cc"], by=["region"]).table("by-region").set_index("region")
    plane, own = study.maps["d"] * 1.0, table.query("image == 'd'")
    each = scores(study, ["nss"], per_fixation=True).table("per-fixation").fillna({"region": ""})
    expected = [
        "|".join(["left"] * (x < 48) + ["top"] * (y < 32)) if image == "d" else ""
        for image, x, y in each[["image", "x", "y"]].to_numpy()
    ]
    assert each.region.tolist() == expected
    assert {"left", "left|top"} & set(expected)
    for name, mass, inside in [
        ("left", plane[:, :48], own.x < 48),
        ("top", plane[:32], own.y < 32),
    ]:
        shares = rows.loc[name, ["model_share", "fixation_share", "area_share"]].tolist()
        assert shares == pytest.approx([mass.sum() / plane.sum(), inside.mean(), 0.5])
        if inside.any():
            nss = sb.metrics.nss(plane, own[inside][["x", "y"]].to_numpy())
            assert rows.nss[name] == pytest.approx(nss)
