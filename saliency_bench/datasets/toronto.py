"""Toronto (Bruce and Tsotsos 2005)."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from saliency_bench.cache import Cache
from saliency_bench.core.arrays import Array, as_plane
from saliency_bench.core.errors import BenchError
from saliency_bench.core.files import file_digest
from saliency_bench.datasets.base import Dataset, read_stimuli
from saliency_bench.datasets.points import pack, points_from_matrix, unpack
from saliency_bench.datasets.source import DatasetSource, count_notes, require_files
from saliency_bench.downloads import Download
from saliency_bench.imaging.blur import blur_points
from saliency_bench.imaging.read import naming, read_mat

_DENSITY_FOLDER = "Density Maps produced from raw experimental eye tracking data"
_IMAGES_FOR_SIGMA = 20


def read_toronto(root: Path) -> Dataset:
    base = root / "eyetrackingdata" / "fixdens"
    ids = [str(number) for number in range(1, 121)]
    images = {id: base / "Original Image Set" / f"{id}.jpg" for id in ids}
    densities = {id: base / _DENSITY_FOLDER / f"d{id}.jpg" for id in ids}
    table = base / "origfixdata.mat"
    require_files("toronto", root, images.values(), densities.values(), [table])
    stimuli, cache = read_stimuli("toronto", images), Cache.default()

    def read_points() -> Array:
        with naming(table):
            matrices = read_mat(table.read_bytes()).get("white", ())
            if len(matrices) != len(ids):
                raise BenchError(f"its variable 'white' must hold {len(ids)} matrices")
            pairs = zip(matrices, stimuli, strict=True)
            return pack([points_from_matrix(as_plane(matrix), s) for matrix, s in pairs])

    key = ("toronto points", file_digest(table), [stimulus.shape for stimulus in stimuli])
    fixations = unpack(cache.remember(key, read_points), stimuli)
    pixels = [len(fixations[s.id].distinct(s.shape)) for s in stimuli]
    counts = {"fixated pixels": (sum(pixels), 11_199), "on image 1": (pixels[0], 130)}
    dataset = Dataset("toronto", stimuli, fixations, densities)
    sigma = cache.remember(("toronto sigma", dataset.content_hash), lambda: _fit_sigma(dataset))
    return replace(dataset, sigma=sigma, notes=count_notes("toronto", counts))


def _fit_sigma(dataset: Dataset) -> float:
    """The blur, to 0.1 px, under which the points correlate best with the shipped densities."""
    from scipy.optimize import minimize_scalar

    fixations = dataset.fixations or {}
    fixated = [stimulus for stimulus in dataset.stimuli if len(fixations[stimulus.id])]
    sample = fixated[:: max(1, len(fixated) // _IMAGES_FOR_SIGMA)]
    targets = [dataset.read_density(stimulus).ravel() for stimulus in sample]

    def misfit(log_sigma: float) -> float:
        blurred = (
            blur_points(fixations[s.id], s.shape, np.exp(log_sigma), mirror=False) for s in sample
        )
        pairs = zip(blurred, targets, strict=True)
        return -float(sum(np.corrcoef(a.ravel(), b)[0, 1] for a, b in pairs if b.any()))

    best = minimize_scalar(misfit, bounds=np.log([1, 100]), options={"xatol": 1e-3})
    return round(float(np.exp(best.x)), 1)


TORONTO = DatasetSource(
    "toronto",
    "120 indoor and outdoor scenes, 20 observers",
    read_toronto,
    parts=("eyetrackingdata",),
    archives=(
        Download(
            "http://www-sop.inria.fr/members/Neil.Bruce/eyetrackingdata.zip",
            "eyetrackingdata.zip",
            "md5:38d5c02217060d4d2d1a4649cc632af1",
        ),
    ),
)
