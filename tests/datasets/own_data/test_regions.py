"""Regions in their several files, and the frame that they are in."""

import numpy as np
import pytest

import saliency_bench as sb
from saliency_bench.datasets.regions import region_mask
from tests.datasets.own_data.support import copy, load, printed_lines

TABLE = ["image,x,y", "a,50,40", "b,60,50"]
BOXES = "image,region,left,top,width,height\n"
SCREEN = 'screen = [240, 160]\nplacement = "fitted"\n'


def shares():
    (region,) = sb.evaluate("maps", "study", "nss", by="region").record["regions"]
    return [100 * region[f"{name}_share"] for name in ("model", "fixation", "area")]


def masks(files, stated=""):
    dataset = load(TABLE, stated, files=files)
    return {
        n: region_mask(parts, dataset.stimuli[0]) for n, parts in dataset.regions()["a"].items()
    }


@pytest.mark.parametrize(
    ("study", "expected"), [("study", [20.69, 35.76, 2.19]), ("study-ias", [25.01, 36.81, 3.00])]
)
def test_a_file_of_regions_for_each_image(study, expected):
    copy(f"polygon-and-ias-regions/{study}")
    assert shares() == pytest.approx(expected, abs=0.006)


def test_the_frame_of_boxes_is_asked_for_where_a_screen_is_stated():
    settings = copy("regions-in-screen-frame/study")
    sb.evaluate("maps", "study", "nss")
    with pytest.raises(sb.BenchError, match="regions_frame") as refusal:
        shares()
    settings.write_text(printed_lines(refusal.value) + settings.read_text())
    assert shares() == pytest.approx([25.01, 36.81, 3.00], abs=0.006)


@pytest.mark.parametrize(
    ("name", "text", "stated"),
    [
        ("regions.csv", BOXES + "a,my box,10.5,20,30,15", ""),
        ("regions.csv", BOXES + "a,my box,10.5,20,30,15", SCREEN + 'regions_frame = "image"'),
        ("regions.csv", BOXES + "a,my box,41,40,60,30", SCREEN + 'regions_frame = "screen"'),
        ("regions/a.ias", "# A comment\nRECTANGLE 1 41 40 101 70 my box", SCREEN),
        ("regions/a.ias", "FREEHAND\t1\t41,40\t101,40\t101,70\t41,70\tmy box", SCREEN),
        ("regions/a.ias", "RECTANGLE 1 41 40 101 70 my box", "image_box = [20, 0, 200, 160]"),
        ("regions/a", "1, my box, 10.5, 20\n1, my box, 40.5, 20\n1, my box, 40.5, 35\n1, my box, 10.5, 35", ""),  # noqa: E501
        ("regions/a.txt", "sep=;\n1;my box;10,5;20;\n1;my box;40,5;20;\n1;my box;40,5;35;\n1;my box;10,5;35;", ""),  # noqa: E501
        ("regions/a.csv", "Name;X;Y\nmy box;10,5;20\nmy box;40,5;20\nmy box;40,5;35\nmy box;10,5;35", ""),  # noqa: E501
    ],
)  # fmt: skip
def test_one_box_in_every_form(name, text, stated):
    expected = np.zeros((80, 100), bool)
    expected[20:35, 10:40] = True
    assert np.array_equal(masks({name: text}, stated)["my box"], expected)


def test_an_ellipse_has_its_area():
    mask = masks({"regions/a.ias": "ELLIPSE 7 10 10 90 70"})["7"]
    assert mask.sum() == pytest.approx(np.pi * 40 * 30, rel=0.01)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("regions.csv", BOXES + "a,face,100,5,30,30", "line 2: 'face' lies wholly off"),
        ("regions.csv", BOXES + "a,Face,5,5,9,9\nb,face,5,5,9,9", "'Face' and 'face'"),
        ("regions/a.csv", "1,face,5,5\n1,face,9,9", "three corners"),
        ("regions/a.csv", "face,5,5,9,9", "not a polygon's id, name, x, y"),
        ("regions/a.ias", "-1 -900 RECTANGLE 1 5 5 9 9 face", "move over time"),
        ("regions/a.xml", "<regions/>", "not read: regions/a.xml"),
    ],
)
def test_faulty_regions_are_refused(name, text, cause):
    with pytest.raises(sb.BenchError, match=cause):
        masks({name: text})


def test_a_file_that_is_not_read_is_named(capsys):
    assert masks({"regions/a.ias": "RECTANGLE 1 5 5 9 9 face", "regions/c.ias": ""})
    assert "not read: regions/c.ias" in capsys.readouterr().err
