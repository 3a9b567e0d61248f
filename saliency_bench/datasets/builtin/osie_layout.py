"""The layout of the NUS VIP lab's datasets: OSIE, EyeCrowd, and all fixations of MIT1003."""

from pathlib import Path

import numpy as np

from saliency_bench.core.arrays import size_text
from saliency_bench.core.downloads import Download
from saliency_bench.core.errors import BenchError
from saliency_bench.core.fixations import Fixations, indices_in_runs
from saliency_bench.datasets.base import read_stimuli
from saliency_bench.datasets.copies import find_part, require_files
from saliency_bench.imaging.picture import Stimulus
from saliency_bench.imaging.read import naming


def repository_archive(name: str, repository: str, commit: str) -> Download:
    """GitHub builds such archives on request, so only their contents have a stable checksum."""
    return Download(f"https://github.com/NUS-VIP/{repository}/archive/{commit}.zip", f"{name}.zip")


def read_layout(
    name: str, root: Path, ids: list[str], shape: tuple[int, int], checksum: str
) -> tuple[list[Stimulus], dict[str, Fixations]]:
    data = find_part(root, "data")
    images, table = (
        {id: data / "stimuli" / f"{id}.jpg" for id in ids},
        data / "eye" / "fixations.mat",
    )
    require_files(name, root, images.values(), [table])
    if fault := Download("", table.name, checksum).mismatch(table):
        raise BenchError(f"{table} is not the published file: {fault}.")
    stimuli = read_stimuli(name, images)
    wrong = [f"{s.id} is not {size_text(shape)}" for s in stimuli if s.shape != shape]
    require_files(name, root, also=wrong)
    # The authors round to the nearest pixel, and count pixels from 1.
    return stimuli, read_trials(table, shift=-0.5)


def read_trials(path: Path, shift: float) -> dict[str, Fixations]:
    """For each image, every observer's fixations in order."""
    from scipy.io import loadmat

    fixations = {}
    with naming(path):
        # Unsqueezed, a trial of one fixation is a 1 x 1 matrix like any other.
        for cell in loadmat(path)["fixations"].ravel():
            trials = [trial[0, 0] for trial in cell[0, 0]["subjects"].ravel()]
            x, y, duration = (
                np.concatenate([trial[field] for trial in trials], axis=None, dtype=np.float64)
                for field in ("fix_x", "fix_y", "fix_duration")
            )
            subjects = np.repeat(np.arange(1, len(trials) + 1), [t["fix_x"].size for t in trials])
            fixations[Path(cell[0, 0]["img"][0]).stem] = Fixations(
                x + shift, y + shift, subjects, index=indices_in_runs(subjects), duration=duration
            )
    return fixations
