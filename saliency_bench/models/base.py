"""What a model is: frozen, validated parameters that load a predictor."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from saliency_bench.core.arrays import Array, Shape
from saliency_bench.core.errors import refuse, unknown_name
from saliency_bench.imaging.picture import Picture
from saliency_bench.models.runtime import Runtime

if TYPE_CHECKING:
    from optuna import Trial

Output = Literal["map", "density", "prior"]
"""A `prior` is a density that ignores the image: it gets `ig`, and is otherwise scored as a map."""


class Predictor:
    """A prediction in two steps, so that the cache can keep a small array and not a full map."""

    def respond(self, picture: Picture) -> object:
        """The costly step. It may be called from several threads if the model is thread-safe."""
        raise NotImplementedError


@dataclass(frozen=True)
class FunctionPredictor(Predictor):
    function: Callable[[Array], object]

    def respond(self, picture: Picture) -> object:
        return self.function(picture.pixels.copy())


@dataclass(frozen=True)
class Training:
    """The images that a model has learned from."""

    dataset: str
    file_hashes: frozenset[str] = frozenset()
    pixel_hashes: frozenset[str] = frozenset()
    shapes: frozenset[Shape] = frozenset()
    """Images of other sizes need not be decoded to know that they are not among them."""
    names: frozenset[str] = frozenset()
    """File stems, for a published model whose training images we cannot hash."""
    whole_dataset: bool = False
    leaves_one_out: bool = False
    simulated: bool = False


@dataclass(frozen=True)
class Stage:
    """One part of a search. `suggest` also gets the earlier stages' parameters, best first."""

    name: str
    suggest: Callable[["Trial", Sequence[Mapping[str, Any]]], dict[str, Any]]
    share: float = 1.0
    """Of the budget."""
    while_searching: Mapping[str, Any] = field(default_factory=dict)
    """Parameters that hold for the trials, but not for the outcome."""


class Model(BaseModel):
    """Subclass it, declare parameters as fields, and define `predict` or `load`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    name: ClassVar[str] = ""
    version: ClassVar[str] = "1"
    citation: ClassVar[str] = ""
    caveat: ClassVar[str] = ""
    """Shown with every result."""
    output: ClassVar[Output] = "map"
    thread_safe: ClassVar[bool] = False
    uses_torch: ClassVar[bool] = False
    uses_backbone: ClassVar[bool] = False
    """Its numbers depend on the runtime's precision."""
    cache_responses: ClassVar[bool] = True
    render_parameters: ClassVar[frozenset[str]] = frozenset()
    """Those that only `render` reads. Changing them reuses cached responses."""

    def predict(self, image: Array) -> object:
        """A 2-D map for H x W x 3 bytes."""
        raise NotImplementedError(f"{type(self).__name__} defines neither predict nor load")

    def load(self, runtime: Runtime) -> Predictor | Callable[[Array], object]:
        """Do the heavy imports and read the weights."""
        return self.predict

    def render(self, response: Array, shape: Shape) -> object:
        """The cheap step from a predictor's response to a map."""
        return response

    def training(self) -> Training | None:
        return None

    def weight_hashes(self) -> dict[str, str]:
        """Identifies everything besides the code and parameters that the maps depend on."""
        return {}

    def search_space(self, training_images: int) -> Sequence[Stage]:
        """What `bench tune` varies, given how many images each trial is fitted on."""
        return ()

    @classmethod
    def configured(cls, parameters: Mapping[str, Any]) -> Self:
        """An instance, or an error that names each bad parameter."""
        for key in parameters:
            if key not in cls.model_fields:
                raise unknown_name(f"{cls.name or cls.__name__} parameter", key, cls.model_fields)
        try:
            return cls(**parameters)
        except ValidationError as error:
            problems = [
                f"{'.'.join(map(str, item['loc']))} = {item['input']!r}: {item['msg']}"
                for item in error.errors()
            ]
        refuse(f"Bad parameters for {cls.name or cls.__name__}", problems)
        raise AssertionError

    def changed(self, **parameters: object) -> Self:
        given = {key: getattr(self, key) for key in self.model_fields_set}
        return self.configured(given | parameters)
