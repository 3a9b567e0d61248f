"""A model that is ready to predict."""

import errno
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field

import numpy as np

from saliency_bench.cache import Reads
from saliency_bench.core.arrays import Array, Shape, as_plane, shape_of, size_text, to_numpy
from saliency_bench.core.errors import BenchError
from saliency_bench.core.files import digest
from saliency_bench.imaging.picture import Picture
from saliency_bench.imaging.resize import Kernel, resize, same_aspect
from saliency_bench.metrics.probability import is_log_density, resize_density, to_density
from saliency_bench.models.base import FunctionPredictor, Model, Predictor
from saliency_bench.models.runtime import Runtime
from saliency_bench.registry.models import ModelSpec, resolve_model
from saliency_bench.registry.plugins import describe


class ModelFailure(BenchError):
    """The model's own code failed."""


@dataclass(frozen=True)
class Prediction:
    """A finite map of its image's size."""

    values: Array
    events: tuple[str, ...] = ()
    """The stated rules that were applied to it, to be counted."""
    reads: Reads | None = field(default_factory=dict)
    """None if it must not be cached."""


@dataclass(frozen=True)
class Sizing:
    """How a map of another size is brought to its image's."""

    kernel: Kernel = "bicubic"
    stretch: bool = False

    def check(self, shape: Shape, wanted: Shape) -> None:
        if not self.stretch and not same_aspect(shape, wanted):
            transposed = " (transposed?)" * same_aspect(shape[::-1], wanted)
            raise BenchError(
                f"the map is {size_text(shape)}{transposed}, another aspect ratio than its "
                f"image's {size_text(wanted)}. If the model saw a squashed image, pass --stretch"
            )

    def apply(self, plane: Array, wanted: Shape, *, density: bool) -> tuple[Array, tuple[str, ...]]:
        shape, events = shape_of(plane), []
        self.check(shape, wanted)
        if is_log_density(plane):
            density = True
            events.append("log density")
        if shape != wanted:
            events.append("resized" if same_aspect(shape, wanted) else "stretched")
        if density:
            plane = to_density(plane)
        if shape == wanted:
            return plane, tuple(events)
        if plane.min() == plane.max():  # Resampling would turn it into rounding noise.
            plane = np.ones(wanted) / (wanted[0] * wanted[1])
        else:
            plane = resize_density(plane, wanted) if density else resize(plane, wanted, self.kernel)
        return plane, tuple(events)


class LoadedModel:
    """Loads its weights when a prediction is first needed that the cache does not hold."""

    def __init__(self, spec: ModelSpec, runtime: Runtime, sizing: Sizing | None = None) -> None:
        self.spec, self.model, self.runtime = spec, spec.model, runtime
        self.sizing = sizing or Sizing()
        self.weight_hashes = self.model.weight_hashes()
        self.computed_with = {
            **({"device": runtime.device} if self.model.uses_torch else {}),
            **({"precision": runtime.precision} if self.model.uses_backbone else {}),
        }
        self._predictor: Predictor | None = None
        self._lock = threading.RLock()
        self._identity, parameters = spec.identity(), spec.parameters()
        if self.weight_hashes:
            parameters.pop("weights", None)  # What counts is their content, not their place.
        self.fingerprint = self._fingerprint(parameters)
        self._response_fingerprint = self._fingerprint(
            {k: v for k, v in parameters.items() if k not in self.model.render_parameters}
        )

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return LoadedModel, (self.spec, self.runtime, self.sizing)

    def predict(self, image: object) -> Array:
        """The map of a path, PIL image, array or tensor: a 2-D float array of the image's size.

        For a model of densities it sums to 1.
        """
        values = self.prediction(Picture(image)).values
        return values if values.dtype.kind == "f" else values.astype(np.float32)

    def prediction(self, picture: Picture) -> Prediction:
        key = self._response_key(picture.content_hash)
        found = self.runtime.cache.get(key)
        response, reads = found or self._respond(picture)
        renders = type(self.model).render is not Model.render
        with self._blamed():
            with self.spec.watched() if renders else nullcontext():
                plane = as_plane(self.model.render(response, picture.shape))
            density = self.model.output == "density"
            values, events = self.sizing.apply(plane, picture.shape, density=density)
        if not found:
            self.runtime.cache.put(key, response, reads)
        if renders and reads is not None and self.spec.reads is not None:
            since = self.spec.reads.hashes()
            reads = None if since is None else {**reads, **since}
        return Prediction(
            values, tuple(e for e in events if not density or e != "log density"), reads
        )

    def has_response(self, content_hash: str) -> bool:
        return self.runtime.cache.may_hold(self._response_key(content_hash))

    def load(self) -> Predictor:
        with self._lock:
            if self._predictor is None:
                with self._blamed(f"{self.spec.label} could not be loaded: "), self.spec.watched():
                    loaded = self.model.load(self.runtime)
                is_predictor = isinstance(loaded, Predictor)
                self._predictor = loaded if is_predictor else FunctionPredictor(loaded)  # type: ignore[assignment, arg-type]
            assert self._predictor is not None
            return self._predictor

    def _respond(self, picture: Picture) -> tuple[Array, Reads | None]:
        predictor, reads = self.load(), self.spec.reads
        if reads is not None:
            _ = picture.pixels  # Decoded now, so that it is not taken for one of the model's files.
        with nullcontext() if self.model.thread_safe else self._lock, self._blamed():
            with self.spec.watched():
                answer = predictor.respond(picture)
            # A copy, since a model may use the same buffer for the next image.
            response = to_numpy(answer).copy()
        return response, {} if reads is None else reads.hashes()

    def _response_key(self, content_hash: str) -> object | None:
        if self._response_fingerprint is None or not self.model.cache_responses:
            return None
        return "response", self._response_fingerprint, content_hash

    def _fingerprint(self, parameters: dict[str, object]) -> str | None:
        if self._identity is None:
            return None
        return digest(self._identity, parameters, self.weight_hashes, self.computed_with)

    @staticmethod
    @contextmanager
    def _blamed(lead: str = "") -> Iterator[None]:
        try:
            yield
        except BenchError as error:
            raise ModelFailure(f"{lead}{error}") from error
        except (Exception, SystemExit) as error:
            if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise
            raise ModelFailure(lead + describe(error)) from error


def load_model(
    model: object, /, *, device: str = "auto", precision: str = "auto", **parameters: object
) -> LoadedModel:
    """A model by name, parameter file, fitted folder or `file.py:Name`, with any parameters set.

    >>> load_model("gaussian", sigma=0.2).predict(np.zeros((60, 80, 3), np.uint8)).shape
    (60, 80)
    """
    spec = resolve_model(model, parameters)
    runtime = Runtime.detect(device, precision, cache=False, uses_torch=spec.model.uses_torch)
    return LoadedModel(spec, runtime)
