"""OSIE (Xu, Jiang, Wang, Kankanhalli and Zhao 2014)."""

from pathlib import Path

from saliency_bench.datasets.base import Dataset
from saliency_bench.datasets.builtin.osie_layout import read_layout, repository_archive
from saliency_bench.datasets.source import DatasetSource

_COMMIT = "4a467890fcb40a2fec04cdded552760942bac7a4"
FIXATIONS_MD5 = "8efdf6fe66f38b6e70f854c7ff45aa70"
# The 70 test images of the papers on scanpaths. They lie in both of our other splits.
_SCANPATH_TEST = """
    1009 1017 1049 1056 1062 1086 1087 1099 1108 1114 1116 1117 1127 1130 1131 1136 1140 1152
    1192 1220 1225 1226 1252 1255 1269 1295 1307 1360 1369 1372 1394 1397 1405 1420 1423 1433
    1441 1478 1480 1481 1489 1490 1493 1502 1509 1523 1528 1530 1549 1555 1558 1567 1576 1581
    1595 1596 1605 1609 1615 1616 1618 1622 1628 1637 1640 1657 1663 1677 1682 1699
"""


def read_osie(root: Path) -> Dataset:
    ids = [str(number) for number in range(1001, 1701)]
    stimuli, fixations = read_layout("osie", root, ids, (600, 800), f"md5:{FIXATIONS_MD5}")
    splits = {"train": frozenset(ids[:500]), "test": frozenset(ids[500:])}
    splits |= {"fit": frozenset(ids[:400]), "val": frozenset(ids[400:500])}
    splits["scanpath-test"] = frozenset(_SCANPATH_TEST.split())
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
    "700 everyday scenes, 15 observers; splits train (= fit + val), test and scanpath-test",
    read_osie,
    parts=("data",),
    archives=(repository_archive("osie", "predicting-human-gaze-beyond-pixels", _COMMIT),),
)
