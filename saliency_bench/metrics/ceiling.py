"""What a perfect model would score on one image, estimated from how well its observers agree.

A perfect model knows the density that the fixations were drawn from. Its CC is still below 1,
because a finite number of observers is a noisy sample of that density. docs/statistics.md gives
the methods and their errors.
"""

import math
from statistics import fmean

import numpy as np

from saliency_bench.core.arrays import Array, Shape
from saliency_bench.core.fixations import Fixations
from saliency_bench.core.lazy import lazy
from saliency_bench.imaging.axis_filter import Border
from saliency_bench.imaging.blur import blur
from saliency_bench.imaging.resize import resize
from saliency_bench.metrics.distribution import emd_shape
from saliency_bench.metrics.location import Negatives
from saliency_bench.metrics.ranks import Ranks
from saliency_bench.metrics.transport import transport_cost

FEWEST_OBSERVERS = 3
_MOST_OBSERVERS = 20
"""More are pooled into so many teams, which bounds the time and the memory."""
_SPLITS, _EMD_SPLITS = 8, 2
_RANKING_WIDTHS = (0.7, 2.0, 6.0)
"""In sigmas. The wide kernels rank the places that nobody happened to look at."""
_CELL_VARIANCE = 1 / 12
"""Moving each fixation to the centre of its cell blurs by this much, in squared cells."""
METRICS = ("auc_judd", "auc", "sauc", "sim", "emd", "cc", "nss")


def method_error(metric: str, ceiling: float, fixations: float) -> float:
    """How far off the mean estimate may be, however many images with so many fixations it has.

    These bounds were set to hold in every simulation of tests/metrics/simulated_observers.py.
    """
    of_auc = 0.01 + 1.3 * (1 - ceiling) / math.sqrt(fixations)
    return {
        **dict.fromkeys(("auc_judd", "auc", "sauc"), of_auc),
        "sim": 0.03 + 0.4 / fixations,
        "emd": (0.04 + 2 / fixations) * ceiling,
        "cc": 0.003 + 1.6 / fixations,
        "nss": 0.1 + (8 + 3 * abs(ceiling)) / fixations,
    }[metric]


