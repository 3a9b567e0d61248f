"""Downloading a dataset, or taking a copy that the user has."""

import hashlib
from pathlib import Path

import numpy as np
import pytest

import saliency_bench as sb
from tests import layouts
from tests.support import shared, write_files, zipped


def kept_files():
    return [path.name for path in Path("data").rglob("*") if path.is_file() and path.stat().st_size]


def test_first_use_downloads_once(bench, hosted):
    for _ in range(2):
        table = bench("run", "-m", "gaussian", "-d", "mit1003").out
    assert "5 images" in table
    assert "This is not the published mit1003" in table
    assert hosted.asked == ["/s", "/m"]
    assert not any(name.endswith(".zip") for name in kept_files())
    fixations = sb.load_dataset("mit1003").fixations
    assert (
        fixations["i3"].pixels(layouts.SHAPE).tolist() == np.flatnonzero(layouts.points(3)).tolist()
    )
    assert len(fixations["i05june05_p1010764"]) == 6


@pytest.mark.parametrize("fault", ["cut", "checksum", "absent", "not a zip"])
def test_a_failed_download_keeps_nothing_and_a_retry_works(bench, hosted, fault):
    good = dict(hosted.files)
    hosted.cut = fault == "cut"
    hosted.files |= {
        "checksum": {"/s": good["/s"] + b"x"},
        "absent": {"/s": None},
        "not a zip": {"/m": b"<html>"},
    }.get(fault, {})
    error = bench("fetch", "mit1003", code=2).err
    assert ".zip" in error
    assert fault == "not a zip" or ("--from" in error and str(Path("data/mit1003")) in error)
    assert kept_files() == []
    assert fault != "checksum" or hashlib.md5(hosted.files["/s"]).hexdigest() in error
    hosted.files, hosted.cut = good, False
    assert "5 images, 30 fixations" in bench("fetch", "mit1003").out


@pytest.mark.parametrize(
    "origin", ["unpacked", "folder of archives", "one archive", "both archives", "in place"]
)
def test_fetch_takes_what_the_user_has(bench, small_mit1003, origin):
    archives = dict(
        zip(["ALLSTIMULI.zip", "ALLFIXATIONMAPS.zip"], map(zipped, small_mit1003), strict=True)
    )
    files = small_mit1003[0] | small_mit1003[1] if origin == "unpacked" else archives
    folder = write_files(Path("data/mit1003" if origin == "in place" else "mine"), files)
    origins = {
        "one archive": [folder / "ALLSTIMULI.zip"],
        "both archives": [folder / name for name in archives],
        "in place": [],
    }.get(origin, [folder])
    assert "5 images" in bench("fetch", "mit1003", *(f"--from={path}" for path in origins)).out
    assert all((folder / name).exists() for name in files)


def test_an_incomplete_copy_says_what_is_missing_and_is_not_destroyed(bench, small_mit1003):
    files = small_mit1003[0] | small_mit1003[1]
    write_files(Path("whole"), files)
    del files["ALLFIXATIONMAPS/i2_fixMap.jpg"]
    write_files(Path("data/mit1003"), files | {"ALLSTIMULI/notes.txt": b"mine"})
    assert "i2_fixMap.jpg" in bench("run", "-m", "gaussian", "-d", "mit1003", code=2).err
    bench("fetch", "mit1003", "--from", "whole")
    bench("run", "-m", "gaussian", "-d", "mit1003")
    assert "notes.txt" in kept_files()


@pytest.mark.parametrize("name", ["mit300", "cat2000-test", "coco-freeview-test"])
def test_withheld_sets_are_refused_before_any_download(bench, name):
    assert "bench export" in bench("run", "-m", "gaussian", "-d", name, code=2).err
    assert not Path("data").exists()


@pytest.mark.parametrize("name", ["mit1003", "toronto", "cat2000", "mit300"])
def test_the_real_partial_copies_are_refused(name):
    with pytest.raises(sb.BenchError, match=r"(?s)incomplete.*file\(s\) are missing"):
        sb.load_dataset(name, shared("data/partial"))


@pytest.mark.parametrize("cut", [300, 5000])
def test_a_download_survives_a_host_that_cuts_every_connection(bench, hosted, cut):
    hosted.ranges, hosted.cut, hosted.busy = True, cut, 2
    assert "5 images" in bench("fetch", "mit1003").out
    assert hosted.sent == sum(map(len, hosted.files.values()))
    assert len(hosted.asked) > 4


@pytest.mark.parametrize("replaced", [False, True])
def test_a_later_command_goes_on_from_where_a_download_stopped(bench, hosted, replaced):
    def go_down():
        hosted.busy = 99

    hosted.ranges, hosted.cut, hosted.before_closing = True, 2000, go_down
    assert "HTTP 503" in bench("fetch", "mit1003", code=2).err
    hosted.cut, hosted.busy, hosted.before_closing = False, 0, lambda: None
    if replaced:
        next(Path("data").rglob("*.part")).write_bytes(bytes(10**5))
    bench("fetch", "mit1003")
    assert hosted.sent == sum(map(len, hosted.files.values())) + 2000 * replaced


@pytest.mark.parametrize("place", ["data/mit1003", "mine"])
def test_the_folders_that_windows_doubles(bench, small_mit1003, place):
    for files in small_mit1003:
        write_files(Path(place, next(iter(files)).partition("/")[0]), files)
    assert "5 images" in bench("fetch", "mit1003", "--from", place).out
