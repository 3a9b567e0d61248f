"""CAT2000 (Borji and Itti 2015): the training set, and the test set without fixations."""

from pathlib import Path

from saliency_bench.core.downloads import Download
from saliency_bench.datasets.base import Dataset, read_stimuli
from saliency_bench.datasets.copies import count_notes, find_part, require_files
from saliency_bench.datasets.points import read_point_files
from saliency_bench.datasets.source import DatasetSource
from saliency_bench.imaging.picture import Stimulus

# "Satelite" is the archive's own spelling.
CATEGORIES = (
    *("Action", "Affective", "Art", "BlackWhite", "Cartoon", "Fractal", "Indoor", "Inverted"),
    *("Jumbled", "LineDrawing", "LowResolution", "Noisy", "Object", "OutdoorManMade"),
    *("OutdoorNatural", "Pattern", "Random", "Satelite", "Sketch", "Social"),
)
IMAGES_PER_CATEGORY = 100
_PIXELS_PER_DEGREE = 38.0
_SIGMA = 40.0


def read_training_set(root: Path) -> Dataset:
    images, points, maps = (
        _files(find_part(root, "trainSet") / folder, 1, suffix)
        for folder, suffix in (("Stimuli", "jpg"), ("FIXATIONLOCS", "mat"), ("FIXATIONMAPS", "jpg"))
    )
    require_files("cat2000", root, images.values(), points.values(), maps.values())
    stimuli = read_stimuli("cat2000", images)
    fixations = read_point_files(stimuli, points)
    return Dataset(
        "cat2000",
        stimuli,
        fixations,
        maps,
        _SIGMA,
        notes=_size_notes(stimuli),
        pixels_per_degree=_PIXELS_PER_DEGREE,
        fixation_set="the pooled matrices of FIXATIONLOCS, not the scanpaths that pysaliency reads",
    )


def read_test_set(root: Path) -> Dataset:
    images = _files(find_part(root, "testSet") / "Stimuli", 2, "jpg")
    require_files("cat2000-test", root, images.values())
    stimuli = read_stimuli("cat2000-test", images)
    return Dataset(
        "cat2000-test",
        stimuli,
        sigma=_SIGMA,
        notes=_size_notes(stimuli),
        pixels_per_degree=_PIXELS_PER_DEGREE,
    )


def _files(folder: Path, first: int, suffix: str) -> dict[str, Path]:
    """List the files by their known names, because the folders also hold a model's maps."""
    numbers = range(first, 2 * IMAGES_PER_CATEGORY + 1, 2)
    ids = [f"{category}/{number:03}" for category in CATEGORIES for number in numbers]
    return {id: folder / f"{id}.{suffix}" for id in ids}


def _size_notes(stimuli: list[Stimulus]) -> list[str]:
    full_size = sum(stimulus.shape == (1080, 1920) for stimulus in stimuli)
    return count_notes("cat2000", {"images of 1920x1080": (full_size, len(stimuli))})


def _archive(name: str, md5: str) -> tuple[Download]:
    return (Download(f"http://saliency.mit.edu/{name}", name, f"md5:{md5}"),)


CAT2000 = DatasetSource(
    "cat2000",
    "2000 images in 20 categories, 18 observers",
    read_training_set,
    parts=("trainSet",),
    archives=_archive("trainSet.zip", "56ad5c77e6c8f72ed9ef2901628d6e48"),
)
CAT2000_TEST = DatasetSource(
    "cat2000-test",
    "2000 images in 20 categories; fixations withheld, for bench export",
    read_test_set,
    parts=("testSet",),
    archives=_archive("testSet.zip", "903ec668df2e5a8470aef9d8654e7985"),
    folder="cat2000",
    withheld=True,
)
