import io
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import special

import saliency_bench as sb
from saliency_bench.datasets.builtin import cat2000
from tests import layouts
from tests.support import encoded, write_files, write_plugin, zipped


@pytest.fixture
def test_set(monkeypatch):
    monkeypatch.setattr(cat2000, "IMAGES_PER_CATEGORY", 1)
    write_files(Path("data/cat2000"), layouts.cat2000(1, test=True))
    plane = np.arange(27 * 48, dtype=np.uint16).reshape(layouts.SHAPE)
    return {
        f"{category}/002.png": encoded(plane + n, "PNG")
        for n, category in enumerate(cat2000.CATEGORIES)
    }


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


def npy(plane):
    content = io.BytesIO()
    np.save(content, plane)
    return content.getvalue()


GREY = np.zeros((*layouts.SHAPE, 4), np.uint8) + 255
UNIFORM_LOG = np.full(layouts.SHAPE, -np.log(27 * 48))


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "Art/002 is missing"),
        ({"Art/002.bmp": encoded(GREY[..., 0], "BMP")}, "Art/002 is missing"),
        (
            {
                "Art/002.png": encoded(GREY[..., 0], "PNG"),
                "Art/002.jpg": encoded(GREY[..., 0], "JPEG"),
            },
            "more than once",
        ),
        ({"Art/002.png": encoded(GREY[1:, :, 0], "PNG")}, "48x26, but must be exactly 48x27"),
        ({"Art/002.png": encoded(GREY, "PNG")}, "alpha"),
        ({"Art/002.jpg": layouts.photograph(0)}, "colour"),
        ({"Art/002.png": b""}, "empty"),
        ({"Art/002.npy": npy(UNIFORM_LOG * np.nan)}, "NaN"),
        ({"Art/002.npy": npy(UNIFORM_LOG + 0.01)}, "log-sum-exp is 0.0100"),
        ({"Art/002.npy": npy(UNIFORM_LOG)}, "all or none"),
    ],
)
def test_validate_names_each_fault(test_set, files, cause):
    del test_set["Art/002.png"]
    Path("a.zip").write_bytes(zipped(test_set | files))
    with pytest.raises(sb.BenchError, match=cause):
        sb.validate("a.zip", "cat2000-test")


# What the benchmark's own reader makes of these is checked in benchmarks/test_agreement.py.
SPOILED = {
    "notes of the same stem": {"Art/002.json": b"{}"},
    "a prefixed copy": {"overlay_Art/002.png": encoded(GREY[..., 0], "PNG")},
    "a folder of overlays": {"overlays/Art/002.jpg": encoded(GREY[..., 0], "JPEG")},
    "a hidden file": {"._Art/002.png": b"junk"},
    "tif": {"Art/002.png": None, "Art/002.tif": encoded(GREY[..., 0], "TIFF")},
    "mat": {"Art/002.png": None, "Art/002.mat": layouts.mat(map=GREY[..., 0])},
    "backslashes": {"Art/002.png": None, "Art\\002.png": encoded(GREY[..., 0], "PNG")},
}
SOUND = {
    "grey as RGB": {"Art/002.png": encoded(GREY[..., :3], "PNG")},
    "junk": {"__MACOSX/Art/002.png": b"junk", "README.txt": b"", "Art/": b""},
    "a deeper folder": {"Art/002.png": None, "a/b/Art/002.tiff": encoded(GREY[..., 0], "TIFF")},
}


def changed(files, changes):
    Path("a.zip").write_bytes(zipped({n: c for n, c in (files | changes).items() if c is not None}))
    return "a.zip"


@pytest.mark.parametrize("case", SPOILED)
def test_what_the_benchmarks_reader_rejects_is_refused(test_set, case):
    with pytest.raises(sb.BenchError, match="Art/002 is"):
        sb.validate(changed(test_set, SPOILED[case]), "cat2000-test")


@pytest.mark.parametrize("case", SOUND)
def test_what_it_takes_is_valid(test_set, case):
    assert sb.validate(changed(test_set, SOUND[case]), "cat2000-test").maps == 20


def test_a_tar_is_valid_and_a_log_density_in_three_channels_is_not(test_set):
    tar = shutil.make_archive("a", "gztar", write_files(Path("maps"), test_set))
    assert sb.validate(tar, "cat2000-test").maps == 20
    logs = {name.replace("png", "npy"): npy(np.dstack([UNIFORM_LOG] * 3)) for name in test_set}
    with pytest.raises(sb.BenchError, match="three channels"):
        sb.validate(changed(logs, {}), "cat2000-test")
