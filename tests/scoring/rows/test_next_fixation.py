"""Protocol next-fixation."""

import numpy as np
import pandas as pd
import pytest

import saliency_bench as sb
from tests.scoring.scanpath_support import NearTheLast, gaussian, paths_of, timed_study
from tests.support import DATA, save_image, shared, write_plugin

PROTOCOL = {"protocol": "next-fixation"}


@pytest.fixture
def timed(tmp_path):
    return timed_study(tmp_path / "study")


def spying():
    """A model, and the lists of the images that it prepared and the histories that it was given."""
    images, histories = [], []

    class Spy(NearTheLast):
        def prepare(self, image):
            images.append(image)
            return image

        def next_fixation(self, image, history):
            histories.append(history if history.base is None else history.base)
            return super().next_fixation(image, history)

    return Spy(), images, histories


def test_the_scores_equal_those_of_pysaliency():
    expected = pd.read_csv(DATA / "expected" / "osie-next-fixation.csv")[:2]
    options = {"limit": 2, "data_dir": shared("data"), **PROTOCOL}
    centre = lambda image: np.log(gaussian((600, 800), 400, 300, 200, 150))  # noqa: E731
    result = sb.evaluate(
        {"model": NearTheLast(), "centre": centre}, "osie", ["ll", "auc", "nss"], **options
    )
    ours, baseline = (rows.reset_index() for _, rows in result.scores.groupby("model", sort=False))
    ours["ig"] = ours.ll - baseline.ll
    metrics = ["ll", "ig", "auc", "nss"]
    np.testing.assert_allclose(ours[metrics], expected[metrics], rtol=0, atol=1e-6)


@pytest.mark.parametrize("choice", [{}, {"fixations": "3:4"}, {"group": "old"}])
def test_a_model_is_given_all_earlier_fixations_and_no_other(timed, choice):
    (study, table), (model, images, histories) = timed, spying()
    sb.evaluate(model, study.folder, by=["index", "observer"], **PROTOCOL, **choice)
    trials = table.query("group == 'old'") if "group" in choice else table
    expected = [
        [[32, 24, -1], *path[: index - 1].tolist()]
        for image in "abc"
        for path in paths_of(trials, image)
        for index in ((3, 4) if "fixations" in choice else range(1, 7))
    ]
    assert sorted(np.nan_to_num(one, nan=-1).tolist() for one in histories) == sorted(expected)
    assert len(images) == 3


@pytest.mark.parametrize("wrap", [lambda counts: [counts], lambda counts: {0: counts}])
def test_a_model_cannot_carry_fixations_from_trial_to_trial(timed, wrap):
    class Counting(sb.ScanpathModel):
        def prepare(self, image):
            return wrap(np.ones(image.shape[:2]))

        def next_fixation(self, image, history):
            image[0][int(history[-1, 1]), int(history[-1, 0])] += 100
            return np.log(image[0] / image[0].sum())

    with pytest.raises(sb.BenchError, match="read-only"):
        sb.evaluate(Counting(), timed[0].folder, **PROTOCOL)


def test_a_model_that_ignores_the_history_scores_as_its_density(timed):
    def density(image):
        return np.log((image[..., 0] + 9.0) / (image[..., 0] + 9.0).sum())

    class Forgetful(sb.ScanpathModel):
        def next_fixation(self, image, history):
            return density(image)

    models = {"with": Forgetful(), "without": density, "uniform": "uniform"}
    for options in ({}, {"weight": "duration", "fixations": "2:"}):
        means = sb.evaluate(models, timed[0].folder, **PROTOCOL, **options).means()
        as_map = sb.evaluate(density, timed[0].folder, protocol="tuebingen", **options).means()
        assert list(means["with"]) == ["ll", "ig", "auc", "nss"]
        assert means["with"] == pytest.approx(means["without"], abs=1e-9)
        assert all(
            means["with"][m] == pytest.approx(as_map["density"][m]) for m in ("ig", "auc", "nss")
        )
        assert means["uniform"]["ll"] == pytest.approx(0, abs=1e-9)


def test_a_recorded_starting_point_replaces_the_centre(tmp_path):
    image = sb.Stimulus.from_file("i", save_image(tmp_path / "i.png", np.zeros((40, 60), np.uint8)))
    points = {"i": sb.Fixations([5, 9], [6, 8], ["a", "b"])}
    starts = {"i": sb.Fixations([50], [3], ["b"], trial=[1])}
    model, _, histories = spying()
    result = sb.evaluate(
        model, sb.Dataset("d", [image], points, starting_points=starts), **PROTOCOL
    )
    assert [history[0, :2].tolist() for history in histories] == [[30, 20], [50, 3]]
    assert "starting point of 1 of the 2 trials" in str(result)


def test_a_stated_starting_point_replaces_the_centre(timed):
    (study, _), (model, _, histories) = timed, spying()
    assert "the image's centre" in str(sb.evaluate(model, study.folder, limit=1, **PROTOCOL))
    histories.clear()
    (study.folder / "dataset.toml").write_text("starting_point = [3, 40]")
    sb.evaluate(model, study.folder, limit=1, **PROTOCOL)
    assert {tuple(history[0, :2]) for history in histories} == {(3, 40)}
    (study.folder / "dataset.toml").write_text("starting_point = [40, 60]")
    assert "outside 1 of the 1 images" in str(sb.evaluate(model, study.folder, limit=1, **PROTOCOL))


def test_cached_scores_follow_a_history_that_is_not_scored(bench, timed):
    study, table = timed
    plugin = write_plugin("""
        from tests.scoring.scanpath_support import NearTheLast
        class Mine(NearTheLast):
            def cache_key(self):
                return 1
    """)
    words = "run", "-m", f"{plugin}:Mine", "-d", study.folder, "--protocol", "next-fixation"
    first, again = (bench(*words, "--fixations", "2:2") for _ in range(2))
    assert "Mine 3 of 3 images." in again.err
    table.loc[table["index"] == 1, "x"] += 3
    table.to_csv(study.table, index=False)
    assert again.out == first.out != bench(*words, "--fixations", "2:2").out


@pytest.mark.parametrize("protocol", ["next-fixation", "scanpath"])
def test_a_dataset_without_order_is_refused(study, protocol):
    pd.read_csv(study.table).drop(columns="subject").to_csv(study.table, index=False)
    for dataset in (study.folder, DATA / "cases" / "densities-other-size" / "study"):
        with pytest.raises(sb.BenchError, match="scores the order of fixations"):
            sb.evaluate("center-bias", dataset, protocol=protocol)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("run -m winner-take-all", "--protocol next-fixation"),
        ("run -m gaussian --metric ll --protocol next-fixation", "ll is for densities"),
        ("run -m human-ceiling --protocol next-fixation", "no row human-ceiling"),
        ("run -m winner-take-all --metric ig --protocol next-fixation", "not probabilities"),
        ("export -m winner-take-all --out x.zip", "maps are needed"),
        ("predict -m winner-take-all --out x", "--scanpaths N"),
    ],
)
def test_what_has_no_meaning_is_refused(bench, timed, words, cause):
    assert cause in bench(*words.split(), "-d", timed[0].folder, code=2).err
