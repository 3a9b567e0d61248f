"""A folder of the user's own images and eye-tracking data."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from saliency_bench.core.errors import BenchError, abridged, refuse
from saliency_bench.core.files import files_under
from saliency_bench.datasets.base import Dataset, read_stimuli
from saliency_bench.datasets.matching import match_files, same_text
from saliency_bench.datasets.own_data.frame import Frame
from saliency_bench.datasets.own_data.recording import with_fixations
from saliency_bench.datasets.own_data.region_frames import stated_screens
from saliency_bench.datasets.own_data.regions import RegionReader
from saliency_bench.datasets.own_data.settings import StudySettings, read_settings
from saliency_bench.datasets.own_data.sheet import TABLE_SUFFIXES
from saliency_bench.datasets.own_data.structs import refuse_structs
from saliency_bench.datasets.points import read_point_files
from saliency_bench.imaging.picture import Stimulus
from saliency_bench.imaging.read import IMAGE_SUFFIXES, ExifRule


def read_own_data(folder: Path) -> Dataset:
    folder = folder.absolute()
    entries = {path.name.lower(): path for path in folder.iterdir()}
    if "images" not in entries:
        raise BenchError(f"{folder} has no images/ folder, so it is not a dataset.")
    source = _fixation_source(folder, entries)
    stated = (
        read_settings(entries["dataset.toml"]) if "dataset.toml" in entries else StudySettings()
    )
    stimuli = _read_images(entries["images"], stated.exif)
    areas = [entries[name] for name in _with_suffixes("regions") if name in entries]
    frame = Frame(
        stated.screen,
        stated.placement or "centered",
        units=stated.units or "pixels",
        box=stated.image_box,
    )
    regions = RegionReader(areas, stimuli, stated, stated_screens(frame, stated, stimuli))
    dataset = Dataset(
        folder.resolve().name,
        stimuli,
        densities=_files_for(stimuli, entries["densities"]) if "densities" in entries else None,
        sigma=stated.sigma or stated.pixels_per_degree,
        pixels_per_degree=stated.pixels_per_degree,
        simulated=stated.simulated,
        starting_point=stated.starting_point,
        regions=regions,
    )
    files = [] if source is None else files_under(source) if source.is_dir() else [source]
    tables = [p for p in files if p.suffix.lower() in TABLE_SUFFIXES and p.stem.lower() != "readme"]
    if source and source.name.lower() != "points" and tables:
        return with_fixations(dataset, source, tables, regions)
    if stated.exclude:
        raise BenchError(f"{folder}: exclude in dataset.toml needs a table with observer ids.")
    if source is None:
        return dataset
    _refuse_other_forms(files, may_be_points=source.is_dir())
    return replace(dataset, fixations=read_point_files(stimuli, _files_for(stimuli, source)))


def _refuse_other_forms(files: Sequence[Path], *, may_be_points: bool) -> None:
    by_suffix = {path.suffix.lower(): path for path in reversed(files)}
    if ".edf" in by_suffix:
        raise BenchError(
            f"{by_suffix['.edf']} is EyeLink's binary form. Convert it to .asc with SR Research's "
            "edf2asc, or export a Fixation Report from Data Viewer."
        )
    if ".mat" in by_suffix:
        refuse_structs(by_suffix[".mat"], unless_matrix=may_be_points)


def _with_suffixes(stem: str) -> list[str]:
    return [stem + suffix for suffix in (*TABLE_SUFFIXES, "")]


def _fixation_source(folder: Path, entries: Mapping[str, Path]) -> Path | None:
    """`fixations.csv` and `points/` come before the exports that they may have been made from."""
    found = [name for name in ("fixations.csv", "points") if name in entries]
    found = found or [name for name in _with_suffixes("fixations") if name in entries]
    if len(found) > 1:
        raise BenchError(f"{folder} has both {' and '.join(found)}; keep one.")
    if not found and "densities" not in entries:
        unread = [entries[name] for name in ("fixations.edf", "fixations.mat") if name in entries]
        _refuse_other_forms(unread, may_be_points=False)
    if not found and not entries.keys() & {"densities", *_with_suffixes("regions")}:
        raise BenchError(
            f"{folder} has no fixations.csv (or {', '.join(TABLE_SUFFIXES[1:])}), fixations/, "
            f"points/ or densities/. It holds: {abridged(sorted(entries))}."
        )
    return entries[found[0]] if found else None


def image_files(folder: Path) -> dict[str, Path]:
    """Every image below a folder, by id."""
    paths: dict[str, Path] = {}
    clashes = []
    for path in files_under(folder):
        if path.suffix.lower() in IMAGE_SUFFIXES:
            id = same_text(path.relative_to(folder).with_suffix("").as_posix())
            if paths.setdefault(id, path) != path:
                clashes.append(f"{paths[id]} and {path.name}")
    refuse("These images have the same name apart from the extension", clashes)
    if not paths:
        raise BenchError(f"{folder} holds no images ({', '.join(sorted(IMAGE_SUFFIXES))}).")
    return paths


def _read_images(folder: Path, exif: ExifRule) -> list[Stimulus]:
    stimuli = read_stimuli(str(folder), image_files(folder), exif=exif != "ignore")
    rotated = [stimulus.path.name for stimulus in stimuli if stimulus.upright]
    if rotated and exif is None:
        raise BenchError(
            f"In {folder}, {abridged(rotated)} carry an EXIF rotation, which some experiment "
            'software applies and some does not. Say what observers saw: put exif = "apply" or '
            'exif = "ignore" in dataset.toml.'
        )
    return [replace(stimulus, exif_rule=exif) for stimulus in stimuli]


def _files_for(stimuli: Sequence[Stimulus], folder: Path) -> dict[str, Path]:
    ids, paths = [stimulus.id for stimulus in stimuli], files_under(folder)
    matches = match_files(ids, [path.relative_to(folder).as_posix() for path in paths])
    refuse(f"{folder} does not match the images", matches.problems(ids, "file"))
    return {id: paths[index] for id, index in matches.unique().items()}
