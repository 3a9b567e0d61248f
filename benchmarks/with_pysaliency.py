"""Run by pysaliency's own interpreter: `score MAPS OSIE_FOLDER`, or `read ZIP IMAGES OUT`."""

import importlib
import json
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from scipy.io import loadmat

# pysaliency imports torch for models that play no part here. That time is not held against it.
sys.modules["torch"] = SimpleNamespace(Tensor=type("Tensor", (), {}))
pysaliency = importlib.import_module("pysaliency")


def score(maps, root):
    """The six metrics with the MIT/Tuebingen benchmark's settings."""
    names, x, y, n = [], [], [], []
    for index, cell in enumerate(
        loadmat(Path(root, "data/eye/fixations.mat"))["fixations"].ravel()
    ):
        names.append(str(Path(root, "data/stimuli", cell[0, 0]["img"][0])))
        for trial in cell[0, 0]["subjects"].ravel():
            x.extend(trial[0, 0]["fix_x"].ravel() - 0.5)
            y.extend(trial[0, 0]["fix_y"].ravel() - 0.5)
        n.extend([index] * (len(x) - len(n)))
    stimuli = pysaliency.FileStimuli(names)
    fixations = pysaliency.Fixations.create_without_history(np.array(x), np.array(y), np.array(n))
    model = pysaliency.SaliencyMapModelFromDirectory(stimuli, maps)
    human = pysaliency.FixationMap(stimuli, fixations, kernel_size=24)
    means = {
        "auc": model.AUC(stimuli, fixations, average="image"),
        "sauc": model.sAUC(stimuli, fixations, average="image"),
        "nss": model.NSS(stimuli, fixations, average="image"),
        "cc": model.CC(stimuli, human),
        "sim": model.SIM(stimuli, human),
        "kl": model.image_based_kl_divergence(
            stimuli,
            human,
            minimum_value=0,
            log_regularization=2.2204e-16,
            quotient_regularization=2.2204e-16,
        ),
    }
    print(json.dumps({name: float(mean) for name, mean in means.items()}))


def read(archive, images, out):
    """Save the map that pysaliency's archive reader gives for each image."""
    paths = sorted(Path(images).rglob("*.jpg"))
    stimuli = pysaliency.FileStimuli(list(map(str, paths)))
    model = pysaliency.precomputed_models.SaliencyMapModelFromArchive(stimuli, archive)
    np.savez(out, *(model.saliency_map(stimulus) for stimulus in stimuli))


if __name__ == "__main__":
    {"score": score, "read": read}[sys.argv[1]](*sys.argv[2:])
