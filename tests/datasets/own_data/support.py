"""Small studies whose table is spelt out in the test."""

import re
import shutil
from pathlib import Path
from unittest.mock import patch

import numpy as np

import saliency_bench as sb
from tests.support import DATA, save_image, write_files


def load(table, stated="", images=("a", "b"), files=None):
    """A study of blank images of 100x80. `table` is a list of rows, with the header first."""
    shutil.rmtree("small", ignore_errors=True)
    for image in images:
        save_image(Path("small/images", f"{image}.png"), np.zeros((80, 100), np.uint8))
    texts = {"dataset.toml": stated, **(files or {})}
    if table:
        rows = (row if isinstance(row, str) else ",".join(map(str, row)) for row in table)
        texts["fixations.csv"] = "\n".join(rows)
    write_files(Path("small"), {name: text.encode() for name, text in texts.items()})
    # Blank images say nothing about the frame, and trying hundreds of frames takes time.
    with patch("saliency_bench.datasets.own_data.doubts.rival_frames", return_value=[]):
        return sb.load_dataset("small")


def indices(dataset, image="a"):
    """Each trial's fixation indices."""
    dataset.column("trial", "The test"), dataset.column("index", "The test")
    points = dataset.fixations[image]
    return [points.index[one].tolist() for one in points.trials()]


def printed_lines(error):
    """The settings that a refusal ends with, to be put into dataset.toml."""
    return re.findall(r"dataset.toml:\n((?:  .*\n?)+)", str(error))[-1].rstrip() + "\n"


def copy(case, stating=""):
    shutil.copytree(DATA / "cases" / case, "study")
    shutil.copytree((DATA / "cases" / case).with_name("maps"), "maps")
    settings = Path("study/dataset.toml")
    settings.write_text(stating + settings.read_text())
    return settings


def scores(**options):
    return sb.evaluate("maps", "study", ["nss", "cc", "kl"], **options).summary().iloc[0].tolist()
