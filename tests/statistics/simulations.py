"""Simulated studies whose true means are known.

The tests run a few of each. `python -m tests.statistics.simulations [RESULT ...]` runs 4,000 of
each, and prints the tables of docs/statistics.md. It samples real scores from the results given.
"""

import itertools
import sys
from dataclasses import dataclass

import numpy as np

import saliency_bench as sb
from saliency_bench.results.text import aligned
from saliency_bench.statistics.crossed import Scores, estimate_crossed
from saliency_bench.statistics.estimate import LONG_TAILED_METRICS, estimate_mean
from saliency_bench.statistics.significance import holm

_random = np.random.RandomState(0)
POPULATIONS = {
    "normal": _random.normal(size=20_000),
    "log-normal, skewness 1.7": _random.lognormal(0, 0.5, 20_000),
    "exponential, skewness 2": _random.exponential(size=20_000),
}


def covers(estimate, truth):
    low, high = estimate.interval()
    return low <= truth <= high


def coverage(population, images, studies, *, long_tailed=False):
    samples, truth = (
        np.random.RandomState(1).choice(population, (studies, images)),
        population.mean(),
    )
    return np.mean([covers(estimate_mean(one, long_tailed=long_tailed), truth) for one in samples])


def paired_power(images, effect, studies, *, long_tailed=False):
    """`effect` is the true difference, in standard deviations of the images' differences."""
    samples = np.random.RandomState(2).normal(effect, 1, (studies, images))
    return np.mean([not covers(estimate_mean(one, long_tailed=long_tailed), 0) for one in samples])


def family_false_alarms(rows, images, studies):
    """How often a table of all pairs of equally good rows has any corrected p below 0.05."""
    alarms = []
    for table in np.random.RandomState(3).lognormal(0, 0.5, (studies, rows, images)):
        p = [estimate_mean(a - b).p() for a, b in itertools.combinations(table, 2)]
        alarms.append(holm(np.array(p)).min() < 0.05)
    return np.mean(alarms)


@dataclass(frozen=True)
class Runs:
    """Two methods that are scored on the same images. 0 runs: a model that has no runs."""

    first: int
    second: int
    images: int
    run_deviations: tuple[float, float] = (1, 1)
    """The standard deviations between each method's runs."""
    image_deviation: float = 3
    """How much better or worse a method does on one image than on average."""
    noise: float = 3

    def studies(self, count, effect=0.0):
        random = np.random.RandomState(4)
        for _ in range(count):
            difficulty = 10 * random.lognormal(0, 0.5, self.images)
            first = self._table(random, self.first, self.run_deviations[0])
            second = self._table(random, self.second, self.run_deviations[1])
            yield first + difficulty + effect, second + difficulty

    def _difference(self, first, second):
        if not self.second:
            return estimate_crossed(Scores.of_table(first - second))
        return estimate_crossed(Scores.of_table(first), Scores.of_table(second, self.first))

    def _table(self, random, runs, deviation):
        strengths = self.image_deviation * (random.gamma(4, 0.5, self.images) - 2)
        of_runs = random.normal(0, deviation if runs else 0, (max(1, runs), 1))
        return strengths + of_runs + random.normal(0, self.noise, (max(1, runs), self.images))

    def alarms(self, count, effect=0.0):
        """The share of studies with p < 0.05."""
        return np.mean([not covers(self._difference(*s), 0) for s in self.studies(count, effect)])

    def coverage(self, count):
        """Of the first method's mean."""
        truth = 10 * np.exp(0.5**2 / 2)
        tables = (Scores.of_table(first) for first, _ in self.studies(count))
        return np.mean([covers(estimate_crossed(table), truth) for table in tables])


def _percent(share):
    return f"{100 * share:.1f}"


def _print_means(results, studies):
    populations = [(name, values, False) for name, values in POPULATIONS.items()]
    populations.append(("log-normal, skewness 6", _random.lognormal(0, 1, 20_000), False))
    for result in map(sb.Result.load, results):
        for metric in result.metrics:
            table = result.scores.pivot(index="image", columns="model", values=metric).dropna(
                axis=1
            )
            of_rows = {model: table[model] for model in table}
            of_rows |= {
                f"{a} - {b}": table[a] - table[b] for a, b in itertools.combinations(table, 2)
            }
            populations += [
                (
                    f"{result.record['dataset']['name']} {metric} {name}",
                    values.to_numpy(),
                    metric in LONG_TAILED_METRICS,
                )
                for name, values in of_rows.items()
            ]
    sizes = 2, 3, 5, 10, 20, 50, 200
    rows = [["Coverage (%), by images", *map(str, sizes)]]
    for name, values, tail in populations:
        rows.append(
            [name, *(_percent(coverage(values, n, studies, long_tailed=tail)) for n in sizes)]
        )
    for name, tail in (("Power (%)", False), ("Power for KL (%)", True)):
        powers = (paired_power(n, 3 / n**0.5, studies, long_tailed=tail) for n in sizes)
        rows.append([f"{name}, at 3 standard errors", *map(_percent, powers)])
    alarms = (family_false_alarms(4, n, studies) for n in sizes)
    print(aligned([*rows, ["Any false alarm among 6 pairs (%)", *map(_percent, alarms)]]))


def _print_runs(studies):
    rows = [["Runs", "Worst false alarms (%)", "Worst coverage (%)", "Power at 2 SD", "at 4 SD"]]
    for first, second in ((2, 0), (3, 0), (3, 1), (2, 2), (2, 5), (3, 3), (3, 5), (5, 5), (10, 10)):
        # A lone run is assumed to vary like the other method's runs.
        deviations = [(0, 0), (1, 1), *([(1, 0.2), (0.3, 1)] if second > 1 else [])]
        designs = [
            Runs(first, second, images, one, image_deviation, noise)
            for one in deviations
            for images, image_deviation, noise in ((5, 3, 3), (30, 1, 3), (200, 0.5, 0.5))
        ]
        typical = Runs(first, second, 200)
        figures = [
            max(design.alarms(studies) for design in designs),
            min(design.coverage(studies) for design in designs[:6]),
            *(typical.alarms(studies, effect) for effect in (2, 4)),
        ]
        rows.append([f"{first} against {second or 'a fixed model'}", *map(_percent, figures)])
    print(aligned(rows))


if __name__ == "__main__":
    _print_means(sys.argv[1:], 4000)
    _print_runs(4000)
