"""A model's predictions."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import astuple, replace
from functools import partial
from typing import Any

import numpy as np

from saliency_bench.core.arrays import Array, Shape, to_numpy
from saliency_bench.core.cache import Cache
from saliency_bench.core.errors import BenchError
from saliency_bench.core.files import without_paths
from saliency_bench.execution.device import on_device_thread
from saliency_bench.execution.runtime import Runtime
from saliency_bench.imaging.picture import Picture, Stimulus
from saliency_bench.maps.prediction import Prediction, Reading, make_prediction
from saliency_bench.predictors.base import Description, Predictor, Scheduling, describe_reading
from saliency_bench.registry.plugins import import_file
from saliency_bench.registry.spec import ModelSpec


class ModelPredictor(Predictor):
    """Loads its weights when a prediction is first needed that the cache does not hold."""

    def __init__(self, spec: ModelSpec, runtime: Runtime, reading: Reading | None = None) -> None:
        runtime = spec.model.settled(runtime)
        self.spec, self.model, self.runtime = spec, spec.model, runtime
        self.reading, output = spec.reading(reading or Reading())
        super().__init__(spec.label, output)
        on_gpu = self.model.uses_torch and runtime.device != "cpu"
        self.scheduling = Scheduling(
            suits_processes=spec.built_in
            and (not self.model.uses_torch or (on_gpu and self.model.traits.feeds_device)),
            thread_safe=self.model.thread_safe,
            worker_setup=[partial(import_file, spec.file)] if spec.file else [],
        )
        # Built-in models hand their networks to the device's thread themselves.
        self._device = runtime.device if on_gpu and not spec.built_in else "cpu"
        with spec.running():
            self.weight_hashes = self.model.weight_hashes()
            training = self.model.training() if self.model.traits.leaving_out else None
        self.computed_with = runtime.facts(self.model.uses_torch, self.model.traits.uses_precision)
        parameters = spec.parameters()
        if self.weight_hashes:
            parameters.pop("weights", None)  # Their content matters, and their path does not.
        rendering = {k: parameters.pop(k, None) for k in sorted(self.model.render_parameters)}
        left_out = training and training.fingerprints + training.old_fingerprints
        self._responses = spec.cache_key(
            runtime, parameters, self.weight_hashes, self.computed_with, left_out
        )
        self.fingerprint = self._responses and (self._responses, rendering, astuple(self.reading))
        self._kept, self._to_keep = Cache(), set[str]()
        self._failed: dict[str, BenchError] = {}
        self._respond: Callable[[Picture], object] | None = None
        self._lock = threading.RLock()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_respond": None, "_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.RLock())

    def predict(self, image: object) -> Array:
        """Predict one image.

        Parameters
        ----------
        image : path, PIL image, array or tensor
            Grey, RGB or RGBA, with values from 0 to 1 or from 0 to 255.

        Returns
        -------
        ndarray
            A 2-D float array of the image's size. For a model of densities it sums to 1.

        Raises
        ------
        BenchError
            If the image cannot be read, the model fails, or its output is not a valid map.
        """
        values = self._predict(Picture(image)).values
        return values if values.dtype.kind == "f" else values.astype(np.float32)

    def key(self, stimulus: Stimulus) -> object | None:
        return self.fingerprint and (*self.fingerprint, self._degrees(stimulus))

    def describe(self) -> Description:
        facts = {
            "kind": "model",
            "model": self.spec.short_reference,
            "version": self.model.version,
            "citation": self.model.citation,
            "parameters": without_paths(self.spec.parameters()),
            "code_hash": self.spec.code_hash,
            "weight_hashes": self.weight_hashes,
            **self.computed_with,
            # The overlap guard and cross-validation replace these three.
            "trained_on": None,
            "folds": None,
            "overlap": 0,
        }
        tuned_on = self.spec.tuned_on
        tuning = (
            tuned_on and f"parameters tuned on {tuned_on}; scores on those images are optimistic"
        )
        notes = [note for note in (self.model.caveat, tuning) if note]
        return Description(facts, notes) + describe_reading(self.reading)

    def identity(self) -> object:
        # `describe` leaves out folders, which may be all that tells two experiments apart.
        origin = self.spec.reference, self.spec.parameters(), self.spec.dependencies()
        return self.describe().facts, astuple(self.reading), origin

    def prepare(self, stimuli: Sequence[Stimulus]) -> None:
        if not all(
            self.runtime.cache.may_hold(self._response_key(stimulus)) for stimulus in stimuli
        ):
            self._load()

    def keep(self, stimuli: Sequence[Stimulus]) -> None:
        if self.model.cache_responses:
            self._kept = self._kept if self._kept.root else Cache(self.runtime.scratch_folder())
            self._to_keep |= {stimulus.content_hash for stimulus in stimuli}

    def compute(self, stimulus: Stimulus, picture: Picture) -> Prediction:
        if stimulus.id in self._failed:
            raise self._failed[stimulus.id]
        with self.spec.scope.turn() if self.spec.scope else nullcontext():
            try:
                return self._predict(picture)
            except BenchError as error:
                if self.output is None:  # The run comes back to the images that it sampled.
                    self._failed[stimulus.id] = error
                raise

    def _predict(self, picture: Picture) -> Prediction:
        image, cache = picture.content_hash, self.runtime.cache
        kept = self._kept.get(image) if image in self._to_keep else None
        cached = cache.get(self._response_key(picture)) if kept is None else None
        response = next((r for r in (kept, cached) if r is not None), None)
        if is_new := response is None:
            response = self._new_response(picture)
        prediction = self._prediction(response, picture.shape)
        if is_new:
            cache.put(self._response_key(picture), response)
            self._kept.put(image if image in self._to_keep else None, response)
        return replace(prediction, from_cache=cached is not None)

    def _prediction(self, response: Array, shape: Shape) -> Prediction:
        with self.spec.running():
            return make_prediction(self.model.render(response, shape), shape, self.reading)

    def _new_response(self, picture: Picture) -> Array:
        respond = self._load()
        with self._running():
            # A copy, since a model may use the same buffer for the next image.
            return on_device_thread(self._device, lambda: to_numpy(respond(picture)).copy())

    @contextmanager
    def _running(self) -> Iterator[None]:
        with nullcontext() if self.model.thread_safe else self._lock, self.spec.running():
            yield

    def _load(self) -> Callable[[Picture], object]:
        with self._lock:
            if self._respond is None:
                with self.spec.running(f"{self.label} could not be loaded: "):
                    self._respond = on_device_thread(
                        self._device, self.model.responder, self.runtime
                    )
            return self._respond

    def _response_key(self, image: Stimulus | Picture) -> object | None:
        if self._responses is None or not self.model.cache_responses:
            return None
        return "response", self._responses, image.content_hash, self._degrees(image)

    def _degrees(self, image: Stimulus | Picture) -> float | None:
        return image.pixels_per_degree if self.model.traits.uses_degrees else None
