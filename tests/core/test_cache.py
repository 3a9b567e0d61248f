"""The cache on disk: its size limit, sharing it, and damaged or read-only entries."""

import errno
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

import saliency_bench as sb
from saliency_bench.core.cache import Cache
from tests.support import BENCH, files_in, write_files


def test_the_cache_stays_under_its_cap_and_drops_arrays_first(tmp_path):
    cache = Cache(tmp_path, limit_bytes=100_000)
    cache.put("score", 0.5)
    for number in range(30):
        cache.put(number, np.full(2000, number, np.float64))
    assert sum(status.st_size for status in cache.entries().values()) <= 100_000
    assert (cache.get("score"), cache.get(29)[0], cache.get(0)) == (0.5, 29, None)


def test_clearing_and_trimming_the_cache_spare_the_users_files(bench, monkeypatch):
    theirs = (
        *("thesis.tex", "entries/2019/diary.txt", "entries/ab/notes.txt", f"entries/ab/{'0' * 40}"),
        *("fits/final/model.json", "downloads/film.mp4", "demo/colour/mine.ppm", "scratch-x/a.txt"),
    )
    write_files(Path("cache"), dict.fromkeys(theirs, b"mine" * 5000))
    monkeypatch.setenv("SALIENCY_BENCH_CACHE_GB", "0.0001")
    bench("run", "-m", "fes", "-m", "center-bias", "--folds", 2, "-d", "demo", "--limit", 3)
    assert len([path for path in Path("cache").rglob("*") if path.is_file()]) > len(theirs) + 30
    bench("cache", "clear")
    left = {p.relative_to("cache").as_posix() for p in Path("cache").rglob("*") if p.is_file()}
    assert left == set(theirs)


def test_two_runs_share_a_cache():
    command = [*BENCH, "run", "-m", "fes", "-m", "center-bias", "-d", "demo", "--out"]
    processes = [subprocess.Popen([*command, name], stdout=subprocess.DEVNULL) for name in "ab"]
    assert [process.wait(120) for process in processes] == [0, 0]
    assert files_in("a") == files_in("b")
    assert (
        sb.Result.load("a").values
        == sb.evaluate(["fes", "center-bias"], "demo", cache=False).values
    )


@pytest.mark.parametrize(
    "damage", [lambda c: b"", lambda c: c[: len(c) // 2], lambda c: c.replace(b"1", b"2")]
)
def test_a_corrupt_cache_is_recomputed(damage):
    def run():
        return sb.evaluate(["fes", "center-bias"], "demo", ["nss", "ig"], limit=2, folds=2).values

    expected = run()
    for path in Path("cache").rglob("*"):
        if path.is_file():
            path.write_bytes(damage(path.read_bytes()))
    assert run() == expected


@pytest.mark.parametrize("method", ["replace", "unlink"])
def test_entries_that_windows_will_not_let_go_of_abort_nothing(study, monkeypatch, method):
    expected, original = sb.evaluate("fes", "study", cache=False).values, getattr(Path, method)

    def in_use(path, *target, **options):
        if "entries" in path.parts and (target or not path.name.startswith(".")):
            raise PermissionError(errno.EACCES, "used by another process", str(path))
        return original(path, *target, **options)

    monkeypatch.setenv("SALIENCY_BENCH_CACHE_GB", "0.00001")
    monkeypatch.setattr(Path, method, in_use)
    assert sb.evaluate("fes", "study").values == expected


def test_a_read_only_cache_is_read_and_not_written(monkeypatch):
    options = {"metrics": ["nss", "ig"], "limit": 2, "folds": 2, "convert": True}
    expected = sb.evaluate(["fes", "center-bias"], "demo", **options).values
    before, access, mkdir = set(Path("cache").rglob("*")), os.access, Path.mkdir

    def refusing(path, *arguments, **keywords):
        if Path("cache").absolute() in path.parents:
            raise OSError(errno.EROFS, os.strerror(errno.EROFS))
        mkdir(path, *arguments, **keywords)

    # Permission bits would not hold back root.
    monkeypatch.setattr(
        os,
        "access",
        lambda path, mode: (
            (mode != os.W_OK and access(path, mode)) or "saliency-bench-" in str(path)
        ),
    )
    monkeypatch.setattr(Path, "mkdir", refusing)
    more = sb.evaluate(["fes", "center-bias", "bms"], "demo", **options).values
    assert expected.items() < more.items()
    assert set(Path("cache").rglob("*")) == before
