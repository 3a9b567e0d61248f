"""Worker processes and clusters give the same scores, and a dead worker is named."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import saliency_bench as sb
from saliency_bench.execution import executor as execution
from saliency_bench.execution.executor import Executor
from tests.execution.support import STALLING, calls, posix_only
from tests.support import (
    BENCH,
    make_study,
    start_until,
    write_plugin,
)


def test_worker_processes_give_the_same_scores_and_errors(tmp_path, monkeypatch):
    study = make_study(tmp_path / "s", ids=list(map(str, range(16))))
    archive = shutil.make_archive("maps", "zip", study.maps_folder)
    models = [archive, "bms", "center-bias", "human-rest"]
    in_threads = sb.evaluate(models, study.folder, jobs=2, cache=False, convert=True)
    pools, process_map = [], execution.process_map
    monkeypatch.setattr(execution, "process_map", lambda *a: pools.append(1) or process_map(*a))
    monkeypatch.setattr(execution, "PIXELS_WORTH_PROCESSES", 0)
    assert sb.evaluate(models, study.folder, jobs=2, convert=True).values == in_threads.values
    sb.evaluate(lambda image: image[..., 0], study.folder, jobs=2)  # Users' objects stay here.
    assert len(pools) == 3  # Two conversions, and the scoring.
    (study.maps_folder / "7.png").unlink()
    np.save(study.maps_folder / "7.npy", np.full((64, 96), np.nan))
    with pytest.raises(sb.BenchError, match=r"7\.npy.*NaN"):
        sb.evaluate(study.maps_folder, study.folder, ["nss"], jobs=2)


@posix_only
def test_a_cluster_survives_a_killed_worker_and_equals_a_local_run(tmp_path):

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
