"""Importing the package and starting a command stay light and change nothing."""

import subprocess
import sys

import pytest

from tests.support import BENCH


@pytest.mark.parametrize(
    ("command", "unwanted"),
    [
        ("--help", {"torch", "pandas", "matplotlib", "numpy"}),
        ("list", {"torch", "pandas", "matplotlib", "scipy", "cv2"}),
        ("score study-maps -d study --out out", {"torch", "matplotlib"}),
    ],
)
def test_commands_import_only_what_they_need(study, monkeypatch, command, unwanted):
    monkeypatch.delenv("POT_BACKEND_DISABLE_PYTORCH")
    arguments = [sys.executable, "-X", "importtime", *BENCH[1:], *command.split()]
    log = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "typer" in imported
    assert imported & unwanted == set()


def test_importing_the_library_changes_nothing_in_the_process():
    code = """
import os, sys, warnings, numpy, PIL.Image, pydantic
def state():
    return list(sys.meta_path), list(sys.path), list(warnings.filters), dict(os.environ)
before = state()
import saliency_bench as sb
sb.evaluate, sb.fit, sb.export
assert state() == before
"""
    subprocess.run([sys.executable, "-c", code], check=True)
