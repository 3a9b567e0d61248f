"""Unpacking archives safely."""

import io
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest

import saliency_bench as sb
from saliency_bench.core import archives
from tests.maps.support import scores
from tests.support import encoded, make_study, zipped


@pytest.mark.parametrize(
    "name", ["../escape.png", "/etc/escape.png", "a\\..\\..\\b.png", "C:/b.png"]
)
def test_an_archive_may_not_leave_its_folder(study, name):
    Path("m.zip").write_bytes(zipped({name: b"x"}))
    with pytest.raises(sb.BenchError, match="outside its folder"):
        scores("m.zip", study)


def test_an_archive_may_not_unpack_beyond_the_limit(study, monkeypatch):
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 10_000)
    with zipfile.ZipFile("m.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("12.png", bytes(20_000))
    with pytest.raises(sb.BenchError, match="more than the limit"):
        scores("m.zip", study)


@pytest.mark.parametrize("encoding", ["utf-8", "cp437"])
def test_accents_in_an_archive_that_does_not_declare_its_encoding(tmp_path, encoding):
    study, name = make_study(tmp_path / "s", ids=["café"]), "café".encode(encoding)
    content = zipped({"?" * len(name) + ".png": encoded(study.maps["café"], "PNG")})
    Path("a.zip").write_bytes(content.replace(b"?" * len(name) + b".png", name + b".png"))
    np.testing.assert_array_equal(scores("a.zip", study), scores(study.maps_folder, study))


def test_a_tar_may_not_leave_its_folder(study):
    with tarfile.open("m.tgz", "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("../12.png"), io.BytesIO())
    with pytest.raises(sb.BenchError, match="outside its folder"):
        scores("m.tgz", study)
