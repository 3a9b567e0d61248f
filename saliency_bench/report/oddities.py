"""What stands out among a study's observers and trials. These are remarks; they change nothing."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import abridged
from saliency_bench.core.files import natural_order
from saliency_bench.core.fixations import LABELS, Fixations
from saliency_bench.datasets.base import Dataset

_TIMES_THE_MEDIAN = 4
_LEAST_OFFSET, _FEWEST_FIXATIONS = 0.08, 15
"""An observer lies apart if their median is that share of the image from the typical one's."""
_NAMED = 5


class Overview:
    """All of a dataset's fixations in one table, with those that lie off their image."""

    def __init__(self, dataset: Dataset, off_image: Mapping[str, Fixations]) -> None:
        kept = dataset.fixations or {}
        self.stimuli = [s for s in dataset.stimuli if len(kept[s.id]) or s.id in off_image]
        self.points = [
            Fixations.joined([kept[s.id], *([off_image[s.id]] if s.id in off_image else [])])
            for s in self.stimuli
        ]
        self.examples: list[tuple[int, int | None]] = []
        """For each remark, an image and a row of its fixations that show it."""
        self._table = pd.DataFrame()
        if self.stimuli:
            self._table = self._joined(dataset)

    def _joined(self, dataset: Dataset) -> pd.DataFrame:
        columns, counts = Fixations.joined(self.points).columns(), [*map(len, self.points)]
        height, width = np.repeat([stimulus.shape for stimulus in self.stimuli], counts, axis=0).T
        known = {n: v for n, v in columns.items() if n not in dataset.unusable}
        table = pd.DataFrame({n: pd.Categorical(v) if n in LABELS else v for n, v in known.items()})
        table["x"], table["y"] = table.x / width, table.y / height
        table["off"] = ~(table.x.between(0, 1, "left") & table.y.between(0, 1, "left"))
        table["image"] = np.repeat(np.arange(len(counts)), counts)
        table["row"] = np.concatenate([np.arange(count) for count in counts])
        return table

    def pooled(self) -> tuple[Array, float]:
        """Every position as shares of its image, and the typical ratio of height to width."""
        aspect = np.median([stimulus.shape[0] / stimulus.shape[1] for stimulus in self.stimuli])
        return self._table[["x", "y"]].to_numpy(), float(aspect)

    def observers(self) -> pd.DataFrame:
        table = self._table
        each = table.groupby("subject", observed=True)
        trial = [name for name in ("subject", "image", "trial") if name in table]
        trials = table.drop_duplicates(trial).groupby("subject", observed=True).size()
        summary = pd.DataFrame({"Images": each.image.nunique(), "Trials": trials})
        if "group" in table:
            pairs = table.drop_duplicates(["subject", "group"]).astype({"group": str})
            summary.insert(0, "Group", pairs.groupby("subject", observed=True).group.agg(", ".join))
        summary["Fixations"] = each.size() - each.off.sum()
        summary["For each trial"] = summary["Fixations"] / trials
        summary["Off the image"] = each.off.sum()
        summary["Median x"], summary["Median y"] = each.x.median(), each.y.median()
        if "duration" in table:
            summary["Median duration, ms"] = each.duration.median()
        return summary.loc[sorted(summary.index, key=lambda name: natural_order(str(name)))]

    def remarks(self) -> Iterator[str]:
        if "subject" in self._table:
            yield from self._observers_apart()
        if "trial" in self._table:
            yield from self._odd_trials()
        if "duration" in self._table:
            durations = self._table.duration
            if count := int((durations > 10 * durations.median()).sum()):
                yield (
                    f"{count:,} fixation(s) last over ten times the median of "
                    f"{durations.median():.0f} ms; the longest lasts {durations.max():.0f} ms."
                )

    def _observers_apart(self) -> Iterator[str]:
        each = self.observers()
        total = each["Fixations"] + each["Off the image"]
        each, total = each[total >= _FEWEST_FIXATIONS], total[total >= _FEWEST_FIXATIONS]
        if len(each) < 3:
            return
        places = each[["Median x", "Median y"]]
        offsets, off = places - places.median(), each["Off the image"] / total
        apart = (offsets**2).sum(axis=1) ** 0.5
        far = apart[apart > max(_LEAST_OFFSET, _TIMES_THE_MEDIAN * apart.median())]
        for name in far.nlargest(_NAMED).index:
            x, y = offsets.loc[name]
            self._show(self._table.subject == name)
            yield (
                f"Observer {name} lies apart from the rest: the median fixation differs by "
                f"{x:+.0%} of the image's width and {y:+.0%} of its height."
            )
        for name in off[off > max(0.1, _TIMES_THE_MEDIAN * off.median())].nlargest(_NAMED).index:
            self._show((self._table.subject == name) & self._table.off)
            yield (
                f"Observer {name} has {off[name]:.0%} of their fixations off the image; the "
                f"typical observer has {off.median():.0%}."
            )

    def _odd_trials(self) -> Iterator[str]:
        table = self._table
        names = [name for name in ("image", "subject", "trial") if name in table]
        each = table.groupby(names, observed=True)
        lengths, number = {"fixations": each.size()}, each.ngroup()
        if "onset" in table or "duration" in table:
            ends = table.get("duration", 0) + table.onset if "onset" in table else None
            lengths["ms"] = each.duration.sum() if ends is None else ends.groupby(number).max()
        named = np.zeros(each.ngroups, np.bool_)
        for unit, values in ((unit, one.to_numpy()) for unit, one in lengths.items()):
            long = np.flatnonzero((values > _TIMES_THE_MEDIAN * np.nanmedian(values)) & ~named)
            long, named[long] = long[np.argsort(-values[long])], True
            texts = []
            for rows in (number == trial for trial in long[:_NAMED]):
                first = table[rows].iloc[0]
                who = f"observer {first.subject}" if "subject" in table else f"trial {first.trial}"
                texts.append(
                    f"{who} on {self.stimuli[first.image].id} ({values[number[rows].iloc[0]]:,.0f})"
                )
            if len(long):
                self._show(number == long[0])
                yield (
                    f"{len(long):,} trial(s) are over {_TIMES_THE_MEDIAN} times longer than the "
                    f"median of {np.nanmedian(values):,.0f} {unit}. The longest: {abridged(texts)}."
                )
        if "subject" in table:
            again = each.ngroups - table.groupby(names[:2], observed=True).ngroups
            if again:
                yield f"In {again:,} trial(s), the observer had seen the image before."

    def _show(self, rows: "pd.Series[bool]") -> None:
        first = self._table[rows].iloc[0]
        self.examples.append((int(first.image), int(first.row)))
