"""Every kind of breakdown, by the word that `--by` takes."""

from collections.abc import Sequence

from saliency_bench.core.errors import unknown_name
from saliency_bench.scoring.breakdowns.base import Breakdown
from saliency_bench.scoring.breakdowns.fixations import PerFixation
from saliency_bench.scoring.breakdowns.groups import ByGroup
from saliency_bench.scoring.breakdowns.observers import ByObserver
from saliency_bench.scoring.breakdowns.regions import ByRegion

_LEVELS: dict[str, type[Breakdown]] = {"observer": ByObserver, "group": ByGroup, "region": ByRegion}


def breakdown_kinds(by: str | Sequence[str], per_fixation: bool) -> list[type[Breakdown]]:
    levels = dict.fromkeys([by] if isinstance(by, str) else by or ())
    for level in levels:
        if level not in _LEVELS:
            raise unknown_name("level of --by", level, _LEVELS)
    return [_LEVELS[level] for level in levels] + ([PerFixation] if per_fixation else [])
