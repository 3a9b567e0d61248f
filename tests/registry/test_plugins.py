"""Installed packages add models, metrics and datasets."""

import json
import os
import subprocess
import sys

from tests.support import BENCH, ROOT, write_files


def test_an_installed_package_adds_all_three_kinds_and_a_broken_one_stops_nothing(tmp_path):
    site = tmp_path / "site"
    install = "install", "--no-deps", "--no-index", "--no-build-isolation", "--target", site
    subprocess.run(
        [sys.executable, "-m", "pip", *install, ROOT / "models" / "plugin-example"], check=True
    )
    broken = {
        "broken.py": b"import a_missing_library",
        "broken-1.0.dist-info/METADATA": b"Name: broken\nVersion: 1.0\n",
        "broken-1.0.dist-info/entry_points.txt": (
            b"[saliency_bench.models]\nbad = broken:M\ngaussian = broken:M\n"
        ),
    }
    environment = os.environ | {"PYTHONPATH": str(write_files(site, broken))}

    def run(line):
        return subprocess.run(
            [*BENCH, *line.split()], capture_output=True, text=True, env=environment
        )

    listing = run("list")
    assert listing.returncode == 0
    for text in (
        "local-contrast",
        "demo-colour",
        "top-decile",
        "No module named 'a_missing_library'",
    ):
        assert text in listing.stdout
    record = json.loads(
        run("run -m local-contrast -m gaussian -d demo-colour --metric top-decile --json").stdout
    )
    assert record["dataset"]["images"] == 6
    assert (
        record["summary"]["local-contrast"]["top-decile"]
        > record["summary"]["gaussian"]["top-decile"]
    )
    assert "a_missing_library" in run("run -m bad -d demo").stderr
