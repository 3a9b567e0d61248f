"""Evaluate models of where people look.

>>> import saliency_bench as sb
>>> sb.evaluate("uniform", "demo", metrics=["nss"]).means()
{'uniform': {'nss': 0.0}}
"""

import importlib
from typing import TYPE_CHECKING

from saliency_bench.core import __version__ as __version__
from saliency_bench.core import release as _release  # noqa: F401  Notes the source as imported.

if TYPE_CHECKING:
    from saliency_bench import metrics as metrics
    from saliency_bench import scanpaths as scanpaths
    from saliency_bench import testing as testing
    from saliency_bench import torch as torch
    from saliency_bench.api.evaluate import evaluate as evaluate
    from saliency_bench.api.export import export as export
    from saliency_bench.api.export import validate as validate
    from saliency_bench.api.figure import figure as figure
    from saliency_bench.api.fit import fit as fit
    from saliency_bench.api.inspect import inspect as inspect
    from saliency_bench.api.load_model import load_model as load_model
    from saliency_bench.api.predict import human_density as human_density
    from saliency_bench.api.predict import predict as predict
    from saliency_bench.api.regions import regions as regions
    from saliency_bench.api.tune import tune as tune
    from saliency_bench.core.errors import BenchError as BenchError
    from saliency_bench.core.fixations import Fixations as Fixations
    from saliency_bench.datasets.base import Dataset as Dataset
    from saliency_bench.datasets.source import DatasetSource as DatasetSource
    from saliency_bench.imaging.picture import Stimulus as Stimulus
    from saliency_bench.metrics.catalogue import Metric as Metric
    from saliency_bench.models.base import Model as Model
    from saliency_bench.models.base import Stage as Stage
    from saliency_bench.models.scanpath import ScanpathModel as ScanpathModel
    from saliency_bench.models.trainable import TrainableModel as TrainableModel
    from saliency_bench.registry.datasets import load_dataset as load_dataset
    from saliency_bench.report.build import write_report as write_report
    from saliency_bench.results import Result as Result
    from saliency_bench.results.comparison import compare as compare

# Imported on first use, so that the command starts at once.
_HOMES = {
    "BenchError": "core.errors",
    "Dataset": "datasets.base",
    "DatasetSource": "datasets.source",
    "Fixations": "core.fixations",
    "Metric": "metrics.catalogue",
    "Model": "models.base",
    "Result": "results",
    "ScanpathModel": "models.scanpath",
    "Stage": "models.base",
    "Stimulus": "imaging.picture",
    "TrainableModel": "models.trainable",
    "compare": "results.comparison",
    "evaluate": "api.evaluate",
    "export": "api.export",
    "figure": "api.figure",
    "fit": "api.fit",
    "human_density": "api.predict",
    "inspect": "api.inspect",
    "predict": "api.predict",
    "load_dataset": "registry.datasets",
    "load_model": "api.load_model",
    "regions": "api.regions",
    "tune": "api.tune",
    "validate": "api.export",
    "write_report": "report.build",
}
_MODULES = ("metrics", "scanpaths", "testing", "torch")


def __getattr__(name: str) -> object:
    if name in _MODULES:
        return importlib.import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return ["__version__", *_HOMES, *_MODULES]
