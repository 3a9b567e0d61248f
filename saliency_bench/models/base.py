"""The contract between a model and the benchmark: validated parameters, and a way to predict."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from saliency_bench.core.arrays import Array, Shape
from saliency_bench.core.errors import refuse, unknown_name
from saliency_bench.core.vocabulary import Activation
from saliency_bench.execution.runtime import Runtime
from saliency_bench.imaging.picture import Picture
from saliency_bench.models.training_record import TrainingRecord

if TYPE_CHECKING:
    from optuna import Trial

Output = Literal["map", "density", "log-density", "blurred-density", "prior"]
"""A `prior` is a density that ignores the image: it gets `ig`, and is otherwise scored as a map.

A `blurred-density` learned from blurred human maps. Protocol `mit` scores it as it does a prior.
"""

Responder = Callable[[Picture], object]
"""The costly step of a prediction. Its result, the response, is cached and passed to `render`."""


@dataclass(frozen=True)
class Stage:
    """One stage of the parameter search of `bench tune`. `Model.search_space` returns these.

    Parameters
    ----------
    name : str
        The stage's name in the table of trials.
    suggest : callable
        `suggest(trial, earlier)` returns one trial's parameters as a dict. `trial` is an Optuna
        trial. `earlier` lists the parameters that the earlier stages tried, best first.
    share : float, default 1
        The stage's share of the trials and of the time, relative to the other stages' shares.
    while_searching : dict, optional
        Parameters that are set during the trials, but are not saved with the best parameters.
    """

    name: str
    suggest: Callable[["Trial", Sequence[Mapping[str, Any]]], dict[str, Any]]
    share: float = 1.0
    while_searching: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Traits:
    """What the built-in models and adapters tell the rest of the package. Plug-ins need none."""

    leaving_out: str = ""
    """If the model predicts a training image as if it had never seen it, the method's name."""
    uses_precision: bool = False
    """Its results depend on `--precision`."""
    feeds_device: bool = False
    """All its torch code is in `DeviceNetwork`s, so the rest can run in worker processes."""
    uses_degrees: bool = False
    """Its responses depend on a picture's `pixels_per_degree`."""
    squashes: bool = False
    """It resizes every image to one fixed shape, so its maps must be stretched back."""


