"""The official layouts with their quirks, filled with made-up pixels and points."""

import io
import json

import numpy as np
from scipy import ndimage
from scipy.io import savemat

from saliency_bench.datasets.builtin.cat2000 import CATEGORIES
from tests.support import encoded

SHAPE = (27, 48)
JUNK = {"__MACOSX/._x.jpg": b"junk", ".DS_Store": b"junk"}


def photograph(seed, shape=SHAPE, **options):
    return encoded(
        np.random.RandomState(seed).randint(0, 255, (*shape, 3), np.uint8), "JPEG", **options
    )


def points(seed, shape=SHAPE, count=6):
    stream, matrix = np.random.RandomState(seed), np.zeros(shape, np.uint8)
    matrix.flat[stream.choice(matrix.size, count, replace=False)] = 1
    return matrix


def density(matrix, sigma=3):
    blurred = ndimage.gaussian_filter((matrix > 0) * 1.0, sigma, mode="constant")
    return encoded(np.rint(255 * blurred / blurred.max()).astype(np.uint8), "JPEG", quality=95)


def mat(**variables):
    content = io.BytesIO()
    savemat(content, variables, do_compression=True)
    return content.getvalue()


def mit1003(count):
    stimuli = {"ALLSTIMULI/Thumbs.db": b"junk", "ALLSTIMULI/._i1.jpeg": b"junk", **JUNK}
    maps = {"ALLFIXATIONMAPS/.svn/entries": b"junk"}
    for n in range(count):
        stem, shape = (f"i{n}", SHAPE) if n else ("i05june05_p1010764", SHAPE[::-1])
        stimuli[f"ALLSTIMULI/{stem}.jpeg"] = photograph(n, shape)
        maps[f"ALLFIXATIONMAPS/{stem}_fixMap.jpg"] = density(points(n, shape))
        maps[f"ALLFIXATIONMAPS/{stem}{'_' * bool(n)}fixPts.jpg"] = encoded(
            points(n, shape) * 255, "JPEG"
        )
    return stimuli, maps


def mit300():
    files = {
        f"BenchmarkIMAGES/i{n}.jpg": photograph(n, SHAPE[:: 1 if n % 7 else -1])
        for n in range(1, 301)
    }
    return files | {"BenchmarkIMAGES/SM/i1.jpg": b"somebody's map"}


def toronto(sigma):
    base, shape = "eyetrackingdata/fixdens", (51, 68)
    white = np.empty((1, 120), object)
    files = {"eyetrackingdata/fixdens/Raw/1/1.fix": b"not pixels"}
    for n in range(1, 121):
        white[0, n - 1] = matrix = points(n, shape, 130 if n == 1 else 93 + (n < 4)).astype(float)
        files[f"{base}/Original Image Set/{n}.jpg"] = photograph(n, shape)
        files[f"{base}/Density Maps produced from raw experimental eye tracking data/d{n}.jpg"] = (
            density(matrix, sigma)
        )
    white[0, 0].flat[np.flatnonzero(white[0, 0])[0]] = 2
    return files | {f"{base}/origfixdata.mat": mat(white=white)}


def cat2000(per_category, *, test=False):
    from PIL import Image

    files = {}
    for index, category in enumerate(CATEGORIES):
        for number in range(1 + test, 2 * per_category + 1, 2):
            seed, name = 1000 * index + number, f"{category}/{number:03}"
            if test:
                exif = Image.Exif()
                exif[274] = 6 if category == "Pattern" else 1
                files[f"testSet/Stimuli/{name}.jpg"] = photograph(seed, exif=exif)
                continue
            files[f"trainSet/Stimuli/{name}.jpg"] = photograph(seed)
            files[f"trainSet/Stimuli/{category}/Output/{number:03}_SaliencyMap.jpg"] = (
                b"somebody's map"
            )
            files[f"trainSet/FIXATIONLOCS/{name}.mat"] = mat(fixLocs=points(seed))
            files[f"trainSet/FIXATIONMAPS/{name}.jpg"] = density(points(seed))
    return files


def cell(*items):
    cells = np.empty((len(items), 1), object)
    cells[:, 0] = items
    return cells


def salicon(count=2, shape=(48, 64)):
    """The three archives: images, fixations and maps."""
    images, fixations, maps = {}, {}, {}
    for seed, split in enumerate(["train", "val", "test"] * count):
        stem, stream = f"COCO_{split}2014_{seed:012}", np.random.RandomState(seed)
        images[f"images/{split}/{stem}.jpg"] = photograph(seed, shape)
        gaze = np.zeros((3, 1), [(name, object) for name in ("location", "timestamp", "fixations")])
        marked = np.zeros(shape)
        for worker, length in enumerate((4, 1, 7)):
            rows = stream.randint(1, (shape[1] + 1, shape[0] + 1), (length, 2)).astype(np.uint16)
            gaze[worker, 0] = rows, np.arange(length), rows
            marked[rows[:, 1] - 1, rows[:, 0] - 1] = 1
        fixations[f"{split}/{stem}.mat"] = mat(
            image=stem, resolution=shape, gaze=gaze[: 3 * (split != "test")]
        )
        if split != "test":
            blurred = ndimage.gaussian_filter(marked, 2, mode="constant")
            maps[f"{split}/{stem}.png"] = encoded(
                np.rint(255 * blurred / blurred.max()).astype(np.uint8), "PNG"
            )
    return images, fixations, maps


def coco_freeview():
    """Two archives and the scanpaths. Images 4 and 5 are the test set."""
    names, stream = [f"{n:012}.jpg" for n in range(6)], np.random.RandomState(0)
    present = {
        f"images/{task}/{names[n]}": photograph(n) for task in ("car", "stop sign") for n in (0, 4)
    }
    absent = {f"coco_search18_images_TA/cup/{names[n]}": photograph(n) for n in (0, 1, 2, 3, 5)}
    records = [
        {
            "name": names[n],
            "subject": subject,
            "X": [24.0, *stream.uniform(0, 48, 2).round(1), -3.0],
            "Y": [13.0, *stream.uniform(0, 27, 3).round(1)],
            "T": [200, 150, 90, 310],
            "length": 4,
            "split": "valid" if n == 3 else "train",
        }
        for subject in (2, 1)
        for n in range(4)
    ]
    return present, absent, json.dumps(records).encode()


def nusef():
    files = {"NUSEF_database/stimuli/1112_0.jpg": photograph(9)}
    for seed, (name, shape) in enumerate(
        {"wide": (30, 80), "tall": (60, 30), "1112_0": SHAPE}.items()
    ):
        files[f"NUSEF_database/stimuli/{name}.jpg"] = photograph(seed, shape)
        for subject in (3, 12):
            places = np.random.RandomState(seed + subject).uniform(70, 190, (5, 2))
            places[0] = 130, 140
            rows = (
                f"F 1 {n} 0 10:59:{59.25 + n / 8:06.3f} 0.{n + 1}00 0 0 {x:.1f} {y:.1f} 40 0 0 0 0"
                for n, (x, y) in enumerate(places)
            )
            lines = ["[Header]", "COLS= names", *rows, "", "[Fix Segment Summary]", "1 2 3"]
            files[f"NUSEF_database/fix_data/{name}/s{subject:02}+1.fix"] = "\r\n".join(
                lines
            ).encode()
    return files
