"""The experiments of the eDN poster (Vig, Dorr and Cox 2014)."""

from dataclasses import replace

from saliency_bench.core import settings
from saliency_bench.fitting.fit import fitted_on
from saliency_bench.fitting.folds import copy_groups
from saliency_bench.fitting.training_set import TrainingSet
from saliency_bench.imaging.partition import assign_folds
from saliency_bench.models.builtin.edn.architecture import Network, stored_networks
from saliency_bench.papers.setting import Setting, human_rows
from saliency_bench.registry.datasets import dataset_source
from saliency_bench.registry.models import resolve_model
from saliency_bench.report.build import board_section
from saliency_bench.report.page import Section
from saliency_bench.report.tables.supplement import published_tables
from saliency_bench.scoring.ground_truth import DatasetTruth

DATASETS = ("mit1003", "toronto")


def sections(setting: Setting) -> list[Section]:
    names = [name for name in DATASETS if name not in setting.without]
    # NUSEF has no published sigma, so it joins only if it is here and a sigma is given.
    if setting.sigma and dataset_source("nusef").is_present(
        settings.data_dir(setting.runtime.data_dir)
    ):
        names.append("nusef")
    made = [_networks_against_blend(setting)] if "mit1003" in names else []
    for number, truth in enumerate({id(g): g for g in map(setting.truth, names)}.values(), 1):
        made += _benchmark(setting, truth, number)
    return [*made, Section("The poster's table", tables=[published_tables()["edn-mit300"]])]


def _networks_against_blend(setting: Setting) -> Section:
    truth = _with_splits(setting, setting.truth("mit1003"))
    fitting = [s for s in truth.dataset.select("train", setting.limit) if truth.has_truth(s)]
    candidates: dict[str, tuple[Network, ...]] = {
        f"L{len(network.layers)} {network.colour.upper()}": (network,)
        for network in stored_networks("searched")
    }
    candidates |= {
        "blend of these": stored_networks("searched"),
        "published blend": stored_networks("published"),
    }
    models = {
        label: fitted_on(
            resolve_model("edn", {"networks": networks, "center": False}),
            TrainingSet(truth, fitting, "train"),
            setting.runtime,
        )
        for label, networks in candidates.items()
    }
    metrics = ["auc_judd", "sauc", "nss"] if truth.fixated else ["sim", "cc", "kl"]
    section = board_section("networks", setting.board(truth, models, metrics))
    section.title = "Single networks against the blend"
    section.text.append(
        f"Each read-out is fitted on {len(fitting)} other images, without the centre feature. The "
        "poster does not give the architectures of its best single networks; these are the best "
        "of each kind from our own search within OSIE's train split."
    )
    section.tables.append(published_tables()["edn-networks"])
    return section


def _with_splits(setting: Setting, truth: DatasetTruth) -> DatasetTruth:
    """Unless the dataset has splits, train on three fifths of it, as the poster does."""
    dataset = truth.dataset
    if {"train", "test"} <= dataset.splits.keys():
        return truth
    identities = copy_groups(dataset.stimuli, setting.runtime)
    folds = assign_folds(dataset.stimuli, max(2, min(5, len(set(identities)))), identities)
    test = frozenset(id for id, fold in folds.items() if fold % 2)
    split = replace(dataset, splits={"train": frozenset(folds) - test, "test": test})
    return DatasetTruth(split, truth.protocol, truth.sigma, setting.runtime.cache)


def _benchmark(setting: Setting, truth: DatasetTruth, number: int) -> list[Section]:
    models, name = ["edn", "judd", "covsal", "fes", "gaussian"], truth.dataset.name
    board = setting.board(truth, [*human_rows(truth), *models], ["auc_judd", "sim", "emd", "nss"])
    plain = board_section(f"benchmark-{number}", board)
    board = setting.board(truth, models, ["sim", "emd"], matched=True)
    matched = board_section(f"benchmark-{number}-matched", board)
    plain.title = f"The benchmark comparison on {name}"
    matched.title = f"The same on {name} with matched histograms, as in the poster's time"
    return [plain, matched]
