import os
import subprocess
import sys

import pytest

SCRIPT = """
import os
from saliency_bench.execution.processes import process_map
from saliency_bench.execution.relay import in_parent

assert set(process_map(lambda _: in_parent(os.getpid), range(4), 1)) == {os.getpid()}
"""


@pytest.mark.skipif(os.name != "posix", reason="Windows uses named pipes")
def test_workers_reach_their_parent_from_a_long_temporary_folder(tmp_path):
    (folder := tmp_path / ("é" * 100) / ("x" * 200)).mkdir(parents=True)
    environment = os.environ | {"TMPDIR": str(folder)}
    finished = subprocess.run([sys.executable, "-c", SCRIPT], env=environment, capture_output=True)
    assert finished.returncode == 0, finished.stderr
