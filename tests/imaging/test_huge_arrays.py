"""A stack of maps is refused from its header, before memory is allocated for it."""

import io
import struct
import tracemalloc
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
import tifffile

import saliency_bench as sb
from saliency_bench.core.arrays import check_size
from saliency_bench.imaging.read import read_map
from saliency_bench.maps.containers import open_maps
from tests.support import zipped

SHAPE = (150, 200, 100_000)


def npy_header():
    content, header = io.BytesIO(), {"descr": "<f4", "fortran_order": False, "shape": SHAPE}
    np.lib.format.write_array_header_1_0(content, header)
    return content.getvalue()


def write(path):
    """A file that declares the shape. Its values are left out, or are a hole on the disk."""
    if path.suffix == ".npy":
        path.write_bytes(npy_header())
    elif path.suffix == ".npz":
        path.write_bytes(zipped({"map.npy": npy_header()}))
    elif path.name == "v5.mat":
        scipy.io.savemat(path, {"map": np.zeros((2, 3, 5))})
        declared = struct.pack("3i", 2, 3, 5), struct.pack("3i", *SHAPE)
        path.write_bytes(path.read_bytes().replace(*declared))
    elif path.suffix == ".tif":
        tifffile.imwrite(path, np.zeros((4, 4)), metadata=None)
        with tifffile.TiffFile(path, mode="r+") as tiff:
            for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
                tiff.pages[0].tags[tag].overwrite(30_000)
    else:
        with h5py.File(path, "w", userblock_size=512) as file:
            file.create_dataset("map", SHAPE, "f4").attrs["MATLAB_class"] = np.bytes_("single")
        with path.open("r+b") as file:
            file.write(b"MATLAB 7.3")


@pytest.mark.parametrize("name", ["a.h5", "a.npy", "a.npz", "v5.mat", "v7.mat", "a.tif"])
def test_a_huge_array_is_refused_in_little_memory(name):
    write(path := Path(name))
    tracemalloc.start()
    try:
        with pytest.raises(sb.BenchError, match="limit of 100 megapixels"):
            open_maps(path, Path).read(0) if name == "a.h5" else read_map(path)
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()


def test_a_huge_file_is_not_read(bench, study, monkeypatch):
    monkeypatch.setattr("saliency_bench.imaging.read.MAX_MEMBER_BYTES", 10)
    assert "GB for a map" in bench("score", study.maps_folder, "-d", "study", code=2).err


@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.float64])
def test_a_tiff_of_several_pages_is_refused(dtype):
    tifffile.imwrite("a.tif", np.ones((7, 15, 20), dtype))
    with pytest.raises(sb.BenchError, match="several images"):
        read_map(Path("a.tif"))


def test_a_matlab_object_beside_the_map_is_passed_over():
    scipy.io.savemat("inner.mat", {"x": np.ones((6, 1), np.uint32)})
    scipy.io.savemat("a.mat", {"map": np.ones((3, 4))})
    names = (struct.pack("2I8s", 1, len(name), name) for name in (b"title", b"MCOS", b"string"))
    opaque = struct.pack("4I", 6, 8, 17, 0) + b"".join(names) + Path("inner.mat").read_bytes()[128:]
    with Path("a.mat").open("ab") as file:
        file.write(struct.pack("2I", 14, len(opaque)) + opaque)
    assert read_map(Path("a.mat")).shape == (3, 4)


def test_colour_channels_do_not_count_as_pixels():
    check_size((1, 3, 10_000, 10_000))
    with pytest.raises(sb.BenchError, match="limit"):
        check_size((5, 5_000, 5_000))
