"""A dataset in memory: images, fixations and density files, joined by id."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from saliency_bench.core.arrays import Array, shape_of, size_text
from saliency_bench.core.cache import Cache
from saliency_bench.core.errors import BenchError, abridged, refuse, unknown_name
from saliency_bench.core.files import stamps
from saliency_bench.core.fixations import Fixations
from saliency_bench.datasets import hashes
from saliency_bench.datasets.facts import Fact
from saliency_bench.datasets.regions import Regions
from saliency_bench.imaging.picture import Stimulus
from saliency_bench.imaging.read import read_map
from saliency_bench.imaging.resize import same_aspect

_COLUMNS = {
    "x": "fixation points",
    "subject": "an observer id for every fixation",
    "trial": "each fixation's trial",
    "index": "each fixation's index in its trial",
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
    """Images, and where observers looked on them.

    `load_dataset` returns one. You can also build one from your own arrays, and pass it wherever a
    dataset is expected.

    Parameters
    ----------
    name : str
        What results and reports call the dataset.
    stimuli : sequence of Stimulus
        The images. Each needs an id of its own.
    fixations : mapping of str to Fixations, optional
        The fixations on each image, by the image's id. Those that are empty or off their image
        are dropped and counted. If they have observers but no `trial`, each observer has one trial
        on each image. If they have no `index`, each trial's fixations are in the order given.
    densities : mapping of str to Path, optional
        The file of each image's human density, by the image's id.
    sigma : float, optional
        The blur that turns fixations into a density, in pixels. It is usually one degree of visual
        angle.
    splits : mapping of str to frozenset of str, optional
        The image ids of each named part, such as "train".
    simulated : bool, default False
        Whether the observers are simulated. Every result then says so.
    pixels_per_degree : float, optional
        The pixels in one degree of visual angle, for the models that use it.
    starting_points : mapping of str to Fixations, optional
        Where the eye was when the image appeared, for the trials in which that was recorded. Each
        row has the `subject` and `trial` of its trial. These fixations are never scored.
    starting_point : (float, float), optional
        The x and y at which all other trials began, in pixels. Default: each image's centre.

    Attributes
    ----------
    dropped_fixations : int
        How many fixations were empty or off their image.
    off_image : dict of str to Fixations
        The dropped fixations that have a position, by the image's id.

    Raises
    ------
    BenchError
        If two images have one id, or the ids of `fixations` are not those of the images.

    Notes
    -----
    The other fields are filled in by the readers of datasets.
    """

    name: str
    stimuli: Sequence[Stimulus]
    fixations: Mapping[str, Fixations] | None = None
    densities: Mapping[str, Path] | None = None
    sigma: float | None = None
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
    """Why a column of the fixations is absent, and what the user can add to supply it."""
    facts: Sequence[Fact] = ()
    """How it was read, for `bench inspect`."""
    doubt: str | None = None
    """Why its coordinates cannot be trusted. Such a dataset is shown, but not scored."""
    pixels_per_degree: float | None = None
    starting_points: Mapping[str, Fixations] = field(default_factory=dict, repr=False)
    starting_point: tuple[float, float] | None = None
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
        given, kept, none = self.fixations, {}, Fixations(np.empty(0), np.empty(0))
        for stimulus in self.stimuli:
            points = given.get(stimulus.id, none)
            if not {"trial", "index"} & self.unusable.keys():
                points = _with_trials(points)
            kept[stimulus.id] = points.within(stimulus.shape)
            if dropped := len(points) - len(kept[stimulus.id]):
                off = ~points.are_within(stimulus.shape) & np.isfinite(points.x + points.y)
                self.off_image |= {stimulus.id: points[off]} if off.any() else {}
                self.dropped_fixations += dropped
        self.fixations = kept

    @property
    def fixation_count(self) -> int:
        return sum(map(len, self.fixations.values())) if self.fixations else 0

    @property
    def has_observers(self) -> bool:
        fixated = [points for points in (self.fixations or {}).values() if len(points)]
        return bool(fixated) and all(points.subject is not None for points in fixated)

    @property
    def content_hash(self) -> str:
        """A hash of the images, the densities and every column of the fixations.

        It does not depend on the dataset's name, its location or sigma.
        """

        def columns(id: str) -> Iterator[bytes]:
            yield from hashes.every_column((self.fixations or {}).get(id))
            yield from hashes.every_column(self.starting_points.get(id))
            if self.starting_point is not None:
                yield np.array(self.starting_point, np.float64).tobytes()

        return hashes.dataset_hash(self.stimuli, self.densities, columns)

    @property
    def points_hash(self) -> str:
        """The hash without trials, times and groups. Release 0.1.0 stored it as `content_hash`."""
        fixations = self.fixations or {}
        return hashes.dataset_hash(
            self.stimuli,
            self.densities,
            lambda id: hashes.positions_and_observers(fixations.get(id)),
        )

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

    def column(self, name: str, purpose: str, *, any_unit: bool = False) -> list[Array]:
        """Return one column of the fixations, or say why the dataset cannot give it.

        Parameters
        ----------
        name : {"x", "subject", "trial", "index", "onset", "duration", "group"}
            The column.
        purpose : str
            What needs the column, such as "--time". The error message begins with it.
        any_unit : bool, default False
            Accept durations whose unit is not known, where only their ratios matter.

        Returns
        -------
        list of ndarray
            The column's values on each image that has fixations.

        Raises
        ------
        BenchError
            If any fixation lacks the value. For your own data, the message says what to add.
        """
        each = [getattr(points, name) for points in (self.fixations or {}).values() if len(points)]
        fault = None if any_unit else self.unusable.get(name)
        if not each or any(values is None for values in each):
            fault = self.unusable.get(name, "it has none")
        elif each[0].dtype.kind == "f" and (blank := sum(np.sum(~np.isfinite(v)) for v in each)):
            fault = f"{blank} fixation(s) have none"
        if fault:
            # A message that ends in a line to copy gets no full stop.
            end = "" if "\n" in fault else "."
            raise BenchError(
                f"{purpose} needs {_COLUMNS[name]}, which {self.name} cannot give: {fault}{end}"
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


def _with_trials(points: Fixations) -> Fixations:
    """Fill in `trial` and `index` by the two rules that `Dataset` states."""
    if points.subject is None and points.trial is None:
        return points
    trial = np.ones(len(points), np.int8) if points.trial is None else points.trial
    if points.index is None:
        index = np.arange(len(points), dtype=np.int32)
        for positions in replace(points, trial=trial, index=index).trials():
            index[positions] = np.arange(1, len(positions) + 1)
        return replace(points, trial=trial, index=index)
    if points.trial is not None or points.subject is None:
        return points
    order = np.lexsort([points.index, points.subject])
    subject, index = points.subject[order], points.index[order]
    # An observer with two fixations of one index saw the image twice, and nothing says when.
    repeats = (subject[1:] == subject[:-1]) & (index[1:] == index[:-1])
    return points if repeats.any() else replace(points, trial=trial)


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
