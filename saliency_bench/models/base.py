"""What a model is: frozen, validated parameters and a way to predict with them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from saliency_bench.core.arrays import Array, Shape
from saliency_bench.core.errors import refuse, unknown_name
from saliency_bench.execution.runtime import Runtime
from saliency_bench.imaging.picture import Picture
from saliency_bench.models.training_record import TrainingRecord

if TYPE_CHECKING:
    from optuna import Trial

Output = Literal["map", "density", "log-density", "prior"]
"""A `prior` is a density that ignores the image: it gets `ig`, and is otherwise scored as a map."""

Responder = Callable[[Picture], object]
"""The costly step of a prediction, whose small result is cached; `render` makes it a map."""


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
    output: ClassVar[Output | None] = None
    """Where a model does not say, its values tell, as those of a file do."""
    trained_on: ClassVar[str | Sequence[str]] = ()
    """Each a dataset's name or folder, or `dataset:split`."""
    leaves_one_out: ClassVar[bool] = False
    """On an image of its `training`, it predicts as if it had never seen that image."""
    leaving_out: ClassVar[str] = "leave-one-out"
    """What results call its way of doing so."""
    thread_safe: ClassVar[bool] = False
    uses_torch: ClassVar[bool] = False
    uses_backbone: ClassVar[bool] = False
    """Its numbers depend on the runtime's precision."""
    feeds_device: ClassVar[bool] = False
    """All its torch code is in `DeviceNetwork`s, so the rest can run in worker processes."""
    uses_degrees: ClassVar[bool] = False
    """Its responses depend on a picture's `pixels_per_degree`."""
    squashes: ClassVar[bool] = False
    """It looks at every image in one shape, so its maps are to be stretched back."""
    cache_responses: ClassVar[bool] = True
    render_parameters: ClassVar[frozenset[str]] = frozenset()
    """Those that only `render` reads. Changing them reuses cached responses."""

    def predict(self, image: Array) -> object:
        """A 2-D map for H x W x 3 bytes."""
        raise NotImplementedError(f"{type(self).__name__} defines neither predict nor load")

    def load(self, runtime: Runtime) -> Callable[[Array], object]:
        """Do the heavy imports and read the weights."""
        return self.predict

    def responder(self, runtime: Runtime) -> Responder:
        """As `load`, for a model that need not decode every image."""
        predict = self.load(runtime)
        return lambda picture: predict(picture.pixels.copy())

    def render(self, response: Array, shape: Shape) -> object:
        """The cheap step from a response to a map."""
        return response

    def default_precision(self, device: str) -> str:
        """What `--precision auto` means for it, whatever the processor."""
        return "float32"

    def settled(self, runtime: Runtime) -> Runtime:
        """The runtime with this model's precision in place of `auto`."""
        if runtime.precision != "auto":
            return runtime
        return replace(runtime, precision=self.default_precision(runtime.device))

    def training(self) -> TrainingRecord | None:
        return None

    def never_left_out(self) -> Collection[int]:
        """The positions in `training` of any exceptions to `leaves_one_out`."""
        return ()

    def cache_key(self) -> object:
        """All that the maps depend on besides the parameters and the file that defines the model.

        Text, numbers and `Path`s, which stand for their content. None: run it afresh each time.
        """
        return None

    def weight_hashes(self) -> dict[str, str]:
        """Recorded with every result, and part of its cache keys."""
        return {}

    def parameter_count(self) -> int | None:
        """How many learned numbers a prediction rests on, for `--cost`."""
        return None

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
