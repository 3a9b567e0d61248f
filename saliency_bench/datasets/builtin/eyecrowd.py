"""EyeCrowd (Jiang, Xu and Zhao 2014)."""

from functools import partial
from pathlib import Path

import numpy as np

from saliency_bench.datasets.base import Dataset
from saliency_bench.datasets.builtin.osie_layout import read_layout, repository_archive
from saliency_bench.datasets.copies import find_part
from saliency_bench.datasets.regions import Regions
from saliency_bench.datasets.source import DatasetSource
from saliency_bench.imaging.read import naming, read_mat

_COMMIT = "8bb0416ee9942346f0a990f87a1325742fe3293f"
_FLAGS = {
    "isFrontalFace": "frontal face",
    "isProfileFace": "face in profile",
    "isBackFace": "back of a head",
    "isOccluded": "occluded face",
}
FIXATIONS_SHA256 = "ecf99dcbb4d44c3caa5740361461f6b5775da978f32a87d1cd801c202c3beab6"


def read_eyecrowd(root: Path) -> Dataset:
    ids = [f"{number:03}" for number in range(1, 501)]
    stimuli, fixations = read_layout(
        "eyecrowd", root, ids, (768, 1024), f"sha256:{FIXATIONS_SHA256}"
    )
    return Dataset(
        "eyecrowd",
        stimuli,
        fixations,
        sigma=26.0,
        pixels_per_degree=26.0,
        fixation_set="all that were published",
        regions=partial(_faces, find_part(root, "data") / "labels.mat"),
    )


def _faces(path: Path) -> Regions:
    regions: Regions = {}
    with naming(path):
        for image in read_mat(path.read_bytes())["labels"]:
            own = regions[Path(image["img"]).stem] = {}
            for face in np.atleast_1d(image["faces"]):
                # MATLAB's first pixel spans 0.5 to 1.5.
                box = face["left"] - 0.5, face["top"] - 0.5, face["width"], face["height"]
                for name in ("face", *(name for flag, name in _FLAGS.items() if face[flag])):
                    own.setdefault(name, []).append(box)
    return regions


EYECROWD = DatasetSource(
    "eyecrowd",
    "500 photographs of crowds, 16 observers",
    read_eyecrowd,
    parts=("data",),
    archives=(repository_archive("eyecrowd", "saliency-in-crowd", _COMMIT),),
)
