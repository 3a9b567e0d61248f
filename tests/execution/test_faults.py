"""Interruptions, shared and damaged caches, a full disk, failing models, and dying workers."""

import errno
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import saliency_bench as sb
from saliency_bench.execution.executor import Executor
from tests import layouts
from tests.support import BENCH, make_study, start_until, write_files, write_plugin, zipped

posix_only = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
SIGNALS = pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])

# After four images it waits for as long as the file `hold` exists.
STALLING = """
import os, time
import saliency_bench as sb

def tick():
    with open("calls.log", "a") as log:
        log.write(f"{os.getpid()}\\n")
    deadline = time.monotonic() + 60
    while os.path.exists("hold") and os.path.getsize("calls.log") > 4 * len(f"{os.getpid()}\\n"):
        open("stalled", "w").close()
        time.sleep(0.02)
        assert time.monotonic() < deadline

def model(image):
    tick()
    return image.mean(axis=2)

class Learner(sb.TrainableModel):
    def fit(self, examples, runtime):
        def feature(example):
            key = ("feature", example.stimulus.content_hash)
            return runtime.cache.remember(key, lambda: model(example.picture().pixels))

        return {"mean": np.mean(list(runtime.map(feature, examples, "Fitting")), axis=0)}
"""


IN_PROCESSES = [
    sys.executable,
    "-c",
    "from saliency_bench import cli, execution; execution.PIXELS_WORTH_PROCESSES = 0; cli.main()",
]


def some_are_cached():
    return len(list(Path("cache/entries").glob("*/[!.]*"))) >= 2


def calls():
    return Path("calls.log").read_text().split()


def interrupt(command, name, reached=Path("stalled").exists):
    Path("hold").touch()
    process = start_until(command, reached)
    process.send_signal(getattr(signal, name))
    errors = process.communicate(timeout=30)[1]
    Path("hold").unlink()
    assert process.returncode != 0
    assert "Traceback" not in errors


def files_in(path):
    return {
        p.name: p.read_bytes()
        for p in ([Path(path)] if Path(path).is_file() else Path(path).glob("*"))
    }


@posix_only
@SIGNALS
@pytest.mark.parametrize(
    ("command", "images"),
    [
        ("run -m plugin.py:model --reuse -d study --out out", 6),
        ("fit -m plugin.py:Learner -d study --out out", 6),
        ("export -m plugin.py:model --reuse -d mit300 --out out.zip", 300),
    ],
    ids=["run", "fit", "export"],
)
def test_an_interrupted_command_resumes(bench, study, monkeypatch, name, command, images):
    write_plugin(STALLING)
    write_files(Path("data/mit300"), layouts.mit300())
    words = [*command.split(), "--jobs", "1"]
    out = words[-3]
    interrupt([*BENCH, *words], name)
    assert files_in(out) == {}
    bench(*words)
    assert len(calls()) == images + 1
    monkeypatch.setenv("SALIENCY_BENCH_CACHE", "fresh")
    bench(*words, "--out", f"clean-{out}")
    assert list(files_in(out).values()) == list(files_in(f"clean-{out}").values())


@posix_only
@SIGNALS
@pytest.mark.parametrize("jobs", [1, 2])
def test_an_interrupted_score_resumes(bench, tmp_path, name, jobs):
    study = make_study(tmp_path / "s", ids=map(str, range(100)), shape=(400, 600))
    words = "score", study.maps_folder, "-d", study.folder, "--jobs", jobs, "--out", "out"
    # A worker that outlived the command would hold its pipes open, and this would time out.
    interrupt([*IN_PROCESSES, *words], name, some_are_cached)
    assert files_in("out") == {}
    bench(*words)
    assert (
        sb.Result.load("out").values
        == sb.evaluate(study.maps_folder, study.folder, cache=False).values
    )


@posix_only
@SIGNALS
def test_an_interrupted_fetch_resumes(server, name):
    server.files, server.cut, release = {"/a": zipped(layouts.mit300())}, True, threading.Event()
    server.before_closing = lambda: release.wait(30)
    Path("fetch.py").write_text(
        "from dataclasses import replace\nfrom saliency_bench import cli\n"
        "from saliency_bench.datasets import mit\n"
        f"mit.MIT300 = replace(mit.MIT300, archives=(mit.Download('{server.url}/a', 'a.zip'),))\n"
        "cli.main()"
    )
    command = [sys.executable, "fetch.py", "fetch", "mit300"]
    interrupt(command, name, lambda: server.asked)
    assert not Path("data/mit300").exists()
    server.cut = False
    release.set()
    assert (
        "300 images" in subprocess.run(command, capture_output=True, text=True, check=True).stdout
    )
    assert {path.name for path in Path("data").iterdir()} <= {"mit300", ".mit300.lock"}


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


