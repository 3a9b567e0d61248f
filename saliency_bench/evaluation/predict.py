"""Maps for any images, written to files."""

import io
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError, refuse
from saliency_bench.core.files import write_atomically
from saliency_bench.core.threads import thread_map
from saliency_bench.datasets.base import checked
from saliency_bench.datasets.own import image_files
from saliency_bench.evaluation.loaded import LoadedModel
from saliency_bench.imaging.picture import Picture, Stimulus
from saliency_bench.imaging.write import MapFormat, encode_map, overlay
from saliency_bench.metrics.probability import to_log_density


def map_file(values: Array, file_format: MapFormat, *, density: bool) -> bytes:
    """In `.npy`, a density is stored as its logarithm, which is how readers tell it from a map."""
    return encode_map(
        to_log_density(values) if density and file_format == "npy" else values, file_format
    )


def predict_files(
    model: LoadedModel, inputs: Sequence[Path], out: Path, file_format: MapFormat, overlays: bool
) -> int:
    """Write `out/<stem>.<format>` for each image, keeping subfolders. Returns their number."""
    stimuli = _gather(inputs, out)
    targets = {s.id: out / f"{s.id}.{file_format}" for s in stimuli}
    originals = {stimulus.path.resolve() for stimulus in stimuli}
    refuse(
        "These maps would replace images; choose another --out",
        [str(p) for p in targets.values() if p.resolve() in originals or _is_photograph(p)],
    )
    model.load()

    def write(stimulus: Stimulus) -> str | None:
        picture = Picture(stimulus)
        try:
            values = model.prediction(picture).values
        except BenchError as error:
            return f"{stimulus.path}: {error}"
        density = model.model.output == "density"
        write_atomically(targets[stimulus.id], map_file(values, file_format, density=density))
        if overlays:
            content = io.BytesIO()
            overlay(picture.pixels, values).save(content, "JPEG", quality=90)
            write_atomically(out / "overlays" / f"{stimulus.id}.jpg", content.getvalue())
        return None

    jobs = model.runtime.jobs
    split = model.model.thread_safe and len(stimuli) >= jobs
    failures = thread_map(write, stimuli, jobs, "Predicting", split_torch=split)
    refuse(f"{model.spec.label} failed on some images", [text for text in failures if text])
    return len(stimuli)


def _is_photograph(path: Path) -> bool:
    """An image, but not of the kind that an earlier run would have written."""
    try:
        with Image.open(path) as image:
            return (image.format, image.mode) not in (("PNG", "I;16"), ("JPEG", "L"))
    except OSError:
        return False


def _gather(inputs: Sequence[Path], out: Path) -> list[Stimulus]:
    paths: dict[str, Path] = {}
    clashes = []
    for given in inputs:
        found = image_files(given) if given.is_dir() else {given.stem: given}
        # An earlier run's maps, in a folder below the images, are not images to predict.
        nested = given.resolve() in out.resolve().parents
        for id, path in found.items():
            if nested and out.resolve() in path.resolve().parents:
                continue
            if paths.setdefault(id, path).resolve() != path.resolve():
                clashes.append(f"{paths[id]} and {path}")
    refuse("These images would be written to the same file", clashes)
    return checked(
        "Some images cannot be read",
        lambda id: Stimulus.from_file(id, paths[id], exif=True),
        paths,
    )
