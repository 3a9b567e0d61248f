"""Writing a submission from a model or from existing maps."""

import os
import shutil
import zipfile
from collections import Counter
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from filelock import FileLock

from saliency_bench.cache import Cache
from saliency_bench.core.errors import BenchError, refuse
from saliency_bench.core.files import atomic_path
from saliency_bench.core.progress import notice
from saliency_bench.core.threads import thread_map
from saliency_bench.evaluation.loaded import LoadedModel, Sizing
from saliency_bench.evaluation.map_source import MapSource
from saliency_bench.evaluation.model_source import ModelSource
from saliency_bench.evaluation.predict import map_file
from saliency_bench.evaluation.selection import Maps, resolve_entrants
from saliency_bench.evaluation.source import Source
from saliency_bench.imaging.picture import Picture, Stimulus
from saliency_bench.imaging.write import MapFormat
from saliency_bench.models.runtime import Runtime
from saliency_bench.registry.datasets import DatasetLike, load_dataset
from saliency_bench.registry.models import resolve_model
from saliency_bench.submission.validate import Validated, validate


def export(
    model: object,
    dataset: DatasetLike,
    out: str | os.PathLike[str],
    *,
    format: MapFormat | None = None,
    parameters: Mapping[str, Any] | None = None,
    stretch: bool = False,
    jobs: int | None = None,
    device: str = "auto",
    precision: str = "auto",
    data_dir: str | Path | None = None,
) -> Validated:
    """Write a validated zip. By default maps become 16-bit PNG, and densities `.npy` logs."""
    target = Path(out).expanduser()
    if target.suffix.lower() != ".zip" or target.is_dir():
        raise BenchError(f"--out must name a .zip file, not {target}.")
    (entrant,) = resolve_entrants(model, parameters or {}).values()
    loaded, sizing = load_dataset(dataset, data_dir), Sizing(stretch=stretch)
    source: Source
    if isinstance(entrant, Maps):
        if Path(entrant.path).resolve() == target.resolve():
            raise BenchError(f"{target} holds the maps to export; choose another --out.")
        runtime = Runtime.detect("cpu", jobs=jobs)
        source, split_torch = MapSource(entrant.path, loaded, loaded.stimuli, sizing), True
    else:
        spec = resolve_model(entrant)
        runtime = Runtime.detect(device, precision, jobs, uses_torch=spec.model.uses_torch)
        source = ModelSource(spec.label, [LoadedModel(spec, runtime, sizing)])
        split_torch = spec.model.thread_safe
    file_format = format or ("npy" if source.output == "density" else "png")

    # Finished maps wait beside the target, so that an interrupted export resumes.
    work = target.with_name(f"{target.name}.unfinished")
    work.mkdir(parents=True, exist_ok=True)
    with FileLock(work / "lock"):
        for stale in work.glob(".*.part.zip"):
            stale.unlink()
        encoder = _Encoder(source, file_format, Cache(work / "maps", 2**62))
        source.prepare([s for s in loaded.stimuli if not encoder.has(s)])
        events: Counter[str] = Counter()
        problems = []
        with atomic_path(work / "archive.zip") as draft, zipfile.ZipFile(draft, "w") as archive:
            files = thread_map(
                encoder, loaded.stimuli, runtime.jobs, "Exporting", split_torch=split_torch
            )
            with closing(files):
                for stimulus, outcome in zip(loaded.stimuli, files, strict=True):
                    if isinstance(outcome, str):
                        problems.append(outcome)
                    elif not problems:
                        member = zipfile.ZipInfo(f"{stimulus.id}.{file_format}")
                        member.external_attr = 0o644 << 16
                        archive.writestr(member, outcome[0])
                        events.update(outcome[1])
            refuse(f"{target} was not written", problems)
        validated = validate(work / "archive.zip", loaded, jobs=runtime.jobs)
        (work / "archive.zip").replace(target)
    shutil.rmtree(work, ignore_errors=True)
    runtime.cache.finish()
    for event, count in events.items():
        notice(f"{event}: {count} map(s)")
    return validated


class _Encoder:
    def __init__(self, source: Source, file_format: MapFormat, finished: Cache) -> None:
        self._source, self._format, self._finished = source, file_format, finished

    def has(self, stimulus: Stimulus) -> bool:
        return self._finished.may_hold(self._key(stimulus))

    def __call__(self, stimulus: Stimulus) -> tuple[bytes, tuple[str, ...]] | str:
        """The file's content and the rules applied to it, or what went wrong."""
        key = self._key(stimulus)
        if found := self._finished.get(key):
            return found[0], ()
        try:
            prediction = self._source.predict(stimulus, Picture(stimulus))
        except BenchError as error:
            return f"image {stimulus.id}: {error}"
        content = map_file(
            prediction.values, self._format, density=self._source.output == "density"
        )
        self._finished.put(key, content, prediction.reads)
        return content, prediction.events

    def _key(self, stimulus: Stimulus) -> object | None:
        known = self._source.key(stimulus)
        return known and (known, stimulus.id, stimulus.content_hash, self._format)
