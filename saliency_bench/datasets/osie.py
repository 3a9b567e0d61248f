"""OSIE (Xu, Jiang, Wang, Kankanhalli and Zhao 2014)."""

from pathlib import Path

import numpy as np

from saliency_bench.core.errors import BenchError
from saliency_bench.core.files import file_digest
from saliency_bench.core.fixations import Fixations
from saliency_bench.datasets.base import Dataset, read_stimuli
from saliency_bench.datasets.source import DatasetSource, require_files
from saliency_bench.downloads import Download
from saliency_bench.imaging.read import naming

_REPOSITORY = "https://github.com/NUS-VIP/predicting-human-gaze-beyond-pixels"
_COMMIT = "4a467890fcb40a2fec04cdded552760942bac7a4"
FIXATIONS_MD5 = "8efdf6fe66f38b6e70f854c7ff45aa70"


def read_osie(root: Path) -> Dataset:
    ids = [str(number) for number in range(1001, 1701)]
    images = {id: root / "data" / "stimuli" / f"{id}.jpg" for id in ids}
    table = root / "data" / "eye" / "fixations.mat"
    require_files("osie", root, images.values(), [table])
    if file_digest(table, "md5") != FIXATIONS_MD5:
        raise BenchError(f"{table} is not the published file: its MD5 is not {FIXATIONS_MD5}.")
    stimuli = read_stimuli("osie", images)
    require_files(
        "osie", root, also=[f"{s.id} is not 800x600" for s in stimuli if s.shape != (600, 800)]
    )
    splits = {"train": frozenset(ids[:500]), "test": frozenset(ids[500:])}
    return Dataset("osie", stimuli, _read_fixations(table), sigma=24.0, splits=splits)


def _read_fixations(path: Path) -> dict[str, Fixations]:
    from scipy.io import loadmat

    with naming(path):
        # Unsqueezed, a trial of one fixation is a 1 x 1 matrix like any other.
        cells = loadmat(path)["fixations"].ravel()
    fixations = {}
    for cell in cells:
        trials = [trial[0, 0] for trial in cell[0, 0]["subjects"].ravel()]
        x, y = ([trial[field].ravel() for trial in trials] for field in ("fix_x", "fix_y"))
        subjects = np.repeat(np.arange(1, len(trials) + 1), [len(trial) for trial in x])
        # The authors round, and count from 1.
        points = Fixations(np.concatenate(x) - 0.5, np.concatenate(y) - 0.5, subjects)
        fixations[Path(cell[0, 0]["img"][0]).stem] = points
    return fixations


OSIE = DatasetSource(
    "osie",
    "700 everyday scenes, 15 observers; splits train and test",
    read_osie,
    parts=("data",),
    # GitHub builds such archives on request, so only their contents have a stable checksum.
    archives=(Download(f"{_REPOSITORY}/archive/{_COMMIT}.zip", "osie.zip"),),
)
