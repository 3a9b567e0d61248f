"""`bench reproduce`: run a paper's experiments, and write their results as a report."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Literal

from saliency_bench.api.arguments import runtime_for
from saliency_bench.api.options.commands import ReproduceOptions
from saliency_bench.core.errors import unknown_name
from saliency_bench.core.outputs import ListedOutput
from saliency_bench.papers import edn_poster, iseel_paper
from saliency_bench.papers.setting import Setting
from saliency_bench.registry.models import resolve_model
from saliency_bench.report.page import Section, write_page


def reproduce(
    paper: Literal["iseel", "edn"], out: Path, dataset: str | None, options: ReproduceOptions
) -> Path:
    limit, sigma, without = options["limit"], options["sigma"], options["without"] or ()
    photographs = options["photographs"]
    datasets = (iseel_paper if paper == "iseel" else edn_poster).DATASETS
    for name in without:
        if name not in datasets:
            raise unknown_name("dataset of this paper", name, datasets)
    ListedOutput(out, "report").check(["index.html", "report.md", "tables.tex"])
    with runtime_for([resolve_model(paper)], options) as runtime:
        # Several of the experiments read the same features.
        setting = Setting(replace(runtime, searching=True), dataset, limit, sigma, without)
        for name in (name for name in datasets if name not in without):
            # A download that fails should do so before hours of work.
            (setting.with_observers if paper == "iseel" else setting.truth)(name)
        if paper == "iseel":
            title, sections = "iSEEL, reproduced", iseel_paper.sections(setting, photographs)
        else:
            title, sections = "eDN, reproduced", edn_poster.sections(setting)
    flags = {"--dataset": dataset and Path(dataset).name, "--limit": limit, "--sigma": sigma}
    words = [str(word) for option in flags.items() if option[1] for word in option]
    words += [word for name in without for word in ("--without", name)]
    if not photographs:
        words.append("--no-photographs")
    command = shlex.join(["bench", "reproduce", paper, *words])
    method = [f"Command: {command} --out DIR"]
    if dataset:
        method.append(
            f"{Path(dataset).name} stands in for the paper's datasets, so the measured numbers "
            "test its claims but cannot equal its figures."
        )
    return write_page(out, title, [Section("Method", method), *sections])
