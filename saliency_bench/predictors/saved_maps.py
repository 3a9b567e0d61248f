"""Existing maps as predictions."""

import hashlib
from collections.abc import Sequence
from dataclasses import astuple, replace

from saliency_bench.core.errors import BenchError, abridged, refuse
from saliency_bench.core.files import digest
from saliency_bench.datasets.base import Dataset
from saliency_bench.datasets.matching import match_files
from saliency_bench.execution.runtime import Runtime
from saliency_bench.imaging.picture import Picture, Stimulus
from saliency_bench.imaging.read import MAP_SUFFIXES, decode_map, map_shape, naming
from saliency_bench.maps.containers import open_maps
from saliency_bench.maps.prediction import Prediction, Reading, make_prediction
from saliency_bench.predictors.base import Description, Predictor, describe_reading
from saliency_bench.registry.lineup import Maps

_MAY_HOLD_FLOATS = (".npy", ".npz", ".mat", ".tif", ".tiff")


class FilePredictor(Predictor):
    """Names and sizes are checked at once; pixel values as each file is read."""

    def __init__(
        self,
        label: str,
        maps: Maps,
        dataset: Dataset,
        stimuli: Sequence[Stimulus],
        reading: Reading,
        runtime: Runtime,
    ) -> None:
        reading = replace(reading, **maps.stated)
        super().__init__(label, reading.kind)
        self._files = files = open_maps(maps.path, runtime.scratch_folder)
        self._reading = reading
        self._hashes: dict[str, str] = {}
        matches = match_files([stimulus.id for stimulus in dataset.stimuli], files.names)
        if not matches.files:
            raise BenchError(
                f"No file in {files.given} is named after an image of {dataset.name}, such as "
                f"{stimuli[0].id}. It holds: {abridged(files.names, 3) or 'nothing'}."
            )
        self._index = matches.unique()
        self._needed = [stimulus for stimulus in stimuli if self.covers(stimulus)]
        self._stamps: dict[int, tuple[int, int]] = {}
        problems = matches.problems([stimulus.id for stimulus in stimuli], "map")
        if problems or any(list(runtime.map(self._header_fault, self._needed, "Checking maps"))):
            # The set is lost anyway, so decode it now to list every fault in one message.
            faults = runtime.map(self._fault, self._needed, "Checking maps")
            refuse(f"The maps in {files.given} cannot be used", [*filter(None, faults), *problems])
        used = {index for indices in matches.files.values() for index in indices}
        readable = (i for i in range(len(files.names)) if files.suffix(i) in MAP_SUFFIXES)
        self._strays = [files.names[index] for index in readable if index not in used]
        if not any(files.suffix(index) in _MAY_HOLD_FLOATS for index in used):
            self.output = self.output or "map"

    def key(self, stimulus: Stimulus) -> object:
        suffix = self._files.suffix(self._index[stimulus.id])
        return self._hash(stimulus), suffix, stimulus.exif_rule, astuple(self._reading)

    def describe(self) -> Description:
        content = digest([self._hash(stimulus) for stimulus in self._needed])
        facts = {"kind": "maps", "path": self._files.path.resolve().name, "content_hash": content}
        note = (
            f"ignored {len(self._strays)} file(s) that match no image: {abridged(self._strays, 3)}"
        )
        return Description(facts, [note] if self._strays else []) + describe_reading(self._reading)

    def identity(self) -> object:
        return str(self._files.path.resolve()), astuple(self._reading)

    def covers(self, stimulus: Stimulus) -> bool:
        return stimulus.id in self._index

    def compute(self, stimulus: Stimulus, picture: Picture) -> Prediction:
        index = self._index[stimulus.id]
        with naming(self._files.place(index)):
            content, stamp = self._files.read(index), self._files.stamp(index)
            if self._stamps.get(index, stamp) != stamp:
                raise BenchError("it was changed during the run")
            plane = decode_map(content, self._files.suffix(index), stimulus.exif_rule)
            return make_prediction(plane, stimulus.shape, self._reading)

    def _hash(self, stimulus: Stimulus) -> str:
        if stimulus.id not in self._hashes:
            with naming(self._files.place(index := self._index[stimulus.id])):
                self._stamps[index] = self._files.stamp(index)
                self._hashes[stimulus.id] = hashlib.sha256(self._files.read(index)).hexdigest()
        return self._hashes[stimulus.id]

    def _header_fault(self, stimulus: Stimulus) -> bool:
        index = self._index[stimulus.id]
        try:
            with naming(index), self._files.open(index) as file:
                if shape := map_shape(file, self._files.suffix(index)):
                    self._reading.check_shape(shape, stimulus.shape)
            self._hash(stimulus)
        except BenchError:
            return True
        return False

    def _fault(self, stimulus: Stimulus) -> str | None:
        try:
            self.compute(stimulus, Picture(stimulus))
        except BenchError as error:
            return str(error)
        return None
