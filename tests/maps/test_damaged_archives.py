"""A damaged archive is refused, unless the damage leaves every map as it was."""

import io
import shutil
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest

import saliency_bench as sb
from saliency_bench.core.downloads import unpack
from saliency_bench.imaging.read import decode_map, naming
from saliency_bench.maps.containers import open_maps
from tests.support import blob, encoded, write_files

MAPS = dict(
    zip("abc", np.random.RandomState(0).randint(0, 256, (3, 16, 24), np.uint8), strict=True)
)


def as_npy(values):
    content = io.BytesIO()
    np.save(content, values)
    return content.getvalue()


def make_archive(kind):
    if kind == "npz":
        np.savez_compressed("maps.npz", **MAPS)
        return Path("maps.npz")
    if kind == "tar":  # It has no checksum of the content, but its PNG files have.
        files = {f"{id}.png": encoded(np.dstack([m] * 3), "PNG") for id, m in MAPS.items()}
    else:
        files = {f"{id}.npy": as_npy(values) for id, values in MAPS.items()}
    return Path(shutil.make_archive("maps", kind, write_files(Path("files"), files)))


def damaged_copies(content, count=150):
    generator = np.random.RandomState(0)
    for position in generator.randint(0, len(content.rstrip(b"\0")), count):
        flipped = bytearray(content)
        flipped[position] ^= 1 << generator.randint(8)
        yield flipped
        if position % 5 == 0:
            yield content[:position]


def read_all(path):
    files = open_maps(path, Path)
    with naming(path):
        maps = {
            Path(name).stem: decode_map(files.read(index), files.suffix(index))
            for index, name in enumerate(files.names)
        }
    if maps.keys() != MAPS.keys():
        raise sb.BenchError("a map is missing")
    return maps


@pytest.mark.parametrize("kind", ["tar", "gztar", "bztar", "xztar", "zip", "npz"])
def test_damage_never_changes_a_map(kind):
    path, refused = make_archive(kind), 0
    np.testing.assert_equal(read_all(path), MAPS)
    for content in damaged_copies(path.read_bytes()):
        path.write_bytes(content)
        try:
            np.testing.assert_equal(read_all(path), MAPS)
        except sb.BenchError:
            refused += 1
    assert refused > 50


def test_a_flipped_bit_in_the_last_pixels_of_a_colour_png_is_refused():
    pixels = np.dstack([255 * blob((16, 24), 8, 9, 4)] * 3).astype(np.uint8)
    content = encoded(pixels, "PNG")
    for position, bit in np.ndindex(20, 8):
        flipped = bytearray(content)
        flipped[-21 - position] ^= 1 << bit
        with pytest.raises(sb.BenchError), naming("map.png"):
            decode_map(bytes(flipped), ".png")


def test_unpacking_a_damaged_download_never_changes_a_file():
    with zipfile.ZipFile("data.zip", "w") as archive:
        for method in (zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA):
            archive.writestr(str(method), as_npy(MAPS["a"]), method)
    refused = 0
    for content in damaged_copies(Path("data.zip").read_bytes()):
        Path("data.zip").write_bytes(content)
        try:
            unpack(Path("data.zip"), Path("out"))
            assert {path.read_bytes() for path in Path("out").iterdir()} == {as_npy(MAPS["a"])}
        except sb.BenchError:
            refused += 1
        shutil.rmtree("out", ignore_errors=True)
    assert refused > 50


@pytest.mark.parametrize("command", ["score", "validate", "export --out entry.zip -m"])
def test_every_command_names_the_damaged_archive(bench, study, command):
    path = Path(shutil.make_archive("maps", "gztar", study.maps_folder))
    content = bytearray(path.read_bytes())
    content[-6] ^= 1  # In the checksum, which follows the last member.
    path.write_bytes(content)
    assert "maps.tar.gz is damaged" in bench(*command.split(), path, "-d", "study", code=2).err


def test_a_truncated_or_damaged_hdf5_file_is_refused():
    with h5py.File("maps.h5", "w") as file:
        for id, values in MAPS.items():
            stored = file.create_dataset(id, data=values, compression="gzip")
        position = stored.id.get_chunk_info(0).byte_offset + 100
    content = bytearray(Path("maps.h5").read_bytes())
    Path("short.h5").write_bytes(content[:-1])
    content[position] ^= 1
    Path("flipped.h5").write_bytes(content)
    for name in ("short.h5", "flipped.h5"):
        with pytest.raises(sb.BenchError, match="truncated or damaged"):
            read_all(Path(name))
