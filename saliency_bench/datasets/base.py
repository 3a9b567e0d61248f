"""A dataset in memory: images, fixations and density files, joined by id."""

import hashlib
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from saliency_bench.core.arrays import Array, shape_of, size_text
from saliency_bench.core.cache import Cache
from saliency_bench.core.errors import BenchError, abridged, refuse, unknown_name
from saliency_bench.core.files import digest, file_digest, stamps
from saliency_bench.core.fixations import Fixations, indices_in_runs
from saliency_bench.datasets.regions import Regions
from saliency_bench.imaging.picture import Stimulus
from saliency_bench.imaging.read import read_map
from saliency_bench.imaging.resize import same_aspect

_COLUMNS = {
    "x": "fixation points",
    "subject": "an observer id for every fixation",
    "index": "each fixation's place in its trial",
    "onset": "each fixation's onset",
    "duration": "each fixation's duration",
    "group": "each fixation's group",
}
_MANY_IMAGES = 3000
_Item = TypeVar("_Item")
_Value = TypeVar("_Value")


class MissingDensities(BenchError):
    """A copy that is whole but for its density maps, which a sigma can stand in for."""

    dataset: "Dataset"


@dataclass
class Dataset:
    """Fixations that are empty or off their image are dropped, and counted, on construction."""

    name: str
    stimuli: Sequence[Stimulus]
    fixations: Mapping[str, Fixations] | None = None
    densities: Mapping[str, Path] | None = None
    sigma: float | None = None
    """One degree of visual angle, or whatever blur the dataset's authors use, in pixels."""
    splits: Mapping[str, frozenset[str]] = field(default_factory=dict)
    simulated: bool = False
    notes: Sequence[str] = ()
    fixation_set: str = ""
    """Which fixations these are, for every result to say."""
    detailed: Callable[[], "Dataset"] | None = None
    """The same images with all fixations and their observers, where these are a part of them."""
    regions: Callable[[], Regions] | None = None
    """Read only when they are asked for."""
    choice: str = ""
    """Which of the fixations have been chosen, and how they are weighted."""
    unusable: Mapping[str, str] = field(default_factory=dict)
    """Why a column of the fixations is absent, where the files meant to give it."""
    provenance: Sequence[str] = ()
    """How it was read, for `bench inspect`."""
    doubt: str | None = None
    """Why its coordinates cannot be trusted. Such a dataset is shown, but not scored."""
    pixels_per_degree: float | None = None
    """Of visual angle, where it is known; passed on to the images."""
    dropped_fixations: int = field(default=0, init=False)
    off_image: dict[str, Fixations] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        if len({stimulus.id for stimulus in self.stimuli}) != len(self.stimuli):
            raise BenchError(f"{self.name}: two images have the same id.")
        if (scale := self.pixels_per_degree) is not None:
            if not 0 < scale < math.inf:
                raise BenchError(f"{self.name}: pixels_per_degree must be positive, not {scale}.")
            self.stimuli = [replace(stimulus, pixels_per_degree=scale) for stimulus in self.stimuli]
        if self.fixations is None:
            return
        ids = {stimulus.id for stimulus in self.stimuli}
        if (strays := self.fixations.keys() - ids) and (bare := ids - self.fixations.keys()):
            raise BenchError(
                f"{self.name} has fixations for {abridged(sorted(map(repr, strays)), 3)}, which no "
                f"image has as its id, and none for {abridged(sorted(map(repr, bare)), 3)}."
            )
        none = Fixations(np.empty(0), np.empty(0))
        given = {stimulus.id: self.fixations.get(stimulus.id, none) for stimulus in self.stimuli}
        for id, points in given.items():
            if points.index is None and points.subject is not None and "index" not in self.unusable:
                given[id] = replace(points, index=_in_order_given(points.subject))
        self.fixations = {s.id: given[s.id].within(s.shape) for s in self.stimuli}
        for id, (height, width) in ((s.id, s.shape) for s in self.stimuli):
            if len(points := given[id]) > len(self.fixations[id]):
                off = (points.x < 0) | (points.x >= width) | (points.y < 0) | (points.y >= height)
                if (off := off & np.isfinite(points.x + points.y)).any():
                    self.off_image[id] = points[off]
        self.dropped_fixations = sum(map(len, given.values())) - self.fixation_count

    @property
    def fixation_count(self) -> int:
        return sum(map(len, self.fixations.values())) if self.fixations else 0

    @property
    def has_observers(self) -> bool:
        fixated = [points for points in (self.fixations or {}).values() if len(points)]
        return bool(fixated) and all(points.subject is not None for points in fixated)

    @property
    def content_hash(self) -> str:
        """Of every image and all ground truth; not of the name, the location or sigma."""
        parts = []
        for stimulus in sorted(self.stimuli, key=lambda stimulus: stimulus.id):
            truth = hashlib.sha256()
            if self.fixations is not None:
                points = self.fixations[stimulus.id]
                truth.update(points.x.tobytes() + points.y.tobytes())
                if points.weight is not None:
                    truth.update(points.weight.tobytes())
                if points.subject is not None:
                    names, which = np.unique(points.subject, return_inverse=True)
                    truth.update(names.astype(str)[which].tobytes())
            if self.densities is not None:
                truth.update(file_digest(self.densities[stimulus.id]).encode())
            parts.append((stimulus.id, stimulus.content_hash, truth.hexdigest()))
        return digest(parts)

    def as_it_is_now(self) -> "Dataset":
        """A checked copy: the caller may have changed its fixations, or its images on disk."""

        def reread(old: Stimulus) -> Stimulus:
            new = Stimulus.from_file(old.id, old.path, old.category, exif=old.exif_rule == "apply")
            rule = old.exif_rule or new.exif_rule
            return replace(new, exif_rule=rule, pixels_per_degree=old.pixels_per_degree)

        stimuli = checked(f"{self.name} has images that cannot be read", reread, self.stimuli)
        # Its fixations are the caller's, and are not exchanged for others.
        copy = replace(self, stimuli=stimuli, detailed=None)
        copy.dropped_fixations += self.dropped_fixations
        copy.off_image = self.off_image | copy.off_image
        return copy

    def column(self, name: str, purpose: str) -> list[Array]:
        """For each image with fixations; or an error that says why `purpose` cannot have it."""
        each = [getattr(points, name) for points in (self.fixations or {}).values() if len(points)]
        fault = self.unusable.get(name)
        if not each or any(values is None for values in each):
            fault = fault or "it has none"
        elif each[0].dtype.kind == "f" and (blank := sum(np.sum(~np.isfinite(v)) for v in each)):
            fault = f"{blank} fixation(s) have none"
        if fault:
            raise BenchError(
                f"{purpose} needs {_COLUMNS[name]}, which {self.name} cannot give: {fault}."
            )
        return each

    def select(self, split: str | None = None, limit: int | None = None) -> list[Stimulus]:
        if split is not None and not self.splits:
            raise BenchError(f"{self.name} has no splits; use --folds K to cross-validate.")
        if split is not None and split not in self.splits:
            raise unknown_name("split", split, self.splits)
        if limit is not None and limit < 1:
            raise BenchError(f"--limit must be at least 1, not {limit}.")
        return [s for s in self.stimuli if split is None or s.id in self.splits[split]][:limit]

    def part(self, split: str | None) -> "Dataset":
        """A dataset of one split's images alone, or with None the whole one."""
        if split is None:
            return self
        stimuli = self.select(split)
        ids = {stimulus.id for stimulus in stimuli}
        name, splits = f"{self.name}:{split}", {n: one & ids for n, one in self.splits.items()}
        part = replace(self, name=name, stimuli=stimuli, splits=splits, detailed=None)
        part.off_image = {id: points for id, points in self.off_image.items() if id in ids}
        part.dropped_fixations = sum(map(len, part.off_image.values()))
        return part

    def read_density(self, stimulus: Stimulus) -> Array:
        """The image's density file, which may be a scaled copy of the image's size."""
        assert self.densities is not None
        path = self.densities[stimulus.id]
        density = read_map(path, stimulus.exif_rule)
        if not same_aspect(shape_of(density), stimulus.shape):
            sizes = size_text(shape_of(density)), size_text(stimulus.shape)
            raise BenchError(
                f"{path}: it is {sizes[0]}, another aspect ratio than its image's {sizes[1]}"
            )
        return density


