"""The experiments of the iSEEL paper (R.-Tavakoli, Borji, Laaksonen and Rahtu 2017)."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from saliency_bench.core import settings
from saliency_bench.core.arrays import Array
from saliency_bench.fitting.fit import fitted_on
from saliency_bench.fitting.training_set import TrainingSet
from saliency_bench.imaging.picture import Picture, Stimulus
from saliency_bench.imaging.resize import resize
from saliency_bench.imaging.write import overlay
from saliency_bench.metrics.protocol import MIT
from saliency_bench.models.builtin.baselines import smooth_prior
from saliency_bench.models.builtin.iseel import Iseel
from saliency_bench.papers.setting import Setting, human_rows
from saliency_bench.papers.similar_scenes import most_and_least_similar
from saliency_bench.predictors.source import Source
from saliency_bench.registry.datasets import dataset_source
from saliency_bench.registry.models import resolve_model
from saliency_bench.registry.spec import ModelSpec
from saliency_bench.report import figures
from saliency_bench.report.board import Board, boards_of
from saliency_bench.report.build import board_section
from saliency_bench.report.comparisons import all_comparisons
from saliency_bench.report.page import Section
from saliency_bench.report.statistics import estimate_of
from saliency_bench.report.tables import supplement
from saliency_bench.report.tables.means import scores_table
from saliency_bench.report.tables.pairs import pairs_table
from saliency_bench.report.tables.typesetting import Cell, Column, Table
from saliency_bench.results.text import heading, number_text
from saliency_bench.scoring.ground_truth import DatasetTruth
from saliency_bench.scoring.metric_choice import requested_metrics
from saliency_bench.statistics.significance import holm

DATASETS = ("mit1003", "toronto", "cat2000")
_SIZES = (1, 3, 10, 30, 100, 300, 697)
_ALPHAS = (1, 2, 3, 4, 6, 9)
_QUERIES = 4
_INFINITE_HUMAN = (
    'The paper\'s "Infinite Human" has a SIM and a CC of 1, as human-all has, which is scored '
    "against itself. A model could reach that only against infinitely many observers. "
    "human-ceiling estimates what a perfect model would reach against those that the dataset has."
)


def sections(setting: Setting, photographs: bool) -> list[Section]:
    parts: list[tuple[str, Callable[[], list[Section]]]] = [
        ("mit1003", lambda: [_similar_pairs(setting), _retrieval_and_prior(setting, photographs)]),
        ("toronto", lambda: _ensemble_size(setting)),
        ("mit1003", lambda: [_generalisation(setting), _table_1(setting)]),
        ("cat2000", lambda: [_table_2_and_categories(setting)]),
    ]
    return [section for name, make in parts if name not in setting.without for section in make()]


def _similar_pairs(setting: Setting) -> Section:
    truth = setting.truth("mit1003")
    partners = most_and_least_similar(truth, setting.runtime)
    metrics = requested_metrics(["sauc", "cc", "nss"], MIT)
    (board,) = boards_of([setting.plan(truth).score([*map(Source.of, partners)], metrics)])
    tests, subject = all_comparisons(board), "Every pair on every metric"
    gaps = [pairs_table("similar-pairs", subject, board, tests)] if tests else []
    claim = (
        "Each image is predicted with the human density of the image whose GIST is nearest to its "
        "own, or farthest. On MIT1003 the paper reports sAUC 0.54 against 0.50 (p <= 0.05), CC "
        "0.175 against 0.115 and NSS 0.86 against 0.59."
    )
    scores = scores_table("similar-scores", board)
    return Section("Section 3: similar against dissimilar scenes", [claim], [scores, *gaps])


def _retrieval_and_prior(setting: Setting, photographs: bool) -> Section:
    from saliency_bench.models.builtin.iseel.bank import Ensemble

    truth, model, runtime = setting.truth("mit1003"), Iseel(), setting.runtime
    plan = setting.plan(truth)
    candidates = [s for s in truth.dataset.select(plan.split, plan.limit) if truth.has_truth(s)]
    # If OSIE is absent and another dataset stands in, that dataset's own bank is searched.
    osie, data_dir = dataset_source("osie"), settings.data_dir(setting.runtime.data_dir)
    if setting.substitute is None or osie.is_present(data_dir):
        bank, searched = DatasetTruth(osie.load(data_dir), MIT, None, runtime.cache), model
    else:
        bank, searched = truth, Iseel.configured(_own_ensemble(setting, truth).parameters())
    by_hash = {stimulus.content_hash: stimulus for stimulus in bank.dataset.stimuli}
    scenes, ensemble = (
        searched.training().file_hashes,
        Ensemble(searched, searched.settled(runtime)),
    )

    def shown(source: DatasetTruth, stimulus: Stimulus) -> Array:
        pixels = Picture(stimulus).pixels
        return np.asarray(overlay(pixels if photographs else pixels * 0, source.density(stimulus)))

    rows = []
    for query in candidates[:: max(1, len(candidates) // _QUERIES)][:_QUERIES]:
        match = by_hash[scenes[ensemble.retrieve(Picture(query))[0]]]
        rows.append(
            [(f"query {query.id}", shown(truth, query)), (f"match {match.id}", shown(bank, match))]
        )
    caption = (
        "Figure 3: evenly spaced queries and their nearest other scenes, with human densities. "
        f"Queries: {_name(truth)}. Bank: {_name(bank)}."
    )
    if not photographs:
        caption += " Photographs left out."
    retrieval = figures.images_figure("figure-3-retrieval", caption, rows)

    counts = model.fitted().arrays()["prior_shares"].sum(axis=0, dtype=np.float64)
    prior = resize(smooth_prior(counts, model.prior_bandwidth) * counts.size, (300, 400))
    panel = [[("probability, relative to a uniform prior", prior)]]
    drawn = figures.images_figure(
        "figure-5-prior", "Figure 5: the spatial prior, learned from all of OSIE.", panel
    )
    return Section("Figures 3 and 5: retrieval and the spatial prior", figures=[retrieval, drawn])


def _ensemble_size(setting: Setting) -> list[Section]:
    truth, default = setting.truth("toronto"), resolve_model("iseel")
    metrics = ["kl", "nss" if truth.fixated else "cc"]
    setting.board(truth, [default], metrics)  # Caches the responses that all variants share.

    def sweep(
        curves: Mapping[str, Mapping[str, object]],
    ) -> tuple[Board, dict[tuple[str, int, str], Array]]:
        models = {f"{c}, n {n}": default.changed(n=n, **curves[c]) for c in curves for n in _SIZES}
        board = setting.board(truth, models, metrics)
        by_label = {entry.label: entry.scores for entry in board.entries}
        return board, {
            (c, n, m): by_label[f"{c}, n {n}"][m] for c in curves for n in _SIZES for m in metrics
        }

    def plot(
        name: str, caption: str, board: Board, scores: Mapping[tuple[str, int, str], Array]
    ) -> Section:
        curves = list(dict.fromkeys(curve for curve, _, _ in scores))
        panels = {
            heading(board.metrics[m]): {
                c: [float(scores[c, n, m].mean()) for n in _SIZES] for c in curves
            }
            for m in metrics
        }
        rows = [
            [Cell(quantity), Cell(curve), *(Cell(number_text(mean), mean) for mean in means)]
            for quantity, panel in panels.items()
            for curve, means in panel.items()
        ]
        columns = [Column("Metric"), Column("Setting"), *(Column(f"n = {n}") for n in _SIZES)]
        table = Table(
            name, f"Means on {board.description}.", columns, rows, origin=f"measured: {board.title}"
        )
        return Section(
            caption,
            tables=[table],
            figures=[
                figures.curves_figure(name, f"{caption}, on {board.description}.", _SIZES, panels)
            ],
        )

    attenuation = sweep({f"alpha {alpha}": {"alpha": alpha} for alpha in _ALPHAS})
    board, scores = sweep({rule: {"retrieval": rule} for rule in ("nearest", "random", "farthest")})
    control = plot(
        "control-retrieval",
        "A control: the nearest units against random and farthest ones",
        board,
        scores,
    )
    control.text.append("If scene similarity helps, the nearest n units beat n random ones.")
    if len(board.images) > 1:
        control.tables.append(_control_tests(board, scores, metrics))
    return [
        plot("figure-6-ensemble", "Figure 6: ensemble size against alpha", *attenuation),
        control,
    ]


def _control_tests(
    board: Board, scores: Mapping[tuple[str, int, str], Array], metrics: Sequence[str]
) -> Table:
    cases = [(m, rule, n) for m in metrics for rule in ("random", "farthest") for n in _SIZES]
    gaps = [scores["nearest", n, m] - scores[rule, n, m] for m, rule, n in cases]
    estimates = [estimate_of(gap[None], case[0]) for gap, case in zip(gaps, cases, strict=True)]
    corrected = holm(np.array([estimate.p() for estimate in estimates]))
    rows = [
        [
            *(Cell(heading(board.metrics[m])), Cell(rule), Cell(str(n), n)),
            *(Cell(number_text(gap.mean()), float(gap.mean())), supplement.p_cell(float(p))),
        ]
        for (m, rule, n), gap, p in zip(cases, gaps, corrected, strict=True)
    ]
    columns = [Column(text) for text in ("Metric", "Against", "n", "Nearest minus the other", "p")]
    caption = (
        f"Paired tests on {board.description}: {estimates[0].method}. p has Holm's correction "
        "over this table."
    )
    return Table("control-tests", caption, columns, rows, origin=f"measured: {board.title}")


def _generalisation(setting: Setting) -> Section:
    models = ["iseel", "edn", "aim", "gbvs", "aws", "judd", "fes", "gaussian"]
    board = setting.board(setting.truth("mit1003"), models, ["sauc", "sim", "nss"])
    return replace(board_section("figure-7", board), title="Figure 7: generalisation")


def _table_1(setting: Setting) -> Section:
    truth, models = setting.truth("mit1003"), ["iseel", "bms", "edn"]
    measured = scores_table("table-1-measured", setting.board(truth, [*human_rows(truth), *models]))
    text, tables = [_INFINITE_HUMAN], [supplement.published_tables()["iseel-mit300"], measured]
    if (complete := setting.with_observers("mit1003")) is not truth:
        board = setting.board(complete, ["human-all", "human-ceiling", *models])
        tables.append(scores_table("table-1-ceiling", board))
        text.append(
            "The ceiling needs observer ids, which the official files lack. So the last table "
            "scores the same models against all fixations."
        )
    return Section("Table 1: MIT300", text, tables)


def _table_2_and_categories(setting: Setting) -> Section:
    truth = setting.truth("cat2000")
    compared = {
        f"iseel, own bank of {truth.dataset.name}": _own_ensemble(setting, truth),
        "iseel": "iseel",
        "bms": "bms",
    }
    others = {name: name for name in (*human_rows(truth), "fes", "judd", "edn")}
    board = setting.board(truth, compared | others)
    three = replace(board, entries=[entry for entry in board.entries if entry.label in compared])
    text = ["The own bank uses the paper's CAT2000 parameters (n 1710, alpha 9), leave-one-out."]
    if len(set(board.categories)) == 1:
        text.append(f"{truth.dataset.name} has no categories, so figure 8 has one row.")
    return Section(
        "Table 2 and figure 8: CAT2000",
        text,
        [
            supplement.published_tables()["iseel-cat2000"],
            scores_table("table-2-measured", board),
            supplement.category_table("figure-8-categories", three),
        ],
        figures.categories_figures("figure-8-categories", three),
    )


def _own_ensemble(setting: Setting, truth: DatasetTruth) -> ModelSpec:
    # A limited run is a quick look, so its bank is limited too.
    stimuli = truth.dataset.select(limit=setting.limit and max(setting.limit, 3))
    spec = resolve_model("iseel", {"n": 1710, "alpha": 9})
    return fitted_on(
        spec, TrainingSet(truth, stimuli, "a part" if setting.limit else None), setting.runtime
    )


def _name(truth: DatasetTruth) -> str:
    return f"{truth.dataset.name} (simulated)" if truth.dataset.simulated else truth.dataset.name
