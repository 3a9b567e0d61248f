"""Any simulated study, saved in any format, reads back as the same trials.

The reader may refuse only for a fact that is really missing, and must succeed once the line that
it prints has been added. Set ROUND_TRIPS=20000 to try more studies than CI does.
"""

import os
import re
import shutil
import tomllib
from random import Random

import numpy as np
import pytest
import tomli_w

import saliency_bench as sb
from saliency_bench.datasets.own_data.headings import formats
from tests.datasets.own_data.round_trip.studies import SHAPES
from tests.datasets.own_data.round_trip.writers import WRITERS
from tests.support import save_image

STUDIES = int(os.environ.get("ROUND_TRIPS", 400))
PLAIN_SHARE = 5
"""The plain table varies most, so it gets this many times the studies of another format."""
ONLY_THE_USER_KNOWS = {"screen", "placement", "file_names", "columns.trial"}
"""For these the message prints an example. Every other line is added as it is printed."""


def test_every_format_has_a_writer():
    assert {known.name for known in formats() if not known.instead} <= WRITERS.keys()


@pytest.mark.parametrize("name", WRITERS)
def test_a_study_reads_back_as_the_same_trials(tmp_path, name):
    for image, shape in SHAPES.items():
        save_image(tmp_path / "study" / "images" / f"{image}.png", np.zeros(shape, np.uint8))
    count = STUDIES // (len(WRITERS) - 1 + PLAIN_SHARE)
    for seed in range(count * (PLAIN_SHARE if name == "A plain table" else 1)):
        try:
            round_trip(tmp_path / "study", name, seed)
        except (AssertionError, sb.BenchError) as error:
            error.add_note(f"seed {seed}")
            raise


def round_trip(folder, name, seed):
    export = WRITERS[name](Random(f"{name} {seed}"))
    shutil.rmtree(folder / "fixations", ignore_errors=True)
    for path in folder.glob("fixations.*"):
        path.unlink()
    for path, text in export.files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(text.encode())
    dataset = read_and_answer(folder, export)
    assert dataset.facts[0].value.startswith(name if name not in PLAIN else "A plain table")
    found, expected = trials_read(dataset, export), trials_simulated(export)
    assert [trial[:2] for trial in found] == [trial[:2] for trial in expected]
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours[2], theirs[2], atol=2e-3, rtol=0)
    starts = sum(len(trial.carried) for trial in export.study.trials) * export.starts
    assert sum(map(len, dataset.starting_points.values())) == starts


PLAIN = ("A plain table of samples", "JSON")


def read_and_answer(folder, export):
    stated, missing = dict(export.stated), dict(export.missing)
    while True:
        columns = {key[8:]: value for key, value in stated.items() if key.startswith("columns.")}
        settings = {key: value for key, value in stated.items() if "." not in key}
        (folder / "dataset.toml").write_text(tomli_w.dumps(settings | {"columns": columns}))
        try:
            dataset = sb.load_dataset(folder)
            for column in sorted({"subject", "trial", "index", "onset", "duration"} - export.lacks):
                dataset.column(column, "The test")
            return dataset
        except sb.BenchError as error:
            lines = dict(re.findall(r"(?m)^  (\w+) = (.*)$", str(error)))
            lines = {f"columns.{k}" if k == "trial" else k: value for k, value in lines.items()}
            if not (asked := lines.keys() & missing.keys()):
                raise
            for key in asked:
                stated[key] = missing.pop(key)
                if key not in ONLY_THE_USER_KNOWS:
                    stated[key] = tomllib.loads(f"line = {lines[key]}")["line"]


def trials_read(dataset, export):
    names = ["index", "x", "y", *sorted({"onset", "duration"} - export.lacks)]
    trials = [
        (image, str(points.subject[one[0]]), np.array([getattr(points, n)[one] for n in names]).T)
        for image, points in dataset.fixations.items()
        for one in points.trials()
    ]
    return in_a_fixed_order(trials)


def trials_simulated(export):
    trials = []
    for trial in export.study.trials:
        zero, (height, width) = (
            trial.fixations[0].onset * export.from_first_fixation,
            SHAPES[trial.image],
        )
        rows = []
        for index, one in enumerate(trial.fixations, 1):
            times = {"duration": one.duration, "onset": one.onset - zero}
            if one.x is not None and 0 <= one.x < width and 0 <= one.y < height:
                rows.append(
                    [index, one.x, one.y, *(times[n] for n in times if n not in export.lacks)]
                )
        trials.append((trial.image, trial.subject, np.array(rows)))
    return in_a_fixed_order(trials)


def in_a_fixed_order(trials):
    return sorted(trials, key=lambda trial: (*trial[:2], trial[2].round(2).tolist()))
