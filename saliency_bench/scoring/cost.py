"""What a model costs, measured alike for every model and never taken from the cache."""

import platform
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any

from saliency_bench.core.cache import Cache
from saliency_bench.execution.runtime import Runtime
from saliency_bench.execution.threads import one_core_per_call
from saliency_bench.imaging.picture import Picture, Stimulus
from saliency_bench.predictors.model import ModelPredictor
from saliency_bench.predictors.scanpaths import model_predictor
from saliency_bench.scoring.gallery import evenly_spaced

_IMAGES = 5


def measure_cost(model: ModelPredictor, stimuli: Sequence[Stimulus]) -> dict[str, Any]:
    """The median wall time from decoded pixels to a full-size map, after one warm-up."""
    runtime = replace(model.runtime, cache=Cache(), jobs=1, reuse=False)
    fresh, seconds = model_predictor(model.spec, runtime, model.reading), []
    sample = evenly_spaced(stimuli, _IMAGES)
    fresh.prepare(sample)
    with one_core_per_call(include_torch=True):
        for stimulus in (sample[0], *sample):
            pixels = Picture(stimulus).pixels
            start = time.perf_counter()
            fresh.compute(stimulus, Picture(pixels))
            seconds.append(time.perf_counter() - start)
    with model.spec.running():
        parameters = model.model.parameter_count()
    return {
        "parameters": parameters,
        "seconds": median(seconds[1:]),
        "measured_on": _machine(runtime),
    }


def _machine(runtime: Runtime) -> str:
    processor = platform.processor() or platform.machine()
    with suppress(OSError):
        found = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        processor = found[1] if found else processor
    if runtime.device.startswith("cuda"):
        import torch

        return f"one core of {processor} with {torch.cuda.get_device_name(runtime.device)}"
    return f"one core of {processor}" + (" with its GPU" if runtime.device == "mps" else "")
