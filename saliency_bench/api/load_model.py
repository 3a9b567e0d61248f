"""`load_model`: a model that predicts single images."""

from typing import Any

from saliency_bench.api.arguments import runtime_for
from saliency_bench.predictors.model import ModelPredictor
from saliency_bench.predictors.scanpaths import model_predictor
from saliency_bench.registry.models import resolve_model
from saliency_bench.registry.spec import READING_OPTIONS


def load_model(
    model: object, /, *, device: str = "auto", precision: str = "auto", **parameters: Any
) -> ModelPredictor:
    """Load a model, to predict single images with its method `predict`.

    Parameters
    ----------
    model : object
        A name, a parameter file, a fitted folder, `file.py:Name`, a `Model`, a torch module, or any
        function from an image to a map.
    device, precision : str, default "auto"
        As for `evaluate`.
    **parameters
        Values for the model's parameters. `activation`, `kind`, `stretch` and `unpad` are as for
        `evaluate`, unless the model has parameters of those names.

    Returns
    -------
    ModelPredictor
        The loaded model, which `evaluate` also takes.

    Raises
    ------
    BenchError
        If the model or a parameter is unknown, or a value is not allowed.

    Examples
    --------
    >>> import numpy as np
    >>> load_model("gaussian", sigma=0.2).predict(np.zeros((60, 80, 3), np.uint8)).shape
    (60, 80)
    """
    options = {key: parameters.pop(key) for key in READING_OPTIONS if key in parameters}
    spec = resolve_model(model, parameters).changed(**options)
    runtime = runtime_for([spec], {"device": device, "precision": precision, "cache": False})
    return model_predictor(spec, runtime)
