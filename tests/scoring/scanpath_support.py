"""A study with trials, and a scanpath model whose density is known."""

import numpy as np
import pandas as pd

import saliency_bench as sb
from tests.support import make_study


def gaussian(shape, x, y, sigma_x, sigma_y):
    rows, columns = (np.arange(n) + 0.5 for n in shape)
    down, across = (
        np.exp(-(((rows - y) / sigma_y) ** 2) / 2),
        np.exp(-(((columns - x) / sigma_x) ** 2) / 2),
    )
    return np.outer(down / down.sum(), across / across.sum())


class NearTheLast(sb.ScanpathModel):
    """On an image of 800 x 600, it is the model of the reference values."""

    def next_fixation(self, image, history):
        height, width = shape = image.shape[:2]
        near = gaussian(shape, *history[-1, :2], width / 8, height * 7 / 60)
        return np.log(
            0.6 * near + 0.4 * gaussian(shape, width / 2, height / 2, width / 4, height / 4)
        )


class WithDurations(NearTheLast):
    def draw_duration(self, image, history, generator):
        return generator.uniform(100, 400)


def timed_study(folder, ids="abc"):
    """Four observers in two groups, with six fixations in each trial. The rows are shuffled."""
    study = make_study(folder, ids=ids, shape=(48, 64))
    table = pd.read_csv(study.table)
    table["index"] = table.groupby(["image", "subject"]).cumcount() + 1
    table["duration"] = np.random.default_rng(0).integers(100, 400, len(table))
    table["group"] = np.where(table.subject < "s2", "young", "old")
    table.sample(frac=1, random_state=0).to_csv(study.table, index=False)
    return study, table


def paths_of(table, image, by="subject"):
    rows = table[table.image == image].sort_values("index")
    return [trial[["x", "y", "duration"]].to_numpy(float) for _, trial in rows.groupby(by)]
