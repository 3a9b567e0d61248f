"""MIT1003 (Judd, Ehinger, Durand and Torralba 2009) and MIT300 (Judd, Durand and Torralba 2012)."""

from pathlib import Path

from saliency_bench.core.files import natural_order
from saliency_bench.datasets.base import Dataset, read_stimuli
from saliency_bench.datasets.points import read_point_files
from saliency_bench.datasets.source import DatasetSource, count_notes, require_files
from saliency_bench.downloads import Download

_MIT1003_URL = "http://people.csail.mit.edu/tjudd/WherePeopleLook"
MIT1003_IMAGES = 1003


def read_mit1003(root: Path) -> Dataset:
    images, maps = root / "ALLSTIMULI", root / "ALLFIXATIONMAPS"
    stems = {path.stem for path in images.glob("[!.]*.jpeg")}
    stems |= {path.name.removesuffix("_fixMap.jpg") for path in maps.glob("[!.]*_fixMap.jpg")}
    ids = sorted(stems, key=natural_order)
    paths = {id: images / f"{id}.jpeg" for id in ids}
    densities = {id: maps / f"{id}_fixMap.jpg" for id in ids}
    points = {id: _point_file(maps, id) for id in ids}
    miscount = (
        [] if len(ids) == MIT1003_IMAGES else [f"it names {len(ids)} images, not {MIT1003_IMAGES}"]
    )
    require_files(
        "mit1003", root, paths.values(), densities.values(), points.values(), also=miscount
    )
    stimuli = read_stimuli("mit1003", paths)
    shapes = [stimulus.shape for stimulus in stimuli]
    counts = {
        "image sizes": (len(set(shapes)), 142),
        "images of 1024x768": (shapes.count((768, 1024)), 463),
        "portrait images": (sum(height > width for height, width in shapes), 224),
    }
    fixations = read_point_files(stimuli, points)
    return Dataset(
        "mit1003", stimuli, fixations, densities, 24.0, notes=count_notes("mit1003", counts)
    )


def _point_file(maps: Path, id: str) -> Path:
    # One file of the official archive lacks the underscore.
    regular, stray = maps / f"{id}_fixPts.jpg", maps / f"{id}fixPts.jpg"
    return stray if not regular.exists() and stray.exists() else regular


def read_mit300(root: Path) -> Dataset:
    paths = {f"i{n}": root / "BenchmarkIMAGES" / f"i{n}.jpg" for n in range(1, 301)}
    require_files("mit300", root, paths.values())
    return Dataset("mit300", read_stimuli("mit300", paths), sigma=23.99)


MIT1003 = DatasetSource(
    "mit1003",
    "1003 photographs, 15 observers",
    read_mit1003,
    parts=("ALLSTIMULI", "ALLFIXATIONMAPS"),
    archives=(
        Download(
            f"{_MIT1003_URL}/ALLSTIMULI.zip",
            "ALLSTIMULI.zip",
            "md5:0d7df8b954ecba69b6796e77b9afe4b6",
        ),
        Download(f"{_MIT1003_URL}/ALLFIXATIONMAPS.zip", "ALLFIXATIONMAPS.zip"),
    ),
)
MIT300 = DatasetSource(
    "mit300",
    "300 photographs; fixations withheld, for bench export",
    read_mit300,
    parts=("BenchmarkIMAGES",),
    archives=(
        Download(
            "http://saliency.mit.edu/BenchmarkIMAGES.zip",
            "BenchmarkIMAGES.zip",
            "md5:03ed32bdf5e4289950cd28df89451260",
        ),
    ),
    withheld=True,
)