def test_a_failing_image_is_named_and_the_rest_is_kept(bench, study):
    write_plugin("""
        import os

        def model(image):
            with open("calls.log", "a") as log:
                log.write("x\\n")
            if os.path.getsize("calls.log") == 6:
                raise ZeroDivisionError("oops")
            return image.mean(axis=2)
        """)
    command = "run", "-m", "plugin.py:model", "-d", study.folder, "--jobs", 1, "--out", "out"
    failed = bench(*command, code=2)
    assert "image 112: ZeroDivisionError: oops" in failed.err
    assert "plugin.py, line 9" in failed.err
    assert (failed.out, files_in("out")) == ("", {})
    bench(*command, "--reuse")
    assert len(calls()) == 7


@posix_only
def test_a_cluster_survives_a_killed_worker_and_equals_a_local_run(tmp_path):
    import json

    write_plugin(STALLING)
    dask = [sys.executable, "-m", "distributed.cli.{}"]
    common = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        "scheduler.json",
    ]

    def command(program, *options):
        return [*dask[:2], dask[2].format(program), *common, *options]

    def address():
        text = Path("scheduler.json").read_text() if Path("scheduler.json").exists() else ""
        return text.endswith("}") and json.loads(text)["address"]

    processes = [start_until(command("dask_scheduler", "--port", "0"), address)]
    try:
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        processes += [
            subprocess.Popen(command("dask_worker", "--nthreads", "1", "--no-nanny"), **quiet)
            for _ in "ab"
        ]
        Path("hold").touch()
        models = ["plugin.py:model", "center-bias", "human-one"]
        run = [
            *BENCH,
            "run",
            *(f"--model={m}" for m in models),
            "-d",
            "demo",
            "--cluster",
            address(),
            "--out",
            "out",
        ]
        processes.append(
            start_until(run, lambda: Path("stalled").exists() and len(set(calls())) == 2)
        )
        assert set(calls()) == {str(worker.pid) for worker in processes[1:3]}
        processes[1].kill()
        Path("hold").unlink()
        errors = processes[3].communicate(timeout=120)[1]
        assert processes[3].returncode == 0, errors
    finally:
        for process in processes:
            process.kill()
            process.communicate()
    assert sb.Result.load("out").values == sb.evaluate(models, "demo", cache=False).values


@posix_only
def test_a_dead_worker_process_is_named():
    executor = Executor(2, may_use_processes=True)
    with pytest.raises(sb.BenchError, match="worker process died"):
        list(executor.map(lambda n: n if n < 20 else os._exit(1), range(40), "", pixels=10**9))


@pytest.mark.parametrize("method", ["fit", "search_space", "weight_hashes", "predict", "render"])
def test_a_plug_in_that_exits_is_a_failure(bench, study, method):
    write_plugin(f"""
        import sys
        import saliency_bench as sb

        class Base(sb.TrainableModel):
            fit = lambda self, examples, runtime: {{"w": np.ones(1)}}
            predict = lambda self, image: image[..., 0]
            search_space = lambda self, count: [sb.Stage("none", lambda *_: {{}})]

        class Quitter(Base):
            def {method}(self, *arguments):
                sys.exit(0)
        """)
    error = bench("tune", "-m", "plugin.py:Quitter", "-d", "study", "--out", "o/p.toml", code=2).err
    assert "SystemExit" in error
    assert "plugin.py, line 13" in error
    assert not Path("o").exists()


@posix_only
def test_one_ctrl_c_ends_a_plug_in_that_hangs(study):
    write_plugin("""
        import time

        def sleeper(image):
            open("stalled", "w").close()
            time.sleep(600)
        """)
    command = [*BENCH, "run", "-m", "plugin.py:sleeper", "-d", "study", "--jobs", 2]
    process = start_until(command, Path("stalled").exists)
    process.send_signal(signal.SIGINT)
    assert "Interrupted: Predicting with sleeper" in process.communicate(timeout=30)[1]
    assert process.returncode == 130


@posix_only
def test_a_plug_in_that_crashes_is_named(study):
    write_plugin("import ctypes\ndef crasher(image):\n    ctypes.string_at(0)")
    command = [*BENCH, "run", "-m", "plugin.py:crasher", "-d", "study"]
    finished = subprocess.run(command, capture_output=True, text=True)
    assert finished.returncode != 0
    assert 'plugin.py", line 4 in crasher' in finished.stderr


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
