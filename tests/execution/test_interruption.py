"""An interrupted command goes on from where it stopped."""

import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import saliency_bench as sb
from tests import layouts
from tests.execution.support import STALLING, calls, posix_only
from tests.support import (
    BENCH,
    files_in,
    make_study,
    start_until,
    write_files,
    write_plugin,
    zipped,
)

SIGNALS = pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])


IN_PROCESSES = [
    sys.executable,
    "-c",
    "from saliency_bench import cli; from saliency_bench.execution import executor; "
    "executor.PIXELS_WORTH_PROCESSES = 0; cli.main()",
]


def some_are_cached():
    return len(list(Path("cache/entries").glob("*/[!.]*"))) >= 2


def interrupt(command, name, reached=Path("stalled").exists):
    Path("hold").touch()
    process = start_until(command, reached)
    process.send_signal(getattr(signal, name))
    errors = process.communicate(timeout=30)[1]
    Path("hold").unlink()
    assert process.returncode != 0
    assert "Traceback" not in errors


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
    bench(*(f"clean-{out}" if word == out else word for word in words))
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
        "from saliency_bench.datasets.builtin import mit\n"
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
