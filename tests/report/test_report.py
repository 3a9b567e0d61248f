import re
import shutil
import subprocess
from pathlib import Path

import pytest

import saliency_bench as sb
from tests.report.support import NASTY, write_nasty_report
from tests.support import make_study, read_rows


@pytest.fixture
def nasty_report(tmp_path):
    return write_nasty_report(tmp_path).parent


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
