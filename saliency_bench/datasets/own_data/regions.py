"""Areas of interest: `regions.csv`, `regions/IMAGE.csv` or `.ias`, and masks in `regions/NAME/`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError, abridged, refuse
from saliency_bench.core.files import files_under
from saliency_bench.core.progress import notice
from saliency_bench.datasets.matching import match_files
from saliency_bench.datasets.own_data.image_names import ImageFinder
from saliency_bench.datasets.own_data.region_files import Outline, read_outlines
from saliency_bench.datasets.own_data.region_frames import Screens
from saliency_bench.datasets.own_data.settings import StudySettings, add_lines
from saliency_bench.datasets.own_data.sheet import TABLE_SUFFIXES
from saliency_bench.datasets.regions import Ellipse, Part, Polygon, Regions
from saliency_bench.imaging.picture import Stimulus
from saliency_bench.imaging.read import MAP_SUFFIXES


@dataclass
class RegionReader:
    """Call it to read the regions. It is a class so that worker processes can be sent one."""

    paths: Sequence[Path]
    stimuli: Sequence[Stimulus]
    stated: StudySettings
    screens: Screens

    def __call__(self) -> Regions:
        regions: Regions = {}
        finder, unread = ImageFinder([stimulus.id for stimulus in self.stimuli]), []
        for path in self.paths:
            if path.is_dir():
                unread += self._add_folder(regions, path, finder)
            else:
                self._add_outlines(regions, path, None, finder)
        if unread:
            text = (
                f"These files of regions were not read: {abridged(unread)}. A file must be named "
                "after its image, as in regions/IMAGE.csv, regions/IMAGE.ias or "
                "regions/NAME/IMAGE.png."
            )
            if not regions:
                raise BenchError(text)
            notice(text)
        spellings: dict[str, str] = {}
        for name in dict.fromkeys(name for named in regions.values() for name in named):
            if (twin := spellings.setdefault(name.casefold(), name)) != name:
                raise BenchError(
                    f"The regions '{twin}' and '{name}' may or may not be one region. Spell them "
                    "alike, or more unlike."
                )
        return regions

    def _add_folder(self, regions: Regions, folder: Path, finder: ImageFinder) -> list[str]:
        """Returns the files that were not read."""
        masks: dict[str, list[Path]] = {}
        unread = []
        for path in files_under(folder):
            inner, suffix = path.relative_to(folder), path.suffix.lower()
            names = [inner.with_suffix("").as_posix(), inner.as_posix()]
            if suffix in (*TABLE_SUFFIXES, ".ias"):
                names.pop()
            elif suffix in MAP_SUFFIXES and len(inner.parts) > 1:
                masks.setdefault(inner.parts[0], []).append(path)
                continue
            else:  # Only a file without any extension has the very name of its image.
                names = [] if suffix in MAP_SUFFIXES else names[1:]
            if image := next((name for name in names if finder.find(name) is not None), None):
                self._add_outlines(regions, path, image, finder)
            else:
                unread.append(path)
        ids = [stimulus.id for stimulus in self.stimuli]
        for name, files in sorted(masks.items()):
            matches = match_files(ids, [p.relative_to(folder / name).as_posix() for p in files])
            problems = matches.problems([*matches.files] or ids[:1], "mask")
            refuse(f"{folder / name} does not match the images", problems)
            used = matches.unique()
            for id, index in used.items():
                regions.setdefault(id, {}).setdefault(name, []).append(files[index])
            unread += [files[index] for index in sorted({*range(len(files))} - {*used.values()})]
        return [path.relative_to(folder.parent).as_posix() for path in unread]

    def _add_outlines(
        self, regions: Regions, path: Path, image: str | None, finder: ImageFinder
    ) -> None:
        outlines = read_outlines(path, image)
        problems = [] if image else finder.merged_by_a_spreadsheet({one.image for one in outlines})
        for outline in outlines:
            if (position := finder.find(outline.image)) is None:
                problems.append(f"line {outline.line}: {finder.why_not(outline.image)}")
                continue
            stimulus = self.stimuli[position]
            corners = self._on_the_image(outline.corners, stimulus, path)
            if fault := _fault(outline, corners, stimulus):
                problems.append(f"line {outline.line}: {fault}")
            else:
                parts = regions.setdefault(stimulus.id, {}).setdefault(outline.name, [])
                parts.append(_part(outline, corners))
        refuse(f"{path} cannot be used", problems)

    def _on_the_image(self, corners: Array, stimulus: Stimulus, path: Path) -> Array:
        stated = self.stated.regions_frame
        if stated == "screen" and not self.screens:
            raise BenchError(
                f"{path}: regions_frame says that the regions are in the screen's pixels, but "
                "nothing says where the images lay on it. Add screen and placement, or image_box."
            )
        if stated == "image" or stimulus.id not in self.screens:
            return corners
        frame = self.screens[stimulus.id]
        x, y = corners.T
        moved = np.column_stack(frame.to_image(x, y, stimulus.shape)) if frame else None
        if moved is not None and np.allclose(moved, corners, equal_nan=True):
            return corners
        if stated is None and path.suffix.lower() != ".ias":
            raise BenchError(
                f"{path}: the images lay on a screen, so its regions may be in the screen's pixels "
                "or in the image's. Say which, "
                + add_lines('regions_frame = "screen"  # or "image"')
            )
        if moved is None:
            raise BenchError(
                f"{path}: its regions are in the screen's pixels, but it is not known where "
                f"{stimulus.id} lay, or it moved. Give them in the image's pixels, and add "
                + add_lines('regions_frame = "image"')
            )
        return moved


def _fault(outline: Outline, corners: Array, stimulus: Stimulus) -> str | None:
    own = outline.corners
    sides = np.ptp(own, axis=0) if outline.kind == "polygon" else own[1] - own[0]
    if outline.kind == "polygon" and len(own) < 3:
        return "a polygon needs three corners or more"
    if not (outline.name and np.isfinite(own).all() and (sides > 1).all()):
        return f"a {outline.kind} needs a name, and sides of more than one pixel"
    if (corners.max(axis=0) <= 0).any() or (corners.min(axis=0) >= stimulus.shape[::-1]).any():
        return (
            f"'{outline.name}' lies wholly off the image {stimulus.id}. Check regions_frame in "
            "dataset.toml, which says whether regions are in the screen's pixels or the image's"
        )
    return None


def _part(outline: Outline, corners: Array) -> Part:
    if outline.kind == "polygon":
        return Polygon(*map(tuple, corners.T.tolist()))
    box = tuple(np.r_[corners[0], corners[1] - corners[0]].tolist())
    return Ellipse(box) if outline.kind == "ellipse" else box
