"""Benchmarks count CPU time, with that of child processes, unless a test says otherwise."""

import compileall
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

import saliency_bench as sb
from saliency_bench.core import settings
from saliency_bench.datasets.builtin.mit import MIT1003
from saliency_bench.datasets.builtin.osie import OSIE

collect_ignore = ["with_pysaliency.py"]

# Read now: the tests' own fixtures later point the variable at an empty folder.
DATA_DIR = settings.data_dir()
# As pip does on installing, and has done for the baselines.
compileall.compile_dir(Path(sb.__file__).parent, quiet=1)

# A child inherits its parent's peak memory, so a small process stands between it and pytest.
LAUNCHER = """
import os, sys
_, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print("peak", usage.ru_maxrss)
sys.exit(status != 0)
"""


def cpu_seconds():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


@pytest.fixture(scope="session")
def osie():
    if not OSIE.is_present(DATA_DIR):
        pytest.skip("needs OSIE: bench fetch osie")
    return sb.load_dataset("osie", DATA_DIR)


@pytest.fixture(scope="session")
def mit1003():
    if not MIT1003.is_present(DATA_DIR):
        pytest.skip("needs MIT1003: bench fetch mit1003")
    return sb.load_dataset("mit1003", DATA_DIR)


@pytest.fixture(scope="session")
def pysaliency():
    python = os.environ.get("PYSALIENCY_PYTHON", "")
    if not Path(python).is_file():
        pytest.skip("needs PYSALIENCY_PYTHON: tox -e pysaliency,benchmarks")
    return [python, Path(__file__).with_name("with_pysaliency.py")]


def run(command, cache=None):
    """Run a command, by default with a cold cache. Returns its output and peak memory in MB."""
    with tempfile.TemporaryDirectory() as cold:
        folders = {"SALIENCY_BENCH_CACHE": str(cache or cold), "SALIENCY_BENCH_DATA": str(DATA_DIR)}
        words = [sys.executable, "-S", "-c", LAUNCHER, *map(str, command)]
        output = subprocess.check_output(words, text=True, env=os.environ | folders)
    output, _, kilobytes = output.rpartition("peak ")
    return output, int(kilobytes) // 1024


def pytest_terminal_summary(terminalreporter, config):
    for result in config._benchmarksession.benchmarks:
        if result.extra_info:
            terminalreporter.line(f"{result.name}: {result.extra_info}")


@pytest.fixture
def command(benchmark):
    """Times a whole process."""

    def measure(words, *, rounds=1, cache=None):
        output, benchmark.extra_info["peak_mb"] = benchmark.pedantic(
            run, (words, cache), rounds=rounds
        )
        return output

    return measure
