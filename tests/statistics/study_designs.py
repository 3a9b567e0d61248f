"""Eye-tracking studies in which the groups, or early and late fixations, do not differ.

The tests run a few of each. `python -m tests.statistics.study_designs [per-fixation.csv]` runs
thousands, and prints the tables of docs/statistics.md. Given the file of one model, it also
deals that file's real NSS scores into groups at random.
"""

import sys
from dataclasses import dataclass
from functools import partial

import numpy as np

from saliency_bench.core.fixations import Fixations
from saliency_bench.imaging.blur import blur_points
from saliency_bench.metrics import distribution
from saliency_bench.metrics.prepared import PreparedMap
from saliency_bench.results.text import aligned
from saliency_bench.scoring.information import explained_interval
from saliency_bench.statistics.crossed import Scores
from saliency_bench.statistics.groups import compare_groups, equal_counts
from saliency_bench.statistics.trends import Course
from tests.statistics.simulations import covers
from tests.support import blob


def halves(observers, images):
    who, where = np.indices((observers, images))
    return who < observers / 2, where < images / 2, who / observers, where / images


DESIGNS = {
    "Groups of observers": lambda o, i, who, where: (o, ~o),
    "Groups of a third and two thirds": lambda o, i, who, where: (who < 0.3, who >= 0.3),
    "Groups of images": lambda o, i, who, where: (i, ~i),
    "Conditions within trials": lambda o, i, who, where: (o | ~o, o | ~o),
    "Counterbalanced": lambda o, i, who, where: (o == i, o != i),
    "Observers and images both differ": lambda o, i, who, where: (o & i, ~o & ~i),
    "Some observers in both groups": lambda o, i, who, where: (who < 0.65, who >= 0.35),
    "Some images in both groups": lambda o, i, who, where: (o & (where < 0.7), ~o & (where >= 0.3)),
}
"""Which observers saw which images in each group."""


@dataclass(frozen=True)
class Population:
    """Standard deviations. The defaults are about those of NSS on OSIE."""

    observer: float = 0.12
    image: float = 0.6
    noise: float = 0.4
    observer_by_group: float = 0.08
    """How much an observer's difference between the groups varies; likewise for an image."""
    image_by_group: float = 0.1
    second_group: float = 1.0
    """How many times more the second group varies."""

    def tables(self, observers, images, random):
        def skewed(*shape):
            return random.gamma(4, 0.5, shape) - 2

        shared = self.observer * random.randn(observers, 1) + self.image * skewed(images)
        return [
            shared
            + scale * self.observer_by_group * random.randn(observers, 1)
            + scale * self.image_by_group * skewed(images)
            + scale * self.noise * skewed(observers, images)
            for scale in (1, self.second_group)
        ]


POPULATIONS = [
    Population(),
    Population(0, 0, 0.4, 0, 0),
    Population(0.5, 0.1, 0.1, 0.4, 0.02),
    Population(0.05, 0.6, 0.1, 0.02, 0.4),
    Population(0.3, 0.3, 0.1, 0.3, 0.3, second_group=2),
]
SIZES = (6, 10), (14, 30), (30, 6), (10, 200)
"""Observers and images, of both groups together."""


class RealScores:
    """One model's NSS at each fixation. Observers, images and fixations are dealt at random."""

    def __init__(self, path):
        import pandas as pd

        table = pd.read_csv(path)
        who, where = (pd.factorize(table[name])[0] for name in ("subject", "image"))
        order = table.groupby(["subject", "image"]).cumcount().to_numpy()
        self.values = np.full((2, who.max() + 1, where.max() + 1, order.max() + 1), np.nan)
        self.values[:, who, where, order] = table["nss"], table["duration"] / 1000

    def shuffled(self, observers, images, random):
        """Each trial's fixations in a random order, followed by NaN; and their new onsets."""
        who, where = (random.permutation(count) for count in self.values.shape[1:3])
        some = self.values[:, who[:observers]][:, :, where[:images]]
        order = np.argsort(random.rand(*some.shape[1:]) + np.isnan(some[0]), axis=2)
        scores, durations = np.take_along_axis(some, order[None], axis=3)
        return scores, durations.cumsum(axis=2) - durations

    def tables(self, observers, images, random):
        some = np.ma.masked_invalid(self.shuffled(observers, images, random)[0])
        return [some[..., start::2].mean(axis=2).filled(np.nan) for start in (0, 1)]


def _scores(table, seen):
    who, where = np.nonzero(seen & np.isfinite(table))
    return Scores(table[who, where], who, where)


def group_alarms(design, population, size, studies, *, missing=0.0, effect=0.0):
    """The share of the studies with p < 0.05. `missing` is the share of trials that are lost."""
    random, seen, alarms = np.random.RandomState(5), DESIGNS[design](*halves(*size)), []
    for _ in range(studies):
        first, second = population.tables(*size, random)
        # Some observers lose far more trials than others.
        kept = random.rand(2, *size) >= 2 * missing * random.rand(size[0], 1)
        groups = _scores(first + effect, seen[0] & kept[0]), _scores(second, seen[1] & kept[1])
        estimate = compare_groups(*groups)
        alarms.append(bool(estimate.spreads) and not covers(estimate, 0))
    return np.mean(alarms)


