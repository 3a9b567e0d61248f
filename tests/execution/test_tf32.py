"""Users' code may read either set of torch's TF32 flags. `cpu:0` is treated as a GPU is."""

import subprocess
import sys

# In a process of its own, since torch cannot be reset to its first state.
SCRIPT = """
import torch
from torch import backends
from torch.backends import cuda, cudnn
from saliency_bench.execution.device import on_device_thread

def flags():
    newer = [flag.fp32_precision for flag in (cudnn.conv, cudnn.rnn, cuda.matmul)]
    return *newer, cudnn.allow_tf32, cuda.matmul.allow_tf32, torch.get_float32_matmul_precision()

def model():
    with cudnn.flags(enabled=False):
        pass
    return flags()

for choice in (
    "pass",
    "cuda.matmul.allow_tf32 = True",
    "torch.set_float32_matmul_precision('medium')",
    "torch.set_float32_matmul_precision('high')",
    "cudnn.allow_tf32 = False",
    "cudnn.allow_tf32 = True; backends.fp32_precision = 'tf32'",
):
    exec(choice)
    before = flags()
    assert on_device_thread("cpu:0", model) == (*["ieee"] * 3, False, False, "highest"), choice
    assert flags() == before, choice

cudnn.conv.fp32_precision = "ieee"  # The user's own flags disagree now.
assert on_device_thread("cpu:0", model)[3] is False
assert (cudnn.conv.fp32_precision, cudnn.rnn.fp32_precision) == ("ieee", "tf32")
"""


def test_both_sets_of_flags_are_off_for_a_model_and_restored_after_it():
    finished = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