class _Grid:
    """Square cells of whole pixels. Blurred maps lose nothing on them, and are far smaller."""

    def __init__(self, image: Shape, cell: float) -> None:
        self.cell, self._width = max(1, round(cell)), image[1]
        self.shape = math.ceil(image[0] / self.cell), math.ceil(image[1] / self.cell)
        self.size = math.prod(self.shape)

    def cells(self, pixels: Array) -> Array:
        y, x = np.divmod(pixels, self._width)
        return np.asarray(y // self.cell * self.shape[1] + x // self.cell)

    def blurred(self, counts: Array, sigma: float, border: Border) -> Array:
        """Each row of `counts` is a flat map. `sigma` is in pixels."""
        width = math.sqrt(max((sigma / self.cell) ** 2 - _CELL_VARIANCE, _CELL_VARIANCE))
        planes = counts.reshape(-1, *self.shape).astype(np.float64)
        return blur(planes, width, border).reshape(counts.shape)


class Ceiling:
    """Each method estimates one metric. `mirror` says how the human density treats the borders."""

    def __init__(self, points: Fixations, shape: Shape, sigma: float, *, mirror: bool) -> None:
        assert points.subject is not None
        self._shape, self._sigma, self._mirror = shape, sigma, mirror
        self._pixels = points.pixels(shape)
        self._weights = np.ones(len(points)) if points.weight is None else points.weight
        self._observer = np.unique(points.subject, return_inverse=True)[1] % _MOST_OBSERVERS
        self._totals = np.bincount(self._observer, self._weights)
        self._count = len(self._totals)
        self._all_but_one = ~np.eye(self._count, dtype=np.bool_)
        self._grid = _Grid(shape, sigma / 2)

    def cc(self) -> float:
        """The root of the human density's reliability, which is Cronbach's alpha."""
        deviations = self._densities - self._densities.mean(axis=1, keepdims=True)
        products = deviations @ deviations.T
        whole = math.sqrt(max(products.sum(), 0)) / self._totals.sum()
        return min(1.0, self._shared_deviation(products) / whole) if whole else 0.0

    def sim(self) -> float:
        """The root of the SIM between two halves of the observers."""
        halves = self._halves @ self._densities, ~self._halves @ self._densities
        first, second = (half / half.sum(axis=1, keepdims=True) for half in halves)
        return math.sqrt(np.minimum(first, second).sum(axis=1).mean())

    def emd(self) -> float:
        """Two halves of the observers lie twice as far apart as all of them lie from the truth."""
        distances = []
        for half in self._halves[:_EMD_SPLITS]:
            maps = (np.stack([half, ~half]) @ self._densities).reshape(2, *self._grid.shape)
            first, second = (resize(one, emd_shape(self._shape)) for one in maps)
            distances.append(transport_cost(first / first.sum() - second / second.sum()))
        share = self._halves[0].mean()
        return fmean(distances) * math.sqrt(share * (1 - share))

    def nss(self) -> float:
        """The true density's NSS is its standard deviation over its mean.

        Its variance shows in how often two observers look at one place. A kernel blurs "one
        place", so two widths are extrapolated to 0. More fixations allow narrower kernels.
        """
        width = self._sigma * max(1.5 / math.cbrt(len(self._pixels)), 0.2)
        grid = _Grid(self._shape, width)
        counts = self._counts(grid)
        narrow, wide = (grid.blurred(counts, w, "mirror") for w in (width, width * math.sqrt(2)))
        products = (2 * narrow @ narrow.T - wide @ wide.T) * math.prod(self._shape) / grid.cell**2
        return self._shared_deviation(products - np.outer(self._totals, self._totals))

    def auc(self) -> float:
        return self._plain_auc[0]

    def auc_judd(self) -> float:
        """Its curve joins the fixations by straight lines, which adds half a step to the area."""
        area, last_false_alarms = self._plain_auc
        return min(1.0, area + last_false_alarms / (2 * len(self._pixels)))

    def sauc(self, negatives: Negatives) -> float:
        """The best map is the density over that of the negatives."""
        grid = self._grid
        others = np.bincount(grid.cells(negatives.pool), negatives.counts, grid.size)
        if negatives.own is not None:
            own = np.bincount(grid.cells(negatives.own), negatives.own_weights, grid.size)
            others = np.maximum(others - own, 0)
        usual = self._for_ranking(others)
        return self._extrapolated(self._rankings / np.maximum(usual, usual.max() * 1e-9), others)[0]

    @lazy
    def _plain_auc(self) -> tuple[float, float]:
        return self._extrapolated(self._rankings, None)

    def _extrapolated(self, maps: Array, negatives: Array | None) -> tuple[float, float]:
        """The AUC of infinitely many observers' map, from that of half of them and of all but one.

        The second value is the share of the negatives that beat the worst fixation.
        """
        many, weights = self._shares(maps, self._all_but_one, negatives)
        few, their_weights = self._shares(maps, self._halves, negatives)
        area = np.average(many, weights=weights)
        gain = area - np.average(few, weights=their_weights)
        # What is still missing shrinks with the root of the number of predicting observers.
        growth = math.sqrt((self._count - 1) / (self._count // 2))
        return float(np.clip(area + gain / (growth - 1), 0, 1)), float(1 - many.min())

    def _shares(self, maps: Array, teams: Array, negatives: Array | None) -> tuple[Array, Array]:
        """The negatives that the others' fixations beat on each team's map, and their weights."""
        cells, held_out = self._grid.cells(self._pixels), ~teams[:, self._observer]
        shares = []
        for values, tested in zip(teams @ maps, held_out, strict=True):
            ranks = Ranks(values, negatives)
            shares.append(ranks.around(values[cells[tested]]).mean(axis=0) / ranks.total)
        return np.concatenate(shares), self._weights[held_out.nonzero()[1]]

    def _shared_deviation(self, products: Array) -> float:
        """The standard deviation of what all observers' maps share, from the maps' products.

        The root of a noisy variance is too small on average, which the jackknife corrects.
        """

        def deviation(who: Array) -> float:
            own, totals = products[np.ix_(who, who)], self._totals[who]
            variance = (own.sum() - own.trace()) / (totals.sum() ** 2 - totals @ totals)
            return math.sqrt(max(variance, 0))

        whole = deviation(np.arange(self._count))
        return whole + (self._count - 1) * (whole - fmean(map(deviation, self._all_but_one)))

    @lazy
    def _halves(self) -> Array:
        """For each random split, who is in its smaller half."""
        random, count = np.random.RandomState(0), self._count
        return np.array([random.permutation(count) < count // 2 for _ in range(_SPLITS)])

    @lazy
    def _densities(self) -> Array:
        border: Border = "mirror" if self._mirror else "zero"
        return self._grid.blurred(self._counts(self._grid), self._sigma, border)

    @lazy
    def _rankings(self) -> Array:
        return self._for_ranking(self._counts(self._grid))

    def _for_ranking(self, counts: Array) -> Array:
        maps = [self._grid.blurred(counts, w * self._sigma, "zero") for w in _RANKING_WIDTHS]
        return np.asarray(np.sum(maps, axis=0))

    def _counts(self, grid: _Grid) -> Array:
        """One flat map for each observer."""
        cells = self._observer * grid.size + grid.cells(self._pixels)
        return np.bincount(cells, self._weights, self._count * grid.size).reshape(self._count, -1)
