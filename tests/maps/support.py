"""Log densities, as a model's output and as saved files."""

from pathlib import Path

import numpy as np
from PIL import Image
from scipy import special

import saliency_bench as sb

FAULTY_LOGS = {
    "resized": lambda logs: logs - np.log(16),
    "less its maximum": lambda logs: logs - logs.max(),
    "base 2": lambda logs: logs / np.log(2),
    "off by 0.002": lambda logs: logs + 0.002,
}


def log_density(image):
    return special.log_softmax(image.mean(axis=2) / 30)


def images(study):
    return {id: np.asarray(Image.open(study.folder / "images" / f"{id}.png")) for id in study.maps}


def saved(model, study, folder="files"):
    Path(folder).mkdir(exist_ok=True)
    for id, image in images(study).items():
        np.save(f"{folder}/{id}.npy", model(image))
    return folder


def scores(model, study, **options):
    return sb.evaluate(model, study.folder, **options).scores.iloc[:, 4:].to_numpy()
