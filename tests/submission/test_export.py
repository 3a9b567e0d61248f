"""Exporting a model's maps for a benchmark."""

import io
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import special

from tests import layouts
from tests.support import write_files, write_plugin


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: io.BytesIO(archive.read(name)) for name in archive.namelist()}


@pytest.mark.parametrize(
    ("option", "suffix", "mode"), [((), "png", "I;16"), (("--format", "jpg"), "jpg", "L")]
)
def test_mit300_has_the_right_names_and_sizes(bench, option, suffix, mode):
    write_files(Path("data/mit300"), layouts.mit300())
    bench("export", "-m", "gaussian", "-d", "mit300", "--out", "entry/a.zip", *option)
    files = members("entry/a.zip")
    assert list(files) == [f"i{n}.{suffix}" for n in range(1, 301)]
    assert [
        (i.size, i.mode) for i in map(Image.open, (files[f"i6.{suffix}"], files[f"i7.{suffix}"]))
    ] == [((48, 27), mode), ((27, 48), mode)]
    assert [path.name for path in Path("entry").iterdir()] == ["a.zip"]
    assert "valid: 300 maps" in bench("validate", "entry/a.zip", "-d", "mit300").out


def test_a_folder_of_maps_keeps_each_map_with_its_image(bench, test_set):
    write_files(
        Path("maps"),
        {name.replace(".png", "_pred.png"): content for name, content in test_set.items()},
    )
    bench("export", "-m", "maps", "-d", "cat2000-test", "--format", "npy", "--out", "a.zip")
    assert [np.load(file).min() for file in members("a.zip").values()] == list(range(20))


def test_a_density_becomes_log_densities(bench, test_set):
    write_plugin("def model(image):\n    return image.mean(axis=2) + 1\nmodel.output = 'density'")
    assert (
        "20 log densities. Declare the entry probabilistic"
        in bench("export", "-m", "plugin.py:model", "-d", "cat2000-test", "--out", "a.zip").out
    )
    assert all(abs(special.logsumexp(np.load(file))) < 1e-3 for file in members("a.zip").values())


def test_a_failed_export_leaves_the_earlier_archive(bench, test_set):
    Path("a.zip").write_bytes(b"earlier")
    write_plugin("def model(image):\n    raise RuntimeError('out of cheese')")
    assert (
        "out of cheese"
        in bench(
            "export", "-m", "plugin.py:model", "-d", "cat2000-test", "--out", "a.zip", code=2
        ).err
    )
    assert Path("a.zip").read_bytes() == b"earlier"