def _in_order_given(subjects: Array) -> Array:
    order, places = np.argsort(subjects, kind="stable"), np.empty(len(subjects), np.int32)
    places[order] = indices_in_runs(subjects[order])
    return places


def checked(subject: str, read: Callable[[_Item], _Value], items: Iterable[_Item]) -> list[_Value]:
    """Read every item, and report all that fail in one error."""
    values, problems = [], []
    for item in items:
        try:
            values.append(read(item))
        except BenchError as error:
            problems.append(str(error))
    refuse(subject, problems)
    return values


def read_stimuli(name: str, paths: Mapping[str, Path], *, exif: bool = False) -> list[Stimulus]:
    """From ids to files. The folder part of an id is the image's category."""

    def read() -> list[Stimulus]:
        return checked(
            f"{name} has images that cannot be read",
            lambda id: Stimulus.from_file(id, paths[id], id.rpartition("/")[0], exif=exif),
            paths,
        )

    if len(paths) < _MANY_IMAGES or not (unchanged := stamps(p.absolute() for p in paths.values())):
        return read()
    facts: list[Any] = Cache.default().remember(
        ("stimuli", unchanged, exif, list(paths)),
        lambda: [(s.shape, s.content_hash, s.category, s.upright, s.exif_rule) for s in read()],
    )
    return [
        Stimulus(id, paths[id].absolute(), (height, width), *rest)
        for id, ((height, width), *rest) in zip(paths, facts, strict=True)
    ]
