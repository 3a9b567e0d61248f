"""Users' models that show whether, and with which weights, they were run."""

from pathlib import Path

import numpy as np

import saliency_bench as sb
from tests.support import write_plugin

# Observers look at the bright spot, so the sign of the weight is the sign of NSS.
SCALED = "\ndef model(image):\n    return 300 + image.mean(axis=2) * weight()\n"


def sign(model, study, **options):
    means = sb.evaluate(model, study.folder, ["nss"], **options).summary().nss
    assert means.abs().min() > 1
    return np.sign(means).tolist()


def experiment(folder, source, weight):
    Path(folder).mkdir(exist_ok=True)
    Path(folder, "utils.py").write_text(f"WEIGHT = {weight:+}")
    np.save(Path(folder, "w.npy"), weight)
    return write_plugin(source + SCALED, f"{folder}/m.py") + ":model"


COUNTED = """
def model(image, power=1):
    with open("calls.log", "a") as log:
        log.write("x")
    return image.mean(axis=2) ** power
"""


def calls():
    return len(Path("calls.log").read_text())
