"""A folder of the user's own images and eye-tracking data."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from saliency_bench.core.errors import BenchError, abridged, refuse
from saliency_bench.core.files import files_under
from saliency_bench.datasets.base import Dataset, read_stimuli
from saliency_bench.datasets.matching import match_files, same_text
from saliency_bench.datasets.own_data.fixation_table import Recording, read_recording
from saliency_bench.datasets.own_data.headings import ROLES
from saliency_bench.datasets.own_data.placing import place
from saliency_bench.datasets.own_data.regions import read_regions
from saliency_bench.datasets.own_data.settings import StudySettings, read_settings
from saliency_bench.datasets.own_data.sheet import TABLE_SUFFIXES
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
    dataset = Dataset(
        folder.resolve().name,
        stimuli,
        densities=_files_for(stimuli, entries["densities"]) if "densities" in entries else None,
        sigma=stated.sigma or stated.pixels_per_degree,
        pixels_per_degree=stated.pixels_per_degree,
        simulated=stated.simulated,
        regions=partial(read_regions, areas, [stimulus.id for stimulus in stimuli]),
    )
    if source is None:
        return dataset
    files = files_under(source) if source.is_dir() else [source]
    tables = [p for p in files if p.suffix.lower() in TABLE_SUFFIXES and p.stem.lower() != "readme"]
    if source.name.lower() == "points" or not tables:
        return replace(dataset, fixations=read_point_files(stimuli, _files_for(stimuli, source)))
    ids, home = [stimulus.id for stimulus in stimuli], source if source.is_dir() else None
    recording = read_recording(tables, home, ids, stated.columns)
    fixations, doubt = place(recording, stimuli, stated)
    return replace(
        dataset,
        fixations=fixations,
        notes=[
            f"Skipped {n} row(s) of {source.name} {why}." for why, n in recording.skipped.items()
        ],
        unusable=recording.unusable,
        provenance=_provenance(source, len(tables), recording, stated),
        doubt=doubt and f"{source}: {doubt}",
    )


def _with_suffixes(stem: str) -> list[str]:
    return [stem + suffix for suffix in (*TABLE_SUFFIXES, "")]


def _fixation_source(folder: Path, entries: Mapping[str, Path]) -> Path | None:
    """`fixations.csv` and `points/` come before the exports that they may have been made from."""
    found = [name for name in ("fixations.csv", "points") if name in entries]
    found = found or [name for name in _with_suffixes("fixations") if name in entries]
    if len(found) > 1:
        raise BenchError(f"{folder} has both {' and '.join(found)}; keep one.")
    if not found and "densities" not in entries:
        raise BenchError(
            f"{folder} has no fixations.csv (or {', '.join(TABLE_SUFFIXES[1:])}), fixations/, "
            f"points/ or densities/. It holds: {abridged(sorted(entries))}."
        )
    return entries[found[0]] if found else None


def _provenance(source: Path, files: int, recording: Recording, stated: StudySettings) -> list[str]:
    header, known = recording.header, recording.header.format
    kind = f"an export of {known.name}" if known.name else "a plain table"
    used = (
        f"{role} from '{header.cells[n].strip()}'"
        for role, n in header.places.items()
        if role in ROLES
    )
    screen = "the image"
    if stated.screen:
        (width, height), placement = stated.screen, stated.placement or "filling it"
        screen = f"a screen of {width:g}x{height:g}, with the image {placement}"
    units, y_axis = stated.units or known.units, stated.y_axis or known.y_axis
    return [
        f"Read {recording.rows:,} rows from {source.name} ({files} file(s)), as {kind}.",
        f"Columns: {', '.join(used)}.",
        f"Coordinates are read as {units} of {screen}, with y counting {y_axis}.",
    ]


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
