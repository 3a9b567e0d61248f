"""Run by pysaliency's own interpreter, with a function's name and its arguments."""

import importlib
import json
import os
import shutil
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


def imported(name, archives, out):
    """Run its importer on archives at hand, and save image, x and y of every fixation."""
    module = importlib.import_module(f"pysaliency.external_datasets.{name}")

    def copy(url, target, *checksum):
        shutil.copy(Path(archives, Path(target).name), target)

    module.download_and_check = module.download_file_from_google_drive = copy
    module.check_file_hash = lambda *_: None
    if name == "salicon":
        train, val, _, *fixations = module.get_SALICON("2017", "fixations", "imported")
        parts = zip((train, val), fixations, strict=True)
    elif name == "nusef":
        parts = [module.get_NUSEF_public("imported")]
    else:
        module.TEST_STIMULUS_INDICES = [4, 5]
        build = module.FixationTrains.from_fixation_trains

        def with_objects(*trains, scanpath_attributes, **rest):
            """It calls any() on the names of the splits, which NumPy 1.26 refuses for text."""
            attributes = {k: np.array(v, object) for k, v in scanpath_attributes.items()}
            return build(*trains, scanpath_attributes=attributes, **rest)

        module.FixationTrains.from_fixation_trains = with_objects
        *sets, _ = module.get_COCO_Freeview("imported")
        parts = [(s, f[f.lengths > 0]) for s, f in (sets[:2], sets[2:])]
    rows = [
        [Path(stimuli.filenames[n]).stem, float(x), float(y)]
        for stimuli, fixations in parts
        for n, x, y in zip(fixations.n, fixations.x, fixations.y, strict=True)
    ]
    Path(out).write_text(json.dumps(rows))


def accepts(images, *archives):
    """Whether the benchmark's own reader, from SALIENCY_BENCHMARKING, gives every image's map."""
    sys.path.insert(0, os.environ["SALIENCY_BENCHMARKING"])
    models = importlib.import_module("saliency_benchmarking.models")
    stimuli = pysaliency.FileStimuli(sorted(map(str, Path(images).rglob("*.jpg"))))
    verdicts = []
    for archive in archives:
        try:
            model = models.SaliencyMapModelFromArchive(stimuli, archive)
            model = models.IgnoreColorChannelSaliencyMapModel(model)
            verdicts.append(all(model.saliency_map(one).ndim == 2 for one in stimuli))
        except (ValueError, NameError):  # It uses loadmat without importing it.
            verdicts.append(False)
    print(json.dumps(verdicts))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
