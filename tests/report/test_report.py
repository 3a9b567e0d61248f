import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import saliency_bench as sb
from tests.support import make_study, read_rows

NASTY = [
    "<b>a&b</b><script>document.title='run'</script>",
    "=1+2 50%_x",
    r"[$a^b$] #1 {\x} ~|* é 模型",
]


def brightness(power):
    return lambda image: image.mean(axis=2) ** power


@pytest.fixture
def nasty_report(tmp_path):
    study = make_study(tmp_path / "R&D_100%", ids=("=a<i>/1", "=a<i>/2", "_b$%&/1", "_b$%&/@2"))
    models = dict(zip(NASTY, map(brightness, (1, 2, -0.5)), strict=True)) | {"gaussian": "gaussian"}
    models[NASTY[2]] = lambda image: 255 - image.mean(axis=2)
    sb.evaluate(models, study.folder, out="result")
    return sb.write_report("result", "report", published=True).parent


def test_names_stay_text_in_csv_and_come_back_whole(nasty_report):
    for path in (Path("result/scores.csv"), *nasty_report.glob("*.csv")):
        assert not any(
            cell.startswith(("=", "@")) for row in read_rows(path) for cell in row.values()
        )
    result = sb.Result.load("result")
    assert list(result.values)[:3] == NASTY
    assert result.categories["=a<i>/1"] == "=a<i>"
    assert "<b>" not in (nasty_report / "report.md").read_text("utf-8")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(nasty_report):
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "tables.tex"],
        cwd=nasty_report,
        capture_output=True,
        stdin=subprocess.DEVNULL,
    )
    assert done.returncode == 0, done.stdout[-1500:]
    assert r"=1+2 50\%\_x" in (nasty_report / "tables.tex").read_text("utf-8")


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_the_page_in_a_browser(nasty_report, tmp_path):
    probe = """<script>addEventListener("load", () => {
      const table = document.querySelector("table");
      const names = () => [...table.tBodies[0].rows].map(row => row.cells[0].textContent);
      const kl = [...table.querySelectorAll("button")].find(b => b.textContent.startsWith("KL"));
      const seen = {title: document.title, given: names()};
      kl.click(); seen.first = names(); kl.click(); seen.second = names();
      seen.images = [...document.images].map(i => i.naturalWidth > 0 && i.src.slice(0, 5));
      document.body.textContent = JSON.stringify(seen);
    })</script>"""
    alone = tmp_path / "alone.html"
    alone.write_text((nasty_report / "index.html").read_text("utf-8") + probe, "utf-8")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --dump-dom"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [
        "chromium",
        *flags.split(),
        f"--user-data-dir={tmp_path / 'profile'}",
        alone.as_uri(),
    ]
    page = subprocess.run(
        command, capture_output=True, encoding="utf-8", timeout=90, check=True
    ).stdout
    seen = json.loads(html.unescape(re.search(r"<body>(.*)</body>", page, re.S)[1]))
    means = sb.Result.load("result").summary().rename({"gaussian": "Gaussian"})
    assert seen["title"] == "Saliency report"
    assert seen["given"] == list(means.nss.sort_values(ascending=False).index)
    assert seen["first"] == seen["second"][::-1] == list(means.kl.sort_values().index)
    assert seen["images"] == ["data:"] * (3 + 4 * 5)


def test_the_table_has_the_papers_layout(bench):
    bench("run", "-m", "uniform", "-m", "gaussian", "-d", "demo", "--limit", 12, "--out", "a")
    bench("run", "-m", "human-all", "-m", "gaussian", "-d", "demo", "--limit", 12, "--out", "b")
    bench("report", "a", "b", "--out", "report")
    latex = Path("report/demo-mit-scores.tex").read_text()
    assert r"\multicolumn{3}{c}{AUC-based} & \multicolumn{5}{c}{Similarity-based}" in latex
    assert r"EMD $\downarrow$" in latex
    assert "demo (12 of 30 images, a partial run, simulated observers)" in latex
    rows = {line.split(" & ")[0]: line for line in re.findall(r"(?m)^[A-Z].* & .*\d\.\d.*", latex)}
    assert list(rows) == ["All humans", "Gaussian", "Uniform"]
    assert "textbf" not in rows["All humans"]
    assert rows["Gaussian"].split(" & ")[-1].startswith(r"\textbf")
    assert rows["Uniform"].split(" & ")[-1].startswith(r"\underline")
    for name in ("models", "categories"):
        assert Path(f"report/demo-mit-{name}.pdf").read_bytes().startswith(b"%PDF")


def test_intervals_and_tests_are_over_images():
    result = sb.evaluate({"a": brightness(1), "b": "gaussian"}, "demo", ["nss", "cc"])
    first, again = (
        read_rows(sb.write_report(result, name).parent / "demo-mit-scores.csv") for name in "xy"
    )
    assert first == again
    nss = result.scores.pivot(index="image", columns="model", values="nss")
    row = next(row for row in first if row["model"] == "a")
    expected = stats.bootstrap(
        [nss.a], np.mean, method="percentile", random_state=0
    ).confidence_interval
    assert [float(row["nss_low"]), float(row["nss_high"])] == pytest.approx(
        expected, abs=0.2 * stats.sem(nss.a)
    )
    cc = result.scores.pivot(index="image", columns="model", values="cc")
    low, high = sorted(stats.ttest_rel(table.a, table.b).pvalue for table in (nss, cc))
    reported = sorted(float(row["p"]) for row in read_rows("x/demo-mit-pairs.csv"))
    assert reported == pytest.approx([min(1, 2 * low), min(1, max(2 * low, high))])


def test_unlike_results_never_share_a_table(tmp_path):
    first, second = (
        make_study(tmp_path / parent / "study", seed=seed).folder
        for seed, parent in enumerate("ab")
    )
    variants = [
        (first, {}),
        (second, {}),
        (first, {"protocol": "tuebingen"}),
        (first, {"sigma": 9}),
        (first, {"limit": 1}),
    ]
    results = [sb.evaluate("gaussian", folder, ["cc"], **options) for folder, options in variants]
    results.append(sb.evaluate("gaussian", first, ["cc"], parameters={"sigma": 0.1}))
    tables = [
        read_rows(path) for path in sb.write_report(results, "report").parent.glob("*-scores.csv")
    ]
    assert sorted(map(len, tables)) == [1, 1, 1, 1, 2]
    assert {row["model"] for row in max(tables, key=len)} == {
        "gaussian (sigma=0.25)",
        "gaussian (sigma=0.1)",
    }
