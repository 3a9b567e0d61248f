"""A model that can be made to wait, for the tests that interrupt it."""

import os
from pathlib import Path

import pytest

posix_only = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")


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


def calls():
    return Path("calls.log").read_text().split()
