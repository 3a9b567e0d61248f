"""Choosing and weighting fixations, and scores below the level of an image."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import ndimage, stats

import saliency_bench as sb
from tests.support import save_image

METRICS = ["auc_judd", "auc_borji", "sauc", "nss", "cc", "sim", "kl", "emd"]


@pytest.fixture
def table(study):
    table = pd.DataFrame(study.rows, columns=["image", "subject", "x", "y"])
    table["place"] = table.groupby(["image", "subject"]).cumcount() + 1
    table["onset"] = 250 * (table.place - 1)
    table["duration"] = 100 * np.random.default_rng(1).integers(1, 4, len(table))
    table["group"] = np.where(table.subject < "s2", "young", "old")
    table.to_csv(study.table, index=False)
    return table


def scores(study, metrics=METRICS, **options):
    return sb.evaluate(study.maps_folder, study.folder, metrics, **options)


def scores_of_rows(study, rows, metrics=METRICS, **options):
    rows[["image", "subject", "x", "y"]].to_csv(study.table, index=False)
    return scores(study, metrics, **options).scores[metrics].to_numpy()


@pytest.mark.parametrize(
    ("choice", "query", "words"),
    [
        ({"fixations": "2:4"}, "2 <= place <= 4", "fixations 2:4"),
        ({"fixations": ":2"}, "place <= 2", "fixations 1:2"),
        ({"fixations": (5, None)}, "place >= 5", "fixations 5:"),
        ({"time": "250:750"}, "250 <= onset < 750", "onsets 250:750 ms"),
        ({"group": "old", "time": "500:"}, "group == 'old' and onset >= 500", "group old"),
    ],
)
def test_a_choice_scores_like_a_table_of_those_rows(study, table, choice, query, words):
    chosen = scores(study, **choice)
    assert words in chosen.title()
    np.testing.assert_allclose(chosen.scores[METRICS], scores_of_rows(study, table.query(query)))


def test_weights_score_like_repeated_rows(study, table):
    metrics = ["auc", "sauc", "nss", "cc", "sim", "kl"]
    weighted = scores(study, metrics, weight="duration", protocol="tuebingen").scores[metrics]
    repeated = table.loc[table.index.repeat(table.duration // 100)]
    expected = scores_of_rows(study, repeated, metrics, protocol="tuebingen")
    np.testing.assert_allclose(weighted, expected, atol=1e-6)


def test_a_dropped_fixation_keeps_its_place(study, table):
    table.loc[table.place == 1, "x"] = -4
    table.to_csv(study.table, index=False)
    chosen = scores(study, ["nss"], fixations="2:2").scores[["nss"]]
    np.testing.assert_allclose(chosen, scores_of_rows(study, table.query("place == 2"), ["nss"]))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--weight", "duration"], "tuebingen"),
        (["--group", "olds"], "Did you mean 'old'"),
        (["--fixations", "0:3"], "from 1"),
        (["--fixations", "3"], "FROM:TO"),
        (["--fixations", "40:"], "No fixation"),
        (["--time", "5:5"], "before it ends"),
        (["--by", "region"], "regions.csv"),
    ],
)
def test_a_choice_that_cannot_be_met_is_refused(bench, study, table, options, cause):
    assert cause in bench("run", "-m", "gaussian", "-d", study.folder, *options, code=2).err


def test_a_bad_column_matters_only_when_it_is_asked_for(study, table):
    clean = scores(study).values
    table.astype({"onset": str}).replace({"onset": {"250": "soon"}}).to_csv(study.table)
    assert scores(study).values == clean
    with pytest.raises(sb.BenchError, match="onset = 'soon' is not a number"):
        scores(study, time="0:500")


def test_results_of_other_fixations_never_share_a_table(bench, study, table):
    bench("run", "-m", "gaussian", "-d", study.folder, "--out", "all")
    bench("run", "-m", "uniform", "-d", study.folder, "--out", "early", "--fixations", ":2")
    bench("report", "all", "early", "--out", "both")
    tables = [path.read_text() for path in Path("both").rglob("*-scores.tex")]
    assert any("Uniform" in text for text in tables)
    assert not any("Uniform" in text and "Gaussian" in text for text in tables)
    assert "fixations 1:2" in bench("compare", "all", "early", code=2).err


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


@pytest.mark.parametrize("paired", [False, True])
def test_groups_are_tested_with_observers_as_the_sample(study, table, paired):
    if paired:
        table["group"] = np.where(table.place < 4, "old", "young")
        table.to_csv(study.table, index=False)
    table["nss"] = [
        stats.zscore(study.maps[row.image], axis=None, ddof=1)[int(row.y), int(row.x)]
        for row in table.itertuples()
    ]
    means = table.groupby(["group", "subject", "image"]).nss.mean().groupby(level=[0, 1]).mean()
    samples = means["old"], means["young"]
    expected = stats.ttest_rel(*samples) if paired else stats.ttest_ind(*samples, equal_var=False)
    result = scores(study, ["nss"], by=["group"], protocol="tuebingen")
    assert result.table("group-tests").p.item() == pytest.approx(expected.pvalue, rel=1e-3)


def test_each_fixation_has_a_row_whose_mean_is_the_images_score(study, table):
    for id, plane in study.maps.items():
        np.save(study.maps_folder / id, (plane + 1.0) / (plane + 1.0).sum())
        (study.maps_folder / f"{id}.png").unlink()
    options = {"kind": "density", "protocol": "tuebingen", "per_fixation": True}
    result = scores(study, ["nss", "auc", "ig"], **options)
    rows = result.table("per-fixation")
    assert list(rows) == ["model", "image", "subject", "index", "x", "y", "nss", "auc", "ig"]
    columns = ["image", "subject", "index", "x"]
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
    for name, mass, inside in [
        ("left", plane[:, :48], own.x < 48),
        ("top", plane[:32], own.y < 32),
    ]:
        shares = rows.loc[name, ["model_share", "fixation_share", "area_share"]].tolist()
        assert shares == pytest.approx([mass.sum() / plane.sum(), inside.mean(), 0.5])
        if inside.any():
            nss = sb.metrics.nss(plane, own[inside][["x", "y"]].to_numpy())
            assert rows.nss[name] == pytest.approx(nss)


def test_a_fit_learns_from_the_chosen_fixations(bench, study, table):
    bench("fit", "-m", "center-bias", "-d", study.folder, "--group", "old", "--out", "chosen")
    table.query("group == 'old'").to_csv(study.table, index=False)
    bench("fit", "-m", "center-bias", "-d", study.folder, "--out", "cut")
    first, second = (
        sb.evaluate(name, "demo", ["nss"], limit=2).scores.nss for name in ("chosen", "cut")
    )
    np.testing.assert_allclose(first, second)


def test_a_study_is_built_in_python(study):
    images = [sb.Stimulus.from_file(id, study.folder / "images" / f"{id}.png") for id in study.maps]
    points = {id: sb.Fixations(*np.transpose(study.points(id))) for id in study.maps}
    built = sb.Dataset("mine", images, points, sigma=4)
    assert sb.evaluate("gaussian", built).values == sb.evaluate("gaussian", study.folder).values
    counts = np.zeros((64, 96))
    counts[points["d"].y.astype(int), points["d"].x.astype(int)] = 1
    expected = ndimage.gaussian_filter(counts, 4, mode="constant")
    np.testing.assert_allclose(sb.human_density(built, "d"), expected / expected.sum(), atol=1e-7)


@pytest.mark.parametrize("source", ["human-all", "gaussian", "folder"])
def test_a_datasets_maps_score_as_their_source_does(bench, study, source):
    model = study.maps_folder if source == "folder" else source
    bench("predict", "-m", model, "-d", study.folder, "--out", "out", "--format", "npy")
    first, second = (sb.evaluate(one, study.folder, ["nss"]).scores.nss for one in ("out", model))
    np.testing.assert_allclose(first, second, atol=1e-5)


def test_an_overlay_leaves_a_white_page_white(bench, study):
    save_image(study.folder / "images" / "d.png", np.full((64, 96, 3), 255, np.uint8))
    options = "--opacity", 1, "--colormap", "Blues"
    bench("predict", "-m", study.maps_folder, "-d", study.folder, "--out", "out", *options)
    overlay = np.asarray(Image.open("out/overlays/d.jpg"))
    assert overlay[study.maps["d"] == 0].mean() > 254
    np.testing.assert_allclose(overlay[study.maps["d"] == 255].mean(axis=0), (8, 48, 107), atol=12)
