"""A folder of the user's own images and eye-tracking data."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from saliency_bench.core.errors import BenchError, abridged, refuse, unknown_name
from saliency_bench.core.files import files_under, read_toml
from saliency_bench.core.fixations import Fixations
from saliency_bench.datasets.base import Dataset, read_stimuli
from saliency_bench.datasets.fixation_table import read_fixation_table
from saliency_bench.datasets.matching import match_files, same_text
from saliency_bench.datasets.points import read_point_files
from saliency_bench.imaging.picture import Stimulus
from saliency_bench.imaging.read import IMAGE_SUFFIXES, ExifRule

_OPTIONS = ("sigma", "pixels_per_degree", "origin", "exif", "columns", "simulated")
_COLUMNS = ("image", "x", "y", "subject", "duration")


def read_own_data(folder: Path) -> Dataset:
    folder = folder.absolute()
    entries = {path.name.lower(): path for path in folder.iterdir()}
    if "images" not in entries:
        raise BenchError(f"{folder} has no images/ folder, so it is not a dataset.")
    if not entries.keys() & {"fixations.csv", "points", "densities"}:
        raise BenchError(f"{folder} has no fixations.csv, points/ or densities/.")
    if "fixations.csv" in entries and "points" in entries:
        raise BenchError(f"{folder} has both fixations.csv and points/; keep one.")
    options = _read_options(entries["dataset.toml"]) if "dataset.toml" in entries else {}
    stimuli = _read_images(entries["images"], options.get("exif"))
    fixations: Mapping[str, Fixations] | None = None
    if "fixations.csv" in entries:
        fixations = _read_table(entries["fixations.csv"], stimuli, options)
    elif "points" in entries:
        fixations = read_point_files(stimuli, _files_for(stimuli, entries["points"]))
    densities = _files_for(stimuli, entries["densities"]) if "densities" in entries else None
    sigma = options.get("sigma", options.get("pixels_per_degree"))
    return Dataset(
        folder.resolve().name,
        stimuli,
        fixations,
        densities,
        sigma=None if sigma is None else float(sigma),
        simulated=options.get("simulated", False),
    )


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


def _read_options(path: Path) -> dict[str, Any]:
    options = {key.lower(): value for key, value in read_toml(path).items()}
    columns = options.get("columns", {})
    if not isinstance(columns, dict) or not all(isinstance(n, str) for n in columns.values()):
        raise BenchError(f'{path}: [columns] must hold names in quotes, as in x = "FIX_X".')
    for kind, given, known in (("setting", options, _OPTIONS), ("column", columns, _COLUMNS)):
        for key in given:
            if key not in known:
                raise BenchError(f"{path}: {unknown_name(kind, key, known)}")
    problems = [
        f"{key} must be a positive number, not {options[key]!r}"
        for key in ("sigma", "pixels_per_degree")
        if key in options
        and not (type(options[key]) in (int, float) and 0 < options[key] < math.inf)
    ]
    choices = {"origin": (0, 1), "exif": ("apply", "ignore"), "simulated": (False, True)}
    problems += [
        f"{key} must be {' or '.join(map(json.dumps, allowed))}, not {options[key]!r}"
        for key, allowed in choices.items()
        if key in options and options[key] not in allowed
    ]
    refuse(str(path), problems)
    return options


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


def _read_table(
    path: Path, stimuli: Sequence[Stimulus], options: Mapping[str, Any]
) -> dict[str, Fixations]:
    given = read_fixation_table(path, [s.id for s in stimuli], options.get("columns", {}))
    x, y = (np.concatenate([getattr(points, axis) for points in given.values()]) for axis in "xy")
    fractions = [id for id, points in given.items() if len(points) > 2 and points.look_normalised()]
    if fractions or Fixations(x, y).look_normalised():
        which = f" of {abridged(fractions, 3)}" if 0 < len(fractions) < len(given) else ""
        raise BenchError(
            f"{path}: the coordinates{which} lie within 0...1, so they are fractions of the image. "
            "Multiply x by its width and y by its height in pixels."
        )
    origin = options.get("origin", 0)
    fixations = {id: Fixations(p.x - origin, p.y - origin, p.subject) for id, p in given.items()}
    recorded = int(np.sum(~np.isnan(x + y)))
    inside = sum(len(fixations[s.id].within(s.shape)) for s in stimuli if s.id in fixations)
    if recorded == 0:
        raise BenchError(f"{path}: no row has a number for both x and y.")
    if inside < recorded / 2:
        raise BenchError(
            f"{path}: {recorded - inside} of {recorded} fixations are off their image. x and y "
            "must be pixels from the image's top left corner, not from the screen's or the centre."
        )
    return fixations


def _files_for(stimuli: Sequence[Stimulus], folder: Path) -> dict[str, Path]:
    ids, paths = [stimulus.id for stimulus in stimuli], files_under(folder)
    matches = match_files(ids, [path.relative_to(folder).as_posix() for path in paths])
    refuse(f"{folder} does not match the images", matches.problems(ids, "file"))
    return {id: paths[index] for id, index in matches.unique().items()}