def count_alarms(studies, *, thinned, spread=1.0):
    """CC of two groups of six on 12 images. One makes 12 fixations in a trial, and the other 6.

    They look at the same places, unless the second group's `spread` is above 1.
    """
    random, shape, alarms = np.random.RandomState(8), (24, 32), []
    who, where = np.indices((6, 12)).reshape(2, -1)
    for _ in range(studies):
        centres, groups = random.uniform(8, 16, (12, 2)), []
        maps = [PreparedMap(blob(shape, y, x, 4)) for x, y in centres]
        counts = [1 + random.poisson(mean - 1, len(who)) for mean in (12, 6)]
        kept = equal_counts(counts, random) if thinned else counts
        for number, (own, width) in enumerate(zip(kept, (4, 4 * spread), strict=True)):
            values = []
            for image, count in zip(where, own, strict=True):
                x, y = random.normal(centres[image], width, (count, 2)).clip(0, 23).T
                density = blur_points(Fixations(x, y), shape, 1.5, mirror=False)
                values.append(distribution.cc(maps[image], PreparedMap(density)))
            groups.append(Scores(np.array(values), who + 6 * number, where))
        alarms.append(not covers(compare_groups(*groups), 0))
    return np.mean(alarms)


def timed_trials(observers, images, random, *, own_slopes=1):
    """Scores and onsets in seconds, with NaN after each trial's end at 3 s.

    Long fixations score higher, and so do observers who make long ones. Observers and images have
    slopes of their own, of this many times the usual size.
    """
    shape, ability = (observers, images, 20), random.randn(observers, 1, 1)
    length = random.randn(*shape)
    durations = np.exp(-1.1 + 0.2 * ability + 0.5 * length)
    onsets = durations.cumsum(axis=2) - durations
    slopes = 0.02 * random.randn(observers, 1, 1) + 0.05 * (random.gamma(4, 0.5, (images, 1)) - 2)
    scores = 0.3 * (ability + length) + own_slopes * slopes * np.arange(20)
    return np.where(onsets < 3, scores + random.gamma(4, 0.5, shape), np.nan), onsets


def course_of(scores, starts):
    who, where, _ = np.nonzero(known := np.isfinite(scores))
    trials, starts = who * scores.shape[1] + where, np.broadcast_to(starts, scores.shape)
    return Course(scores[known], starts[known], np.ones(len(who)), trials, who, where)


def trend_alarms(trials, size, studies, *, slope=0.0):
    """For the slope by index, the slope by time, and the change from index 1 to index 5."""
    random, alarms = np.random.RandomState(6), []
    for _ in range(studies):
        scores, onsets = trials(*size, random)
        indices = np.arange(1, scores.shape[2] + 1)
        by_index, by_time = (course_of(scores + slope * indices, x) for x in (indices, onsets))
        estimates = by_index.slope(), by_time.slope(), by_index.change(1, 5)
        alarms.append([bool(one.spreads) and not covers(one, 0) for one in estimates])
    return np.mean(alarms, axis=0)


def ratio_coverage(images, denominator, studies):
    """The share of studies that get an interval, and the share whose interval misses the truth."""
    random, intervals = np.random.RandomState(7), []
    for _ in range(studies):
        gold = denominator + 0.6 * (random.gamma(4, 0.5, images) - 2)
        gains = 0.3 * gold + 0.3 * denominator + 0.3 * random.randn(images)
        intervals.append(explained_interval(gains, gold))
    given = [interval for interval in intervals if interval]
    return len(given) / studies, sum(not low <= 0.6 <= high for low, high in given) / studies


def _percent(share):
    return f"{100 * share:.1f}"


def _print_groups(real, studies):
    rows = [["Design", "Worst simulated", "Worst real", "Power at 0.2", "at 0.4"]]
    for design in DESIGNS:
        worst = [
            max(
                group_alarms(design, population, size, studies, missing=missing)
                for population in populations
                for size in sizes
                for missing in (0, 0.3)
            )
            if populations
            else np.nan
            for populations, sizes in ((POPULATIONS, SIZES), (real, [(6, 10), (15, 100)]))
        ]
        power = [
            group_alarms(design, Population(), (20, 100), studies, effect=e) for e in (0.2, 0.4)
        ]
        rows.append([design, *map(_percent, (*worst, *power))])
    print(aligned(rows))


def _print_counts(studies):
    cases = {"All fixations": (False, 1), "Thinned": (True, 1), "Power at 1.5": (True, 1.5)}
    for name, (thinned, spread) in cases.items():
        print(name, _percent(count_alarms(studies, thinned=thinned, spread=spread)))


def _print_trends(real, studies):
    """Each cell has the slope by index, the slope by time, and the change at index 5."""
    rows = [["Observers, images", "Simulated", "With equal slopes", "Real", "Power at 0.05"]]
    for size in (5, 5), (8, 15), (15, 100), (15, 700):
        figures = (
            trend_alarms(timed_trials, size, studies),
            trend_alarms(partial(timed_trials, own_slopes=0), size, studies),
            trend_alarms(real[0].shuffled, size, studies) if real else [],
            trend_alarms(timed_trials, size, studies // 4, slope=0.05),
        )
        rows.append([str(size), *(" ".join(map(_percent, each)) for each in figures)])
    print(aligned(rows))


def _print_ratios(studies):
    rows = [["Images", "Denominator", "Given an interval", "Wrong"]]
    for images in 5, 20, 200:
        for bits in 1.5, 0.3, 0.05:
            rows.append(
                [str(images), str(bits), *map(_percent, ratio_coverage(images, bits, studies))]
            )
    print(aligned(rows))


if __name__ == "__main__":
    real_scores = [RealScores(path) for path in sys.argv[1:2]]
    _print_groups(real_scores, 2000)
    _print_counts(1000)
    _print_trends(real_scores, 1000)
    _print_ratios(2000)
