"""Helpers that score a model and simulate fixations from a density."""

from pathlib import Path

import numpy as np

import saliency_bench as sb


def nss(model, dataset, **options):
    return sb.evaluate(model, dataset, ["nss"], **options).scores.nss.to_numpy()


SHAPE = (64, 96)


def normalised(plane):
    return plane / plane.sum()


def sample(density, count, stream):
    y, x = np.divmod(stream.choice(density.size, count, p=density.ravel()), density.shape[1])
    return np.c_[x, y]


def save_logs(name, densities):
    Path(name).mkdir()
    for id, density in densities.items():
        np.save(f"{name}/{id}.npy", np.log(normalised(density)))
    return name
