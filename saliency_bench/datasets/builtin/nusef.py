"""NUSEF (Ramanathan, Katti, Sebe, Kankanhalli and Chua 2010): its public part."""

from pathlib import Path

import numpy as np

from saliency_bench.core.arrays import Shape
from saliency_bench.core.downloads import Download
from saliency_bench.core.errors import BenchError
from saliency_bench.core.fixations import Fixations
from saliency_bench.datasets.base import Dataset, read_stimuli
from saliency_bench.datasets.copies import count_notes, find_part, fixation_figures, require_files
from saliency_bench.datasets.source import DatasetSource
from saliency_bench.imaging.read import naming

_SCREEN, _TRACKER_RANGE = np.array([1024, 768]), np.array([260, 280])
# For these the archive holds a segmentation mask, not the picture that observers saw.
_MASKS = (
    "1112_0 1112_2 1303_0 1303_2 3005.1 3005.2 7233_0 7233_1 7233_2 9006_0 9006_1 9561_0 9561_2 "
    "9635_0 9635_2"
)


def read_nusef(root: Path) -> Dataset:
    base = find_part(root, "NUSEF_database")
    found = sorted((base / "stimuli").glob("[!.]*.jpg"))
    images = {path.stem: path for path in found if path.stem not in _MASKS.split()}
    files = {id: sorted((base / "fix_data" / id).glob("[!.]*.fix")) for id in images}
    whole = any(files.values())
    require_files(
        "nusef", root, also=[] if whole else ["stimuli/ or fix_data/ is missing or empty"]
    )
    stimuli = read_stimuli("nusef", images)
    fixations = {
        s.id: Fixations.joined(
            [_read_trial(path, number, s.shape) for number, path in enumerate(files[s.id], 1)]
        )
        for s in stimuli
        if files[s.id]
    }
    figures = fixation_figures("", fixations.values(), 66_133, 461.73823151, 336.54399743)
    notes = count_notes("nusef", {"images": (len(stimuli), 429), **figures})
    return Dataset(
        "nusef", stimuli, fixations, notes=notes, fixation_set="all that lie on their image"
    )


def _read_trial(path: Path, number: int, shape: Shape) -> Fixations:
    with naming(path):
        _, marker, table = path.read_text("latin-1").partition("COLS=")
        lines = table.partition("[Fix Segment Summary")[0].splitlines()[1:]
        rows = [line.split() for line in lines if line.strip()]
        if not marker or any(len(row) != 15 for row in rows):
            raise BenchError("it must have rows of 15 columns after a line with COLS=")
        starts = np.array([np.array(row[4].split(":"), float) @ [3600, 60, 1] for row in rows])
        values = np.array([[row[8], row[9], row[5]] for row in rows], float).reshape(-1, 3)
        subject = int(path.name.partition("+")[0][-2:])
    # The image was fitted into the screen, and centred.
    size = np.array(shape[::-1])
    scale = (_SCREEN / size).min()
    x, y = ((values[:, :2] * _SCREEN / _TRACKER_RANGE - _SCREEN / 2) / scale + size / 2).T
    return Fixations(
        x,
        y,
        np.full(len(rows), subject),
        index=np.arange(1, len(rows) + 1),
        onset=np.round(1000 * (starts - starts[:1]), 3),
        duration=1000 * values[:, 2],
        trial=np.full(len(rows), number),
    )


NUSEF = DatasetSource(
    "nusef",
    "429 photographs, many with affective content; no published sigma",
    read_nusef,
    parts=("NUSEF_database",),
    archives=(
        Download(
            "https://ncript.comp.nus.edu.sg/site/mmas/NUSEF_database.zip",
            "NUSEF_database.zip",
            "md5:429a78ad92184e8a4b37419988d98953",
        ),
    ),
)
