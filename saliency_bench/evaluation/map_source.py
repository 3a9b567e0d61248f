"""Existing maps as a row."""

import os
from collections.abc import Sequence
from typing import Any

from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError, abridged, refuse
from saliency_bench.core.files import digest
from saliency_bench.datasets.base import Dataset
from saliency_bench.datasets.matching import match_files
from saliency_bench.evaluation.loaded import Prediction, Sizing
from saliency_bench.evaluation.map_files import MapFiles
from saliency_bench.evaluation.source import Source
from saliency_bench.imaging.picture import Picture, Stimulus
from saliency_bench.imaging.read import MAP_SUFFIXES, decode_map, map_shape, naming
from saliency_bench.metrics.probability import is_log_density, refuse_near_miss


class MapSource(Source):
    """Names and sizes are checked at once; pixel values as each file is scored."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        dataset: Dataset,
        stimuli: Sequence[Stimulus],
        sizing: Sizing,
    ) -> None:
        self.files = files = MapFiles(path)
        super().__init__(files.path.resolve().name if files.path.is_dir() else files.path.stem)
        self._sizing = sizing
        self._hashes: dict[str, str] = {}
        matches = match_files([stimulus.id for stimulus in dataset.stimuli], files.names)
        self._index = matches.unique()
        maps = [i for i in range(len(files.names)) if files.suffix(i) in MAP_SUFFIXES]
        if not matches.files:
            raise BenchError(
                f"No file in {files.given} is named after an image of {dataset.name}, such as "
                f"{stimuli[0].id}. It holds: {abridged(files.names, 3) or 'nothing'}."
            )
        problems = matches.problems([stimulus.id for stimulus in stimuli], "map")
        self._needed = [stimulus for stimulus in stimuli if self.covers(stimulus)]
        if problems or any(self._problem(stimulus, decode=False) for stimulus in self._needed):
            # The set is lost anyway, so decode it now to list every fault in one message.
            faults = (self._problem(stimulus, decode=True) for stimulus in self._needed)
            refuse(f"The maps in {files.given} cannot be used", [*filter(None, faults), *problems])
        used = {index for indices in matches.files.values() for index in indices}
        if strays := [files.names[index] for index in maps if index not in used]:
            self.notes.append(
                f"ignored {len(strays)} file(s) that match no image: {abridged(strays, 3)}"
            )
        if all(map(self._holds_log_density, self._needed)):
            self.output = "density"

    def key(self, stimulus: Stimulus) -> object:
        return (
            self._hash(stimulus),
            self.files.suffix(self._index[stimulus.id]),
            self._sizing.stretch,
        )

    def covers(self, stimulus: Stimulus) -> bool:
        return stimulus.id in self._index

    def predict(self, stimulus: Stimulus, picture: Picture) -> Prediction:
        with naming(self.files.place(self._index[stimulus.id])):
            plane, density = self._decode(stimulus), self.output == "density"
            if not density:
                refuse_near_miss(plane)
            return Prediction(*self._sizing.apply(plane, stimulus.shape, density=density))

    def describe(self) -> dict[str, Any]:
        content = digest([self._hash(stimulus) for stimulus in self._needed])
        return {"kind": "maps", "path": str(self.files.given), "content_hash": content}

    def _hash(self, stimulus: Stimulus) -> str:
        if stimulus.id not in self._hashes:
            with naming(self.files.place(index := self._index[stimulus.id])):
                self._hashes[stimulus.id] = self.files.content_hash(index)
        return self._hashes[stimulus.id]

    def _decode(self, stimulus: Stimulus) -> Array:
        index = self._index[stimulus.id]
        return decode_map(self.files.read(index), self.files.suffix(index))

    def _holds_log_density(self, stimulus: Stimulus) -> bool:
        if self.files.suffix(self._index[stimulus.id]) not in (".npy", ".mat", ".tif", ".tiff"):
            return False
        try:
            with naming(stimulus.id):
                return is_log_density(self._decode(stimulus))
        except BenchError:
            return False  # Scoring will report it, along with any other faults.

    def _problem(self, stimulus: Stimulus, *, decode: bool) -> str | None:
        index = self._index[stimulus.id]
        try:
            if decode:
                self.predict(stimulus, Picture(stimulus))
                return None
            with naming(self.files.place(index)), self.files.open(index) as file:
                if shape := map_shape(file, self.files.suffix(index)):
                    self._sizing.check(shape, stimulus.shape)
        except BenchError as error:
            return str(error)
        return None
