"""`predict`: maps and overlays as files, for any images or for a dataset."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Unpack

from saliency_bench.api.arguments import (
    data_request,
    lineup_for,
    reading_for,
    runtime_for,
    sampling_for,
)
from saliency_bench.api.options.commands import PredictOptions
from saliency_bench.api.options.declaration import with_options
from saliency_bench.api.options.groups import GroundTruthOptions
from saliency_bench.core.arrays import Array
from saliency_bench.core.cache import Cache
from saliency_bench.core.errors import BenchError, abridged
from saliency_bench.core.outputs import spare_inputs
from saliency_bench.datasets.base import Dataset
from saliency_bench.imaging.write import OverlayStyle
from saliency_bench.metrics.protocol import get_protocol
from saliency_bench.predictors.base import Predictor
from saliency_bench.predictors.saved_maps import FilePredictor
from saliency_bench.predictors.scanpaths import model_predictor
from saliency_bench.predictors.writing import FileStyle, gather_images, settled_source, write_maps
from saliency_bench.predictors.writing_scanpaths import scanpath_file_names, write_scanpaths
from saliency_bench.registry.datasets import DatasetLike, open_dataset
from saliency_bench.registry.lineup import Maps
from saliency_bench.registry.models import resolve_model
from saliency_bench.scoring.ground_truth import load_truth
from saliency_bench.scoring.rows.humans import HumanPredictor

_PathLike = str | os.PathLike[str]


@with_options
def predict(
    model: object,
    images: _PathLike | Sequence[_PathLike] = (),
    *,
    out: _PathLike,
    dataset: DatasetLike | None = None,
    **options: Unpack[PredictOptions],
) -> int:
    """Write a model's map of each image as a file, as `bench predict` does.

    With `scanpaths`, it writes the table `scanpaths.csv` in place of maps.

    Parameters
    ----------
    model : object
        One model, as for `evaluate`. With a dataset it may also be `human-all`, or saved maps.
    images : path or sequence of paths
        Image files, or folders of them.
    out : str or path
        The folder for the maps. Overlays go to its subfolder `overlays`.
    dataset : str, path or Dataset, optional
        Predict this dataset's images, in place of `images`.

    Returns
    -------
    int
        The number of images.

    Raises
    ------
    BenchError
        If an image or the model fails, or if `out` holds files that must not be replaced. Nothing
        is then written.
    """
    folder, reading = Path(out).expanduser(), reading_for(options)
    given = [images] if isinstance(images, str | os.PathLike) else images
    paths = [Path(path).expanduser() for path in given]
    if bool(paths) == (dataset is not None):
        raise BenchError("Name either images or a --dataset.")
    (label, entry), *others = lineup_for(model, options).items()
    request = data_request(dataset or "", options)
    if others or (isinstance(entry, str) and entry != "human-all"):
        raise BenchError("predict takes one model, one folder of maps, or human-all.")
    if entry != "human-all" and (str(request.choice) or request.sigma is not None):
        raise BenchError("--sigma and the choice of fixations change only the maps of human-all.")
    if dataset is None and (isinstance(entry, Maps | str) or request.split or request.limit):
        raise BenchError("human-all, a folder of maps, --split and --limit each need a --dataset.")
    as_paths = options["scanpaths"] is not None
    if as_paths and isinstance(entry, str):
        raise BenchError("For the observers' own scanpaths, use bench inspect.")
    if not as_paths and options["length"] is not None:
        raise BenchError("--length is that of scanpaths, so it needs --scanpaths N.")
    opacity, colormap = options["opacity"], options["colormap"]
    styled = options["overlay"] or opacity is not None or colormap is not None
    style = FileStyle(options["format"], OverlayStyle.of(opacity, colormap) if styled else None)
    with runtime_for([entry], options) as runtime:
        predictor: Predictor
        inputs: list[Path] = []
        loaded = None
        if dataset is None:
            stimuli = gather_images(paths, folder)
            predictor = model_predictor(resolve_model(entry), runtime, reading)
        elif isinstance(entry, str):
            truth = load_truth(request, get_protocol(options["protocol"]), runtime.cache)
            stimuli = [s for s in request.images_of(truth.dataset) if truth.has_truth(s)]
            predictor = HumanPredictor(label, entry, truth)
            inputs += (truth.dataset.densities or {}).values()
        else:
            loaded = open_dataset(request, "images")
            stimuli = request.images_of(loaded)
            if isinstance(entry, Maps):
                if entry.path.resolve() == folder.resolve():
                    raise BenchError(f"{folder} is the command's own input; choose another --out.")
                predictor = FilePredictor(label, entry, loaded, stimuli, reading, runtime)
            else:
                predictor = model_predictor(entry, runtime, reading)
        inputs += (stimulus.path for stimulus in stimuli)
        if as_paths:
            names = scanpath_file_names(stimuli, overlays=styled)
            spare_inputs((folder / name for name in names), inputs)
            source, sampling = (
                settled_source(predictor, stimuli, runtime.jobs),
                sampling_for(_with_trials(loaded), options),
            )
            write_scanpaths(source, stimuli, folder, sampling, runtime.jobs, overlays=styled)
        else:
            spare_inputs((folder / name for one in stimuli for name in style.names(one)), inputs)
            write_maps(predictor, stimuli, folder, style, runtime.jobs)
    return len(stimuli)


def _with_trials(dataset: Dataset | None) -> Dataset | None:
    """The dataset with all its fixations, if it has their order."""
    if dataset is not None:
        dataset = dataset.detailed() if dataset.detailed else dataset
        with suppress(BenchError):
            dataset.column("trial", ""), dataset.column("index", "")
            return dataset
    return None


@with_options
def human_density(dataset: DatasetLike, image: str, **options: Unpack[GroundTruthOptions]) -> Array:
    """The human density of one image, which CC, SIM, KL and EMD are scored against.

    Parameters
    ----------
    dataset : str, path or Dataset
        A registered name, a folder of your own data, or either as `NAME:SPLIT`.
    image : str
        The image's id.

    Returns
    -------
    ndarray
        An array of the image's height and width, which sums to 1.

    Raises
    ------
    BenchError
        If the dataset lacks the image, or the image has no fixations.

    Examples
    --------
    >>> human_density("demo", "colour/01").shape
    (300, 400)
    """
    request = data_request(dataset, options)
    truth = load_truth(request, get_protocol(options["protocol"]), Cache())
    stimuli = {stimulus.id: stimulus for stimulus in request.images_of(truth.dataset)}
    if image not in stimuli:
        raise BenchError(
            f"{truth.dataset.name} has no image '{image}', but {abridged(stimuli, 3)}."
        )
    if not truth.has_truth(stimuli[image]):
        raise BenchError(f"Image {image} has no fixations.")
    density = truth.density(stimuli[image])
    normalised: Array = density / density.sum(dtype=float)
    return normalised
