"""`export` and `validate`: submissions to a benchmark."""

import os
import zipfile
from contextlib import closing
from pathlib import Path
from typing import Unpack

from saliency_bench.api.arguments import data_request, lineup_for, reading_for, runtime_for
from saliency_bench.api.options.commands import ExportOptions, ValidateOptions
from saliency_bench.api.options.declaration import with_options
from saliency_bench.core.errors import BenchError
from saliency_bench.core.outputs import check_writable, draft_of, spare_inputs
from saliency_bench.core.vocabulary import Kind
from saliency_bench.datasets.base import Dataset
from saliency_bench.maps.containers import ZipFiles, open_maps
from saliency_bench.predictors.base import Predictor
from saliency_bench.predictors.saved_maps import FilePredictor
from saliency_bench.predictors.scanpaths import model_predictor
from saliency_bench.predictors.writing import FileStyle, map_files, settled_source
from saliency_bench.registry.datasets import DataRequest, DatasetLike, open_dataset
from saliency_bench.registry.lineup import Maps
from saliency_bench.registry.models import resolve_model
from saliency_bench.submission.validate import Validated, check_archive

_ARCHIVES = (".zip", ".tar", ".tar.gz")


@with_options
def export(
    model: object,
    dataset: DatasetLike,
    out: str | os.PathLike[str],
    **options: Unpack[ExportOptions],
) -> Validated:
    """Write and validate a submission for a benchmark, as `bench export` does.

    Parameters
    ----------
    model : object
        One model, or a folder or archive of maps, as for `evaluate`.
    dataset : str, path or Dataset
        The benchmark's images, such as `mit300` or `cat2000-test`.
    out : str or path
        The .zip file to write.

    Returns
    -------
    Validated
        The number of `maps`, and whether they are `probabilistic` (log densities).

    Raises
    ------
    BenchError
        If the model fails, or the benchmark would reject a map. Nothing is then written.
    """
    target, reading = Path(out).expanduser(), reading_for(options)
    if target.suffix.lower() != ".zip" or target.is_dir():
        raise BenchError(f"--out must name a .zip file, not {target}.")
    check_writable(target.parent)
    (label, entry), *others = lineup_for(model, options).items()
    if others:
        raise BenchError("A submission holds the maps of one model.")
    entry = entry if isinstance(entry, Maps) else resolve_model(entry)
    loaded = _images(data_request(dataset, options))
    with runtime_for([entry], options) as runtime:
        predictor: Predictor
        if isinstance(entry, Maps):
            spare_inputs([target], [entry.path])
            predictor = FilePredictor(label, entry, loaded, loaded.stimuli, reading, runtime)
        else:
            predictor = model_predictor(entry, runtime, reading)
        source = settled_source(predictor, loaded.stimuli, runtime.jobs)
        style = FileStyle(options["format"] or ("npy" if source.gives_densities else "png"))
        with draft_of(target.parent) as draft:
            files = map_files(source, loaded.stimuli, style, runtime.jobs)
            with closing(files), zipfile.ZipFile(draft / target.name, "w") as archive:
                for name, content in files:
                    member = zipfile.ZipInfo(name)
                    member.external_attr = 0o644 << 16
                    archive.writestr(member, content)
            written: Kind = "log-density" if style.holds_logarithms(source) else "map"
            validated = check_archive(ZipFiles(draft / target.name), loaded, written, runtime.jobs)
            target.parent.mkdir(parents=True, exist_ok=True)
            (draft / target.name).replace(target)
    return validated


@with_options
def validate(
    archive: str | os.PathLike[str], dataset: DatasetLike, **options: Unpack[ValidateOptions]
) -> Validated:
    """Check a submission against the benchmark's rules, as `bench validate` does.

    Parameters
    ----------
    archive : str or path
        The .zip, .tar or .tar.gz file.
    dataset : str, path or Dataset
        The benchmark's images, such as `mit300` or `cat2000-test`.

    Returns
    -------
    Validated
        The number of `maps`, and whether they are `probabilistic` (log densities).

    Raises
    ------
    BenchError
        If the benchmark would reject the archive. The message lists all faults.
    """
    if Path(archive).is_dir():
        raise BenchError(f"{archive} is a folder; bench export makes an archive of one.")
    if not str(archive).lower().endswith(_ARCHIVES):
        raise BenchError(f"{archive} must be a {', '.join(_ARCHIVES)} archive.")
    with runtime_for([], {**options, "cache": False}) as runtime:
        files = open_maps(Path(archive).expanduser(), runtime.scratch_folder)
        loaded = _images(data_request(dataset, options))
        return check_archive(files, loaded, reading_for(options).kind, runtime.jobs)


def _images(request: DataRequest) -> Dataset:
    return open_dataset(request, "images").part(request.split)
