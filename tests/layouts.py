"""The official layouts with their quirks, filled with made-up pixels and points."""

import io

import numpy as np
from scipy import ndimage
from scipy.io import savemat

from saliency_bench.datasets.cat2000 import CATEGORIES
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
