"""Draws models/dino-scanpath.png, and prints the figures that the model's card quotes beside it.

From the repository's root: python models/recipes/scanpath_statistics.py
"""

import matplotlib.pyplot as plt
import numpy as np

import saliency_bench as sb
from saliency_bench.execution.runtime import Runtime
from saliency_bench.imaging.picture import Picture
from saliency_bench.models.builtin.dino.scanpath import DinoScanpath
from saliency_bench.models.scanpath import PreparedImage

PATHS = 20
LAGS = np.arange(2, 8)
STYLES = {
    "people": {"color": "0.75", "fill": True},
    "dino-scanpath": {"color": "#0072B2", "linewidth": 2},
    "dino-scanpath, sharpen=0": {"color": "black", "linewidth": 0.8},
    "dino-ensemble, without history": {"color": "#D55E00", "linestyle": "--", "linewidth": 1.2},
}


def scanpaths(dataset, stimuli):
    """For each image, the paths of each source in `STYLES`."""
    model, runtime = DinoScanpath(), Runtime.detect(precision="float32")
    respond = model.responder(runtime)
    trials = [dataset.fixations[stimulus.id].trials() for stimulus in stimuli]
    length = round(np.median([len(trial) for own in trials for trial in own]))
    for number, (stimulus, own) in enumerate(zip(stimuli, trials, strict=True)):
        points, response = dataset.fixations[stimulus.id], respond(Picture(stimulus))
        rows = np.column_stack([points.x, points.y, points.duration])
        density = sb.scanpaths.CellDensity(response["log_density"], stimulus.shape)
        generator = np.random.RandomState(number)
        yield (
            [rows[trial] for trial in own],
            *(
                PreparedImage(one, response, stimulus.shape).sample([length] * PATHS, [number])
                for one in (model, DinoScanpath(sharpen=0))
            ),
            [[(*density.draw(generator), np.nan) for _ in range(length)] for _ in range(PATHS)],
        )


def statistics(paths, pixels_per_degree):
    points = [(path[:, 0] - 1j * path[:, 1]) / pixels_per_degree for path in paths]
    saccades = [np.diff(own) for own in points]
    turns = np.concatenate([own[1:] * own[:-1].conj() for own in saccades])
    returns = [np.concatenate([abs(own[lag:] - own[:-lag]) < 1 for own in points]) for lag in LAGS]
    return {
        "length": np.abs(np.concatenate(saccades)),
        "direction": (np.angle(np.concatenate(saccades), deg=True) + 45) % 360 - 45,
        "turn": np.abs(np.angle(turns, deg=True)),
        "duration": np.concatenate(paths)[:, 2],
        "returns": 100 * np.array([each.mean() for each in returns]),
    }


def scanmatch(first, second, stimuli):
    """The mean over all pairs of paths on one image, except those of a path with itself."""
    images = zip(first, second, [stimulus.shape for stimulus in stimuli], strict=True)
    matrices = [one["scanmatch"] for one in sb.scanpaths.score_images(images, ["scanmatch"])]
    if first is second:
        matrices = [matrix[~np.eye(len(matrix), dtype=bool)] for matrix in matrices]
    return np.mean([matrix.mean() for matrix in matrices])


def draw(found):
    figure, axes = plt.subplots(2, 3, figsize=(11, 5.6), layout="constrained")
    histograms = {
        "length": (np.arange(0, 24.1, 0.75), "Saccade length (degrees of visual angle)"),
        "direction": (np.arange(-45, 316, 10), "Saccade direction"),
        "turn": (np.arange(0, 181, 10), "Turn from the last saccade (180° is back)"),
        "duration": (np.arange(0, 701, 25), "Fixation duration (ms)"),
    }
    for source, own in found.items():
        for panel, (name, (edges, label)) in zip(axes.flat, histograms.items(), strict=False):
            if not np.isnan(own[name]).all():
                shares = 100 * np.histogram(own[name], edges)[0] / len(own[name])
                panel.stairs(shares, edges, label=source, **STYLES[source])
            panel.set(xlabel=label, ylabel="%")
        axes[1, 1].stairs(own["returns"], np.append(LAGS, LAGS[-1] + 1) - 0.5, **STYLES[source])
    axes[0, 1].set_xticks([0, 90, 180, 270], ["right", "up", "left", "down"])
    axes[1, 1].set(xlabel="Returns to within 1° of the fixation so many back", ylabel="%")
    axes[1, 2].axis("off")
    axes[1, 2].legend(*axes[0, 0].get_legend_handles_labels(), loc="center", frameon=False)
    for panel in axes.flat:
        panel.spines[["top", "right"]].set_visible(False)
    figure.savefig("models/dino-scanpath.png", dpi=90)


def main(name, split):
    dataset = sb.load_dataset(name)
    stimuli = dataset.select(split)
    by_source, found = list(zip(*scanpaths(dataset, stimuli), strict=True)), {}
    for source, images in zip(STYLES, by_source, strict=True):
        paths = [np.array(path) for image in images for path in image]
        found[source] = own = statistics(paths, dataset.pixels_per_degree)
        print(source)
        print("  ScanMatch with people:", scanmatch(by_source[0], images, stimuli))
        print("  ScanMatch with each other:", scanmatch(images, images, stimuli))
        print("  median length and duration:", np.median(own["length"]), np.median(own["duration"]))
        print("  within 20° of horizontal:", np.mean(abs((own["direction"] + 90) % 180 - 90) < 20))
        print("  returns:", own["returns"].round(1))
    draw(found)


if __name__ == "__main__":
    main("osie", "scanpath-test")
