"""Every kind of breakdown, by the word that `--by` takes."""

from collections.abc import Sequence

from saliency_bench.core.errors import BenchError, unknown_name
from saliency_bench.scoring.breakdowns.base import Breakdown
from saliency_bench.scoring.breakdowns.curves import Curves
from saliency_bench.scoring.breakdowns.fixations import PerFixation
from saliency_bench.scoring.breakdowns.group_tests import GroupTests
from saliency_bench.scoring.breakdowns.groups import ByGroup
from saliency_bench.scoring.breakdowns.levels import index_levels, time_levels
from saliency_bench.scoring.breakdowns.observers import ByObserver
from saliency_bench.scoring.breakdowns.regions import ByRegion
from saliency_bench.scoring.ground_truth import DatasetTruth

_LEVELS: dict[str, tuple[type[Breakdown], ...]] = {
    "observer": (ByObserver,),
    "group": (ByGroup, GroupTests),
    "region": (ByRegion,),
    "index": (Curves,),
    "time": (Curves,),
}


class BreakdownChoice:
    """The breakdowns that `--by`, `--bin` and `--per-fixation` ask for."""

    def __init__(self, by: str | Sequence[str], bin: int | None, per_fixation: bool) -> None:
        levels = dict.fromkeys([by] if isinstance(by, str) else by or ())
        for level in levels:
            if level not in _LEVELS:
                raise unknown_name("level of --by", level, _LEVELS)
        if ("time" in levels) != (bin is not None):
            raise BenchError("--by time and --bin MS go together, as in --by time --bin 500.")
        if bin is not None and not (bin >= 1 and bin % 1 == 0):
            raise BenchError(f"--bin takes whole milliseconds from 1 up, not {bin}.")
        kinds = dict.fromkeys(kind for level in levels for kind in _LEVELS[level])
        self.kinds = list(kinds) + ([PerFixation] if per_fixation else [])
        self._by_index, self._bin = "index" in levels, bin

    def check_whole_trials(self) -> None:
        if not set(self.kinds) <= {*_LEVELS["observer"], *_LEVELS["group"]}:
            raise BenchError(
                "Protocol scanpath compares whole paths, so it has only --by observer and --by "
                "group. --protocol next-fixation scores single fixations."
            )

    def of(self, truth: DatasetTruth) -> list[Breakdown]:
        levels = index_levels(truth.dataset) if self._by_index else []
        levels += time_levels(truth.dataset, int(self._bin)) if self._bin else []
        return [Curves(truth, levels) if kind is Curves else kind(truth) for kind in self.kinds]