class Model(BaseModel):
    """The base class of saliency models.

    Subclass it, declare each parameter as a pydantic field, and define `predict` or `load`.
    Instances are frozen. The attributes below are set on the class.

    Parameters
    ----------
    **parameters
        Values for the subclass's fields.

    Attributes
    ----------
    name, version, citation : str
        They are recorded with every result.
    activation : {"sigmoid", "softmax"}, optional
        The step that the model's raw output still lacks. It is applied before anything else.
    output : {"map", "density", "log-density", "blurred-density"}, optional
        What the values are, after any activation. By default they are an ordinary map, unless they
        are a normalised log density.
    trained_on : str or sequence of str, optional
        The training data, on which the model is then not scored. Each entry is a dataset's name,
        its folder, or `dataset:split`.
    thread_safe : bool, default False
        Whether several images may be predicted at the same time.
    uses_torch : bool, default False
        Whether `--device auto` should look for a GPU.
    render_parameters : frozenset of str, optional
        The parameters that only `render` reads. Changing them reuses the cached responses.

    Raises
    ------
    pydantic.ValidationError
        If a parameter is unknown or invalid.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    name: ClassVar[str] = ""
    version: ClassVar[str] = "1"
    citation: ClassVar[str] = ""
    caveat: ClassVar[str] = ""
    """A warning that is shown with every result."""
    activation: ClassVar[Activation | None] = None
    output: ClassVar[Output | None] = None
    trained_on: ClassVar[str | Sequence[str]] = ()
    thread_safe: ClassVar[bool] = False
    uses_torch: ClassVar[bool] = False
    cache_responses: ClassVar[bool] = True
    """Turn this off if a response is quicker to compute than to read from the cache."""
    traits: ClassVar[Traits] = Traits()
    render_parameters: ClassVar[frozenset[str]] = frozenset()

    def predict(self, image: Array) -> object:
        """Predict one image. Define this method or `load`.

        Parameters
        ----------
        image : ndarray
            The image as height x width x 3 bytes, RGB.

        Returns
        -------
        array or tensor
            A 2-D map with the image's aspect ratio. It may be smaller than the image. If the model
            defines `render`, this is the response that `render` receives.

        Raises
        ------
        NotImplementedError
            If the subclass does not define it.
        """
        raise NotImplementedError(f"{type(self).__name__} defines neither predict nor load")

    def load(self, runtime: Runtime) -> Callable[[Array], object]:
        """Import heavy libraries and read the weights, once, before the first prediction.

        Parameters
        ----------
        runtime : Runtime
            Where the model runs. `runtime.device` is the value of `--device`, such as "cpu" or
            "cuda".

        Returns
        -------
        callable
            A function that does what `predict` does. By default it is `predict`.
        """
        return self.predict

    def responder(self, runtime: Runtime) -> Responder:
        """Use this in place of `load` if the model needs more than the pixels, or not even those.

        Parameters
        ----------
        runtime : Runtime
            Where the model runs. `runtime.device` is the value of `--device`, such as "cpu" or
            "cuda".

        Returns
        -------
        callable
            A function from a `Picture` to the response that `render` receives.
        """
        predict = self.load(runtime)
        return lambda picture: predict(picture.pixels.copy())

    def render(self, response: Array, shape: Shape) -> object:
        """Turn a response into a map. Responses are cached, so this step should be cheap.

        Parameters
        ----------
        response : ndarray
            What `predict`, or the function from `load`, returned for the image.
        shape : (int, int)
            The image's height and width.

        Returns
        -------
        array or tensor
            The map. By default it is the response itself.
        """
        return response

    def default_precision(self, device: str) -> str:
        """Return the precision that `--precision auto` means on `device` for this model."""
        return "float32"

    def settled(self, runtime: Runtime) -> Runtime:
        """Return `runtime`, with this model's default precision in place of `auto`."""
        if runtime.precision != "auto":
            return runtime
        return replace(runtime, precision=self.default_precision(runtime.device))

    def training(self) -> TrainingRecord | None:
        """Return the record of the images that the model was fitted on, or None if it has none."""
        return None

    def never_left_out(self) -> Collection[int]:
        """Return the indices of the training images that `traits.leaving_out` does not cover."""
        return ()

    def cache_key(self) -> object:
        """Declare what the maps depend on, so that they can be cached between runs.

        The parameters and the file that defines the model are always taken into account.

        Returns
        -------
        object or None
            Text, numbers and `Path`s, or a list of them. A `Path` stands for the content of a file
            or folder. With None, the default, the model is run again each time.
        """
        return None

    def weight_hashes(self) -> dict[str, str]:
        """Return the hash of each weight file. Results record them, and cache keys use them."""
        return {}

    def parameter_count(self) -> int | None:
        """Return the number of learned parameters, for `--cost`, or None if it is unknown."""
        return None

    def search_space(self, training_images: int) -> Sequence[Stage]:
        """Say which parameters `bench tune` varies.

        Parameters
        ----------
        training_images : int
            The number of images that each trial is fitted on. It is 0 if the model is not
            trainable.

        Returns
        -------
        sequence of Stage
            The stages of the search, in order. By default there are none, and the model cannot be
            tuned.
        """
        return ()

    @classmethod
    def configured(cls, parameters: Mapping[str, Any]) -> Self:
        """Create the model from parameters that a user gave.

        Parameters
        ----------
        parameters : dict
            Values for the model's fields.

        Returns
        -------
        Model
            An instance of this class.

        Raises
        ------
        BenchError
            If a parameter is unknown or invalid. The message names it.
        """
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
        """Return a copy with some `parameters` changed. It checks them with `configured`."""
        given = {key: getattr(self, key) for key in self.model_fields_set}
        return self.configured(given | parameters)
