"""The cache is never shared between different versions of the package's code."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from saliency_bench.core import cache, release
from tests.scoring.support import nss
from tests.support import BENCH, ROOT


@pytest.mark.parametrize("part", ["release", "source", "libraries"])
def test_another_installation_shares_no_entry(monkeypatch, part):
    cache.Cache(Path("c")).put("key", 1)
    assert cache.Cache(Path("c")).get("key") == 1
    change = {
        "release": (cache, "__version__", "9"),
        "source": (release, "IMPORTED_SOURCE", "edited"),
        "libraries": (release, "library_versions", lambda: {"numpy": "9"}),
    }
    monkeypatch.setattr(*change[part])
    assert cache.Cache(Path("c")).get("key") is None


def test_an_edit_of_this_package_gives_new_scores(study):
    copy = Path(shutil.copytree(ROOT / "saliency_bench", "saliency_bench"))

    def table():
        command = [*BENCH, "run", "-m", "gaussian", "-d", "study", "--json"]
        output = subprocess.check_output([*command, "--metric", "nss"])
        return json.loads(output)["summary"]["gaussian"]["nss"]

    before, source = table(), copy / "metrics" / "location.py"
    source.write_text(source.read_text().replace(") / deviation", ") / -deviation"))
    assert table() == -before != 0


def test_a_package_edited_since_its_import_uses_no_cache(study, monkeypatch):
    monkeypatch.setattr(release, "source_digest", lambda: "edited")
    nss("fes", "study")
    assert not Path("cache").exists()
