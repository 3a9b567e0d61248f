"""Checking an archive before it is sent to a benchmark."""

import io
import shutil
from pathlib import Path

import numpy as np
import pytest

import saliency_bench as sb
from tests import layouts
from tests.support import encoded, write_files, zipped


def npy(plane):
    content = io.BytesIO()
    np.save(content, plane)
    return content.getvalue()


GREY = np.zeros((*layouts.SHAPE, 4), np.uint8) + 255
UNIFORM_LOG = np.full(layouts.SHAPE, -np.log(27 * 48))


# What the benchmark's own reader makes of these is checked in benchmarks/test_agreement.py.
SPOILED = {
    "notes of the same stem": {"Art/002.json": b"{}"},
    "a prefixed copy": {"overlay_Art/002.png": encoded(GREY[..., 0], "PNG")},
    "a folder of overlays": {"overlays/Art/002.jpg": encoded(GREY[..., 0], "JPEG")},
    "a hidden file": {"._Art/002.png": b"junk"},
    "tif": {"Art/002.png": None, "Art/002.tif": encoded(GREY[..., 0], "TIFF")},
    "mat": {"Art/002.png": None, "Art/002.mat": layouts.mat(map=GREY[..., 0])},
    "backslashes": {"Art/002.png": None, "Art\\002.png": encoded(GREY[..., 0], "PNG")},
}
SOUND = {
    "grey as RGB": {"Art/002.png": encoded(GREY[..., :3], "PNG")},
    "junk": {"__MACOSX/Art/002.png": b"junk", "README.txt": b"", "Art/": b""},
    "a deeper folder": {"Art/002.png": None, "a/b/Art/002.tiff": encoded(GREY[..., 0], "TIFF")},
}


def changed(files, changes):
    Path("a.zip").write_bytes(zipped({n: c for n, c in (files | changes).items() if c is not None}))
    return "a.zip"


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "Art/002 is missing"),
        ({"Art/002.bmp": encoded(GREY[..., 0], "BMP")}, "Art/002 is missing"),
        (
            {
                "Art/002.png": encoded(GREY[..., 0], "PNG"),
                "Art/002.jpg": encoded(GREY[..., 0], "JPEG"),
            },
            "more than once",
        ),
        ({"Art/002.png": encoded(GREY[1:, :, 0], "PNG")}, "48x26, but must be exactly 48x27"),
        ({"Art/002.png": encoded(GREY, "PNG")}, "alpha"),
        ({"Art/002.jpg": layouts.photograph(0)}, "colour"),
        ({"Art/002.png": b""}, "empty"),
        ({"Art/002.npy": npy(UNIFORM_LOG * np.nan)}, "NaN"),
        ({"Art/002.npy": npy(UNIFORM_LOG + 0.01)}, "log-sum-exp is 0.0100"),
        ({"Art/002.npy": npy(UNIFORM_LOG)}, "all or none"),
    ],
)
def test_validate_names_each_fault(test_set, files, cause):
    del test_set["Art/002.png"]
    Path("a.zip").write_bytes(zipped(test_set | files))
    with pytest.raises(sb.BenchError, match=cause):
        sb.validate("a.zip", "cat2000-test")


@pytest.mark.parametrize("case", SPOILED)
def test_what_the_benchmarks_reader_rejects_is_refused(test_set, case):
    with pytest.raises(sb.BenchError, match="Art/002 is"):
        sb.validate(changed(test_set, SPOILED[case]), "cat2000-test")


@pytest.mark.parametrize("case", SOUND)
def test_what_it_takes_is_valid(test_set, case):
    assert sb.validate(changed(test_set, SOUND[case]), "cat2000-test").maps == 20


def test_a_tar_is_valid_and_a_log_density_in_three_channels_is_not(test_set):
    tar = shutil.make_archive("a", "gztar", write_files(Path("maps"), test_set))
    assert sb.validate(tar, "cat2000-test").maps == 20
    logs = {name.replace("png", "npy"): npy(np.dstack([UNIFORM_LOG] * 3)) for name in test_set}
    with pytest.raises(sb.BenchError, match="three channels"):
        sb.validate(changed(logs, {}), "cat2000-test")
