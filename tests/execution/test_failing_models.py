"""A model that raises, exits or crashes is named, and finished work is kept."""

import subprocess
from pathlib import Path

import pytest

from tests.execution.support import calls, posix_only
from tests.support import (
    BENCH,
    files_in,
    write_plugin,
)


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
def test_a_plug_in_that_crashes_is_named(study):
    write_plugin("import ctypes\ndef crasher(image):\n    ctypes.string_at(0)")
    command = [*BENCH, "run", "-m", "plugin.py:crasher", "-d", "study"]
    finished = subprocess.run(command, capture_output=True, text=True)
    assert finished.returncode != 0
    assert 'plugin.py", line 4 in crasher' in finished.stderr
