"""Pretrained weights are checked before they are used."""

from pathlib import Path

import pytest

import saliency_bench as sb
from saliency_bench.models.parts import pretrained


def test_weights_that_are_not_the_pinned_ones_are_refused(monkeypatch):
    Path("other.safetensors").write_bytes(b"abc")
    monkeypatch.setattr(pretrained, "hub_file", lambda *_: Path("other.safetensors"))
    monkeypatch.setitem(pretrained.PINS, "some-network", pretrained.PINS[pretrained.VGG16])
    with pytest.raises(sb.BenchError, match=r"SHA-256 ba7816bf.*not 57b02691.*other\.safetensors"):
        pretrained.weight_file("some-network")
