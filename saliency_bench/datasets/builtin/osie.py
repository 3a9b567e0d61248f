"""OSIE (Xu, Jiang, Wang, Kankanhalli and Zhao 2014)."""

from pathlib import Path

from saliency_bench.datasets.base import Dataset
from saliency_bench.datasets.builtin.osie_layout import read_layout, repository_archive
from saliency_bench.datasets.source import DatasetSource

_COMMIT = "4a467890fcb40a2fec04cdded552760942bac7a4"
FIXATIONS_MD5 = "8efdf6fe66f38b6e70f854c7ff45aa70"


def read_osie(root: Path) -> Dataset:
    ids = [str(number) for number in range(1001, 1701)]
    stimuli, fixations = read_layout("osie", root, ids, (600, 800), f"md5:{FIXATIONS_MD5}")
    splits = {"train": frozenset(ids[:500]), "test": frozenset(ids[500:])}
    splits |= {"fit": frozenset(ids[:400]), "val": frozenset(ids[400:500])}
    return Dataset(
        "osie",
        stimuli,
        fixations,
        sigma=24.0,
        pixels_per_degree=24.0,
        splits=splits,
        fixation_set="all that were published",
    )


OSIE = DatasetSource(
    "osie",
    "700 everyday scenes, 15 observers; splits train (= fit + val) and test",
    read_osie,
    parts=("data",),
    archives=(repository_archive("osie", "predicting-human-gaze-beyond-pixels", _COMMIT),),
)
