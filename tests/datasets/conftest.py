"""A small stand-in for MIT1003, and a loopback host that serves it."""

import hashlib
from dataclasses import replace

import pytest

from saliency_bench.core.downloads import Download
from saliency_bench.datasets.builtin import mit
from tests import layouts
from tests.support import zipped


@pytest.fixture
def small_mit1003(monkeypatch):
    monkeypatch.setattr(mit, "MIT1003_IMAGES", 5)
    return layouts.mit1003(5)


@pytest.fixture
def hosted(server, small_mit1003, monkeypatch):
    stimuli, maps = map(zipped, small_mit1003)
    server.files = {"/s": stimuli, "/m": maps}
    archives = (
        Download(f"{server.url}/s", "ALLSTIMULI.zip", f"md5:{hashlib.md5(stimuli).hexdigest()}"),
        Download(f"{server.url}/m", "ALLFIXATIONMAPS.zip"),
    )
    monkeypatch.setattr(mit, "MIT1003", replace(mit.MIT1003, archives=archives))
    return server
