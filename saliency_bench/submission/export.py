"""Writing a submission from a model or from existing maps."""

import os
import zipfile
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from saliency_bench.core.errors import BenchError
from saliency_bench.core.outputs import check_writable, draft_of, spare_inputs
from saliency_bench.execution.runtime import Runtime
from saliency_bench.imaging.write import MapFormat
from saliency_bench.maps.containers import ZipFiles
from saliency_bench.maps.prediction import Kind, Reading
from saliency_bench.predictors.base import Predictor, executor_for
from saliency_bench.predictors.model import ModelPredictor
from saliency_bench.predictors.saved_maps import FilePredictor
from saliency_bench.predictors.writing import map_files
from saliency_bench.registry.datasets import DatasetLike, load_dataset
from saliency_bench.registry.lineup import Maps, resolve_lineup
from saliency_bench.registry.models import resolve_model
from saliency_bench.submission.validate import Validated, check_archive


def export(
    model: object,
    dataset: DatasetLike,
    out: str | os.PathLike[str],
    *,
    format: MapFormat | None = None,
    parameters: Mapping[str, Any] | None = None,
    kind: Kind | None = None,
    stretch: bool = False,
    unpad: bool = False,
    reuse: bool = False,
    jobs: int | None = None,
    device: str = "auto",
    precision: str = "auto",
    data_dir: str | Path | None = None,
) -> Validated:
    """Write a validated zip. By default maps become 16-bit PNG, and densities `.npy` logs."""
    target, reading = Path(out).expanduser(), Reading(kind, stretch=stretch, unpad=unpad)
    if target.suffix.lower() != ".zip" or target.is_dir():
        raise BenchError(f"--out must name a .zip file, not {target}.")
    check_writable(target.parent)
    (label, entry), *others = resolve_lineup(model, parameters or {}, kind).items()
    if others:
        raise BenchError("A submission holds the maps of one model.")
    entry = entry if isinstance(entry, Maps) else resolve_model(entry)
    uses_torch = not isinstance(entry, Maps) and entry.model.uses_torch
    loaded = load_dataset(dataset, data_dir, check_frame=False)
    with Runtime.detect(device, precision, jobs, reuse=reuse, uses_torch=uses_torch) as runtime:
        predictor: Predictor
        if isinstance(entry, Maps):
            spare_inputs([target], [entry.path])
            predictor = FilePredictor(label, entry.path, loaded, loaded.stimuli, reading, runtime)
        else:
            predictor = ModelPredictor(entry, runtime, reading)
        predictor.settle_output(loaded.stimuli, executor_for([predictor], runtime.jobs))
        file_format = format or ("npy" if predictor.output == "density" else "png")
        as_logs = predictor.output == "density" and file_format == "npy"
        with draft_of(target.parent) as draft:
            files = map_files(predictor, loaded.stimuli, file_format, runtime.jobs)
            with closing(files), zipfile.ZipFile(draft / target.name, "w") as archive:
                for name, content in files:
                    member = zipfile.ZipInfo(name)
                    member.external_attr = 0o644 << 16
                    archive.writestr(member, content)
            written: Kind = "log-density" if as_logs else "map"
            validated = check_archive(ZipFiles(draft / target.name), loaded, written, runtime.jobs)
            target.parent.mkdir(parents=True, exist_ok=True)
            (draft / target.name).replace(target)
    return validated
