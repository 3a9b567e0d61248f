"""Made-up data for the tests, and the way to the real data where it is at hand."""

import csv
import io
import signal
import subprocess
import sys
import textwrap
import time
import zipfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests" / "data"
BENCH = [sys.executable, "-m", "saliency_bench"]
SMALL_ENSEMBLE = {
    **{"start": "scratch", "patches": 54, "clip_patches": 6},
    **{"folds": 2, "heads": 1, "width": 16, "epochs": 40},
}


def shared(relative):
    path = ROOT.parent / "shared" / relative
    if not path.exists():
        pytest.skip("needs third-party files in ../shared, which this repository may not hold")
    return path


def needs_weights(*names):
    for name in names:
        if not _on_hub(name):
            pytest.skip(f"the weights of {name} could not be downloaded")


@cache
def _on_hub(name):
    from saliency_bench.models.parts.pretrained import weight_file

    try:
        return bool(weight_file(name))
    except Exception:
        return False


def save_image(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(path, **options)
    return path


def encoded(pixels, file_format, **options):
    content = io.BytesIO()
    Image.fromarray(pixels).save(content, file_format, **options)
    return content.getvalue()


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def write_plugin(source, name="plugin.py"):
    Path(name).write_text("import numpy as np\n" + textwrap.dedent(source))
    return name


def read_rows(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def correlation(first, second):
    return np.corrcoef(np.ravel(first), np.ravel(second))[0, 1]


def blob(shape, y, x, width):
    rows, columns = np.indices(shape)
    return np.exp(-((rows - y) ** 2 + (columns - x) ** 2) / (2 * width**2))


def start_until(command, reached):
    """A running process, once `reached()` holds."""
    # Under a background shell, children would inherit that Ctrl-C is ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    process = subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )
    deadline = time.monotonic() + 90
    while not reached():
        if process.poll() is not None or time.monotonic() > deadline:
            process.kill()
            pytest.fail(f"the command ended or stalled too early: {process.communicate()}")
        time.sleep(0.01)
    return process


@dataclass
class Study:
    """An own-data folder in which simulated observers look at a bright spot, and maps for it."""

    folder: Path
    maps_folder: Path
    maps: dict
    rows: list

    @property
    def table(self):
        return self.folder / "fixations.csv"

    def write_table(self, rows):
        lines = ["image,subject,x,y", *(",".join(map(str, row)) for row in rows)]
        self.table.write_text("\n".join(lines) + "\n", encoding="utf-8")

    def points(self, image):
        return [(x, y) for name, _, x, y in self.rows if name == image]


def make_study(folder, ids=("007", "12", "112", "d", "e", "f"), shape=(64, 96), seed=0):
    stream = np.random.RandomState(seed)
    study = Study(folder, folder.with_name(f"{folder.name}-maps"), {}, [])
    for id in ids:
        y, x = stream.uniform(0.25, 0.75, 2) * shape
        spot = blob(shape, y, x, 9)
        pixels = stream.randint(0, 50, (*shape, 3)) + 200 * spot[..., None]
        save_image(folder / "images" / f"{id}.png", pixels.astype(np.uint8))
        study.maps[id] = np.rint(255 * spot / spot.max()).astype(np.uint8)
        save_image(study.maps_folder / f"{id}.png", study.maps[id])
        points = np.clip(stream.normal((x, y), 7, (24, 2)), 2, np.array(shape[::-1]) - 1).round(1)
        study.rows += [(id, f"s{n % 4}", *point) for n, point in enumerate(points.tolist())]
    study.write_table(study.rows)
    (folder / "dataset.toml").write_text("sigma = 4\n")
    return study


def names(folder):
    return sorted(p.relative_to(folder).as_posix() for p in Path(folder).rglob("[!.]*.*"))


def files_in(path):
    return {
        p.name: p.read_bytes()
        for p in ([Path(path)] if Path(path).is_file() else Path(path).glob("*"))
    }
