"""What a GPU run costs besides the GPU: the networks are replaced by ones that cost nothing.

The main process's CPU time is the serial share, which bounds the images a second at any --jobs.
"""

import json
import sys

import pytest

from benchmarks.conftest import cpu_seconds

WITH_FREE_NETWORKS = """
import json, resource, sys, time, torch
import saliency_bench as sb
from saliency_bench.core.startup import prepare_process
from saliency_bench.execution import runtime
from saliency_bench.models.builtin.dino.readout import network
from saliency_bench.models.builtin.iseel import torch_steps

def free(*shapes):
    outputs = [torch.rand(shape).to(depth) for *shape, depth in shapes]
    return lambda *_: lambda batch: [one.expand(len(batch), *one.shape) for one in outputs]

half, single = torch.float16, torch.float32
levels = ((512, 18 >> n, 25 >> n, half) for n in range(3))
torch_steps.Pyramid = free(*levels, (1000, single))
torch_steps.Units = free((700, 450, half))
network.Readout = free((66, 88, single))
runtime._DEVICES += ("cpu:0",)
prepare_process()
model, metrics = sys.argv[1], sys.argv[2:]
sb.evaluate("uniform", "osie", ["nss"], limit=1)
start = time.process_time()
sb.evaluate(model, "osie", metrics, device="cpu:0", jobs=2, allow_overlap=True)
workers = resource.getrusage(resource.RUSAGE_CHILDREN)
seconds = {"main": time.process_time() - start, "workers": workers.ru_utime + workers.ru_stime}
print(json.dumps({name: round(1000 * value / 700, 1) for name, value in seconds.items()}))
"""


@pytest.mark.benchmark(group="700 OSIE images with free networks, CPU time", timer=cpu_seconds)
@pytest.mark.parametrize("case", ["iseel nss", "dino-readout nss", "dino-readout"])
def test_all_but_the_network(benchmark, command, osie, case):
    each = json.loads(command([sys.executable, "-c", WITH_FREE_NETWORKS, *case.split()]))
    benchmark.extra_info["ms_for_each_image"] = each
    assert each["workers"] > 0
