"""A command replaces only its own earlier output, and then all of it."""

import errno
import os
import shutil
import threading
from pathlib import Path

import pytest

import saliency_bench as sb
from tests.support import (
    DATA,
    files_in,
    names,
    write_files,
    write_plugin,
    zipped,
)

RUN = "run -m gaussian -d study --out out"
PREDICT = "predict -m gaussian study/images --overlay --out out"


def tree(folder="."):
    return {
        p: p.is_file() and p.read_bytes() for p in Path(folder).rglob("*") if "cache" not in p.parts
    }


@pytest.mark.parametrize(
    ("command", "name"),
    [
        *((RUN, f"out/{name}") for name in ("run.json", "scores.csv", "gallery.zip")),
        *((PREDICT, f"out/{name}") for name in ("d.png", "overlays/d.jpg")),
        (f"{PREDICT} --format npy", "out/d.npy"),
        *(("report result --out out", f"out/{name}") for name in ("index.html", "tables.tex")),
        ("fit -m center-bias -d study --out out", "out/model.json"),
        ("tune -m gaussian -d study --trials 1", "gaussian-tuned.toml"),
    ],
)
@pytest.mark.parametrize("edited", [False, True], ids=["theirs", "ours but edited"])
def test_a_users_file_of_our_name_stays(bench, study, command, name, edited):
    sb.evaluate("gaussian", "study", ["nss"], out="result")
    content = zipped({"0.jpg": b"holiday"})
    if edited:
        bench(*command.split())
        bench(*command.split())
        if not name.endswith((".zip", ".json")):
            content = Path(name).read_bytes() + b"\n"
    write_files(Path(), {name: content})
    before = tree()
    assert Path(name).name in bench(*command.split(), code=2).err
    assert tree() == before


@pytest.mark.parametrize(
    "command",
    [
        "predict -m gaussian study/images --out study/images",
        "predict -m gaussian made/d.png --out made",
        "export -m maps.zip -d study --out maps.zip",
        "tune -m p.toml -d study --out p.toml",
        "tune -m gaussian -d study --out study/dataset.toml",
    ],
)
def test_an_input_is_never_replaced(bench, study, command):
    bench("predict", "-m", "gaussian", "study/images", "--out", "made")
    shutil.make_archive("maps", "zip", study.maps_folder)
    Path("p.toml").write_text("model = 'gaussian'")
    before = tree()
    assert "own input" in bench(*command.split(), code=2).err
    assert tree() == before


def test_a_file_that_the_user_names_may_be_replaced(study):
    write_files(Path(), {"a.zip": b"old", "p.toml": b"old", "a.zip.unfinished/notes.txt": b"mine"})
    assert sb.export("gaussian", "study", "a.zip").maps == sb.validate("a.zip", "study").maps
    assert "gaussian" in sb.tune("gaussian", "study", out="p.toml", trials=1).path.read_text()
    assert Path("a.zip.unfinished/notes.txt").exists()


def test_an_earlier_result_or_report_is_replaced_wholly(bench, study):
    shutil.copytree(DATA / "formats" / "result-1", "out")
    write_files(Path(), {"out/notes.txt": b"mine", "report/notes.txt": b"mine"})
    bench("report", "out", "--out", "report")
    bench(*RUN.split(), "--no-gallery")
    bench("report", "out", "--out", "report")
    assert names("out") == ["notes.txt", "run.json", "scores.csv"]
    assert {name.partition("-")[0] for name in names("report")} == {
        *("index.html", "notes.txt", "report.md", "tables.tex", "study")
    }


@pytest.mark.parametrize(
    "command",
    [
        "run -m plugin.py:Broken --folds 2 -d study --out results/new",
        "run -m plugin.py:broken -d study --out results/new",
        "fit -m plugin.py:Broken -d study --out results/new",
        "predict -m plugin.py:broken study/images --jobs 1 --out results/new",
        "export -m plugin.py:broken -d study --out results/new.zip",
        "reproduce edn -d nowhere --out results/new",
    ],
)
def test_a_failed_command_leaves_nothing(bench, study, command):
    write_plugin("""
        import saliency_bench as sb

        class Broken(sb.TrainableModel):
            pass

        def broken(image, calls=[]):
            calls.append(1)
            return image[..., 0] * (1.0 if len(calls) < 5 else np.nan)
        """)
    before = tree()
    bench(*command.split(), code=2)
    assert tree() == before


def test_two_writers_never_leave_a_mixed_result(study):
    results = [sb.evaluate({"m": name}, "study", gallery=True) for name in ("gaussian", "fes")]
    for _ in range(20):
        writers = [threading.Thread(target=result.save, args=("out",)) for result in results]
        for step in (threading.Thread.start, threading.Thread.join):
            for writer in writers:
                step(writer)
        stored = sb.Result.load("out")
        assert (stored.values, stored.thumbnails) in [(r.values, r.thumbnails) for r in results]
    for name, result in zip("ab", results, strict=True):
        result.save(name)
    shutil.copy("a/scores.csv", "b")
    with pytest.raises(sb.BenchError, match="another run"):
        sb.Result.load("b")


@pytest.mark.parametrize("full", ["cache", "out"])
def test_a_full_disk_is_named_and_damages_no_result(bench, study, monkeypatch, full):
    bench("run", "-m", "uniform", "-d", study.folder, "--out", "out")
    earlier, write = files_in("out"), Path.write_bytes

    def until_full(path, content):
        if full in path.relative_to(path.anchor).parts[-4:] and path.suffix != ".json":
            write(path, content[:10])
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write(path, content)

    monkeypatch.setattr(Path, "write_bytes", until_full)
    error = bench("run", "-m", "gaussian", "-d", study.folder, "--out", "out", code=2).err
    assert "No space left on device. Free some disk space" in error
    assert files_in("out") == earlier
    assert not list(Path("cache").rglob(".*"))
