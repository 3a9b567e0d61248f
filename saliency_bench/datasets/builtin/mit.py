"""MIT1003 (Judd, Ehinger, Durand and Torralba 2009) and MIT300 (Judd, Durand and Torralba 2012)."""

import os
from functools import partial
from pathlib import Path

from saliency_bench.core import settings
from saliency_bench.core.downloads import Download, download
from saliency_bench.core.errors import BenchError, abridged
from saliency_bench.core.files import natural_order
from saliency_bench.datasets.base import Dataset, read_stimuli
from saliency_bench.datasets.builtin.osie_layout import read_trials
from saliency_bench.datasets.copies import count_notes, find_part, fixation_figures, require_files
from saliency_bench.datasets.points import read_point_files
from saliency_bench.datasets.source import DatasetSource
from saliency_bench.imaging.picture import Stimulus

_MIT1003_URL = "https://people.csail.mit.edu/tjudd/WherePeopleLook"
MIT1003_IMAGES = 1003
_SIGMA, _PIXELS_PER_DEGREE = 24.0, 35.0
ALL_FIXATIONS = Download(
    "https://raw.githubusercontent.com/NUS-VIP/ksvd-saliency/"
    "32732fed96959c053b802e46433e58eef00535f6/data/mit/eye/fixations.mat",
    "fixations.mat",
    "sha256:c70bc39b7029017874eff9f12c0a2b80dcb71387931fce679cb52293abc0a2b9",
)


def read_mit1003(root: Path) -> Dataset:
    images, maps = find_part(root, "ALLSTIMULI"), find_part(root, "ALLFIXATIONMAPS")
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
    notes = count_notes("mit1003", counts)
    return Dataset(
        "mit1003",
        stimuli,
        fixations,
        densities,
        _SIGMA,
        notes=notes,
        pixels_per_degree=_PIXELS_PER_DEGREE,
        fixation_set=(
            "the official point files, which hold each observer's fixations 2 to 6; these scores "
            "cannot be set beside pysaliency's"
        ),
        detailed=partial(_with_all_fixations, root, stimuli, notes),
    )


def _with_all_fixations(root: Path, stimuli: list[Stimulus], notes: list[str]) -> Dataset:
    if not (path := root / ALL_FIXATIONS.name).is_file():
        folder = root if os.access(root, os.W_OK) else settings.writable_cache_dir() / "downloads"
        path = download(ALL_FIXATIONS, folder, f"get it another way and put it in {root}")
    # pysaliency rounds these coordinates down, so they are not shifted as OSIE's are.
    fixations = read_trials(path, shift=0)
    if absent := [stimulus.id for stimulus in stimuli if stimulus.id not in fixations]:
        raise BenchError(f"{path} is not MIT1003's: it lacks {abridged(absent, 3)}.")
    figures = fixation_figures("", fixations.values(), 104_171, 487.13683497, 392.72728830)
    return Dataset(
        "mit1003",
        stimuli,
        fixations,
        sigma=_SIGMA,
        pixels_per_degree=_PIXELS_PER_DEGREE,
        notes=[*notes, *count_notes("mit1003", figures)],
        fixation_set=(
            f"all {sum(map(len, fixations.values())):,} of fixations.mat, as pysaliency and the "
            "leaderboard's tools use them; the densities are computed from these"
        ),
    )


def _point_file(maps: Path, id: str) -> Path:
    # One file of the official archive lacks the underscore.
    regular, stray = maps / f"{id}_fixPts.jpg", maps / f"{id}fixPts.jpg"
    return stray if not regular.exists() and stray.exists() else regular


def read_mit300(root: Path) -> Dataset:
    paths = {f"i{n}": find_part(root, "BenchmarkIMAGES") / f"i{n}.jpg" for n in range(1, 301)}
    require_files("mit300", root, paths.values())
    stimuli = read_stimuli("mit300", paths)
    return Dataset("mit300", stimuli, sigma=23.99, pixels_per_degree=_PIXELS_PER_DEGREE)


MIT1003 = DatasetSource(
    "mit1003",
    "1003 photographs, 15 observers",
    read_mit1003,
    parts=("ALLSTIMULI", "ALLFIXATIONMAPS"),
    optional_parts=(ALL_FIXATIONS.name,),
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
