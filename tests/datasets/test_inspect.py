"""`bench inspect`: the page, and the clean table."""

import html
from pathlib import Path

import numpy as np
import pytest

import saliency_bench as sb
from tests.support import make_study, read_rows


def page():
    return html.unescape(Path("look/index.html").read_text("utf-8"))


def test_the_clean_table_is_the_same_study(bench, tmp_path):
    study = make_study(tmp_path / "study", ids=("=a", "1.1", "1.10"))
    rows = [
        f"{image}.png;-{who};{x + 12};{y + 8};{5 + n / 4};{100 + n};{who < 's2'}"
        for n, (image, who, x, y) in enumerate(
            [("=a", "s0", 0, 9), ("=a", "s0", -12, 500), *study.rows[:48]]
        )
    ]
    study.table.write_text("\n".join(["image;subject;x;y;onset [s];duration;group", *rows]))
    settings = study.folder / "dataset.toml"
    settings.write_text('screen = [120, 80]\nplacement = "centered"\nclock = "recording"')
    before = sb.load_dataset(study.folder)
    bench("inspect", "--dataset", study.folder, "--out", "look")
    written = read_rows("look/fixations.csv")
    assert ",".join(written[0]) == "image,subject,trial,index,onset,duration,x,y,group"
    first = [row for row in written if row["image"] == "'=a.png"][:2]
    assert [(row["index"], row["onset"]) for row in first] == [("1", "0.0"), ("3", "500.0")]
    assert not any(cell.startswith(("=", "-")) for row in written for cell in row.values())
    study.table.write_bytes(Path("look/fixations.csv").read_bytes())
    settings.unlink()
    for id, after in sb.load_dataset(study.folder).fixations.items():
        old = before.fixations[id]
        assert after.columns().keys() == old.columns().keys()
        for name, values in old.columns().items() if len(old) else ():
            assert np.array_equal(values[np.concatenate(old.trials())], getattr(after, name))


def test_the_page_opens_with_the_facts_and_then_what_deserves_a_look(bench, study):
    far = [(image, "<b>s9", 90 - n, 3) for image in study.maps for n in range(3)]
    long = [("f", "s0", 10 + n, 30) for n in range(40)]
    study.write_table([*study.rows, *long, *far])
    (study.folder / "dataset.toml").write_text('placement = "centered"\ny_axis = "down"')
    bench("inspect", "--dataset", study.folder, "--out", "look")
    texts = ["The column 'subject'", "dataset.toml</td>", 'onset = "YOUR_COLUMN"']
    texts += [
        "Observer <b>s9 lies apart",
        "observer s0 on f (46)",
        "indices in trial 1 of observer <b>s9",
    ]
    found = [page().index(text) for text in texts]
    assert found == sorted(found)
    assert "<b>s9" not in Path("look/index.html").read_text("utf-8")


def test_a_study_that_scoring_refuses_is_shown(bench, study):
    study.write_table([*((i, s, x / 96, y / 64) for i, s, x, y in study.rows), ("d", "s0", 400, 5)])
    bench("run", "-m", "gaussian", "-d", study.folder, code=2)
    bench("inspect", "--dataset", study.folder, "--out", "look")
    for text in ("Scoring is refused", "144 fixations", "Dropped 1 fixation(s) off"):
        assert text in page()


@pytest.mark.parametrize("out", [".", "fixations/look"])
def test_the_table_is_not_written_among_the_studys_own(bench, study, out):
    study.table.rename(study.table.with_suffix(".txt"))
    error = bench("inspect", "--dataset", study.folder, "--out", study.folder / out, code=2).err
    assert "Choose another folder" in error
