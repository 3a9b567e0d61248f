"""Toronto (Bruce and Tsotsos 2005)."""

from pathlib import Path

from saliency_bench.core.arrays import Array, as_plane
from saliency_bench.core.cache import Cache
from saliency_bench.core.downloads import Download
from saliency_bench.core.errors import BenchError
from saliency_bench.core.files import file_digest
from saliency_bench.datasets.base import Dataset, MissingDensities, read_stimuli
from saliency_bench.datasets.copies import count_notes, find_part, require_files
from saliency_bench.datasets.points import fitted_sigma, pack, points_from_matrix, unpack
from saliency_bench.datasets.source import DatasetSource
from saliency_bench.imaging.read import naming, read_mat

_DENSITY_FOLDER = "Density Maps produced from raw experimental eye tracking data"


def read_toronto(root: Path) -> Dataset:
    base = find_part(root, "eyetrackingdata") / "fixdens"
    ids = [str(number) for number in range(1, 121)]
    images = {id: base / "Original Image Set" / f"{id}.jpg" for id in ids}
    densities = {id: base / _DENSITY_FOLDER / f"d{id}.jpg" for id in ids}
    table = base / "origfixdata.mat"
    require_files("toronto", root, images.values(), [table])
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
    notes, named = count_notes("toronto", counts), "the fixated pixels of origfixdata.mat"
    dataset = Dataset("toronto", stimuli, fixations, notes=notes, fixation_set=named)
    try:
        require_files("toronto", root, densities.values())
    except BenchError as error:
        missing = MissingDensities(
            f"{error}\nTo compute densities from its points, pass --sigma PX."
        )
        missing.dataset = dataset
        raise missing from None
    dataset.densities = densities
    dataset.sigma = fitted_sigma(dataset)
    return dataset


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
