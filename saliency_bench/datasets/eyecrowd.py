"""EyeCrowd (Jiang, Xu and Zhao 2014)."""

from pathlib import Path

from saliency_bench.datasets.base import Dataset
from saliency_bench.datasets.osie_layout import read_layout, repository_archive
from saliency_bench.datasets.source import DatasetSource

_COMMIT = "8bb0416ee9942346f0a990f87a1325742fe3293f"
FIXATIONS_SHA256 = "ecf99dcbb4d44c3caa5740361461f6b5775da978f32a87d1cd801c202c3beab6"


def read_eyecrowd(root: Path) -> Dataset:
    ids = [f"{number:03}" for number in range(1, 501)]
    stimuli, fixations = read_layout(
        "eyecrowd", root, ids, (768, 1024), f"sha256:{FIXATIONS_SHA256}"
    )
    return Dataset(
        "eyecrowd", stimuli, fixations, sigma=26.0, fixation_set="all that were published"
    )


EYECROWD = DatasetSource(
    "eyecrowd",
    "500 photographs of crowds, 16 observers",
    read_eyecrowd,
    parts=("data",),
    archives=(repository_archive("eyecrowd", "saliency-in-crowd", _COMMIT),),
)
