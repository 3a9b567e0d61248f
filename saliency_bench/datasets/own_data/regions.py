"""Areas of interest: boxes in `regions.csv`, or masks in `regions/NAME/`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from saliency_bench.core.errors import BenchError, refuse
from saliency_bench.core.files import files_under
from saliency_bench.datasets.matching import match_files
from saliency_bench.datasets.own_data.headings import Header, heading, plain_name
from saliency_bench.datasets.own_data.image_names import ImageFinder
from saliency_bench.datasets.own_data.numbers import NumberReader
from saliency_bench.datasets.own_data.sheet import read_sheet
from saliency_bench.datasets.regions import Regions

_SIDES = ("left", "top", "width", "height")
_COLUMNS = ("image", "region", *_SIDES)


def read_regions(paths: Sequence[Path], ids: Sequence[str]) -> Regions:
    regions: Regions = {}
    for path in paths:
        (_add_masks if path.is_dir() else _add_boxes)(regions, path, ids)
    return regions


def _add_masks(regions: Regions, folder: Path, ids: Sequence[str]) -> None:
    for inner in sorted(p for p in folder.iterdir() if p.is_dir() and p.name[0] not in "._"):
        files = files_under(inner)
        matches = match_files(ids, [path.relative_to(inner).as_posix() for path in files])
        refuse(
            f"{inner} does not match the images",
            matches.problems([*matches.files] or ids[:1], "mask"),
        )
        for id, index in matches.unique().items():
            regions.setdefault(id, {}).setdefault(inner.name, []).append(files[index])


def _add_boxes(regions: Regions, path: Path, ids: Sequence[str]) -> None:
    if (sheet := read_sheet(path, _header)) is None:
        raise BenchError(f"{path} has no header with the columns {', '.join(_COLUMNS)}.")
    problems: list[str] = []
    numbers, finder = (
        NumberReader([sheet.cells[side] for side in _SIDES], sheet.delimiter),
        ImageFinder(ids),
    )
    boxes = np.column_stack(
        [numbers.column(sheet.cells[s], s, sheet.lines, problems) for s in _SIDES]
    )
    for line, name, region, box in zip(
        sheet.lines, sheet.cells["image"], sheet.cells["region"], boxes, strict=True
    ):
        if (position := finder.find(name)) is None:
            problems.append(f"line {line}: {finder.why_not(name)}")
        elif not (plain_name(region) and np.isfinite(box).all() and box[2:].min() > 1):
            problems.append(f"line {line}: a box needs a name, and sides of more than one pixel")
        else:
            regions.setdefault(ids[position], {}).setdefault(plain_name(region), []).append(
                tuple(box)
            )
    refuse(f"{path} cannot be used", problems)


def _header(cells: Sequence[str]) -> Header | None:
    headings = [heading(cell) for cell in cells]
    if not all(headings.count(name) == 1 for name in _COLUMNS):
        return None
    return Header({name: headings.index(name) for name in _COLUMNS}, cells)
