"""Exact optimal transport on a grid, with POT's network simplex.

The solver sees only the arcs that the dual potentials of a coarser grid make promising. Arcs that
its own potentials then show to be worth using are added until there are none, which proves the
solution optimal for the full problem.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError

_DENSE_ARCS = 150_000
_ARCS_AT_ONCE = 60_000
_ARCS_PER_CELL = 40
_FEASIBLE = 1e-9
_MOST_PIVOTS = 10**9


@dataclass(frozen=True)
class _Side:
    cells: Array
    mass: Array


def transport_cost(surplus: Array) -> float:
    """The least work that moves a grid's positive cells onto its negative ones.

    >>> grid = np.zeros((5, 5)); grid[0, 0], grid[4, 3] = 1, -1
    >>> transport_cost(grid)
    5.0
    """
    moved = float(surplus[surplus > 0].sum())
    if min(moved, -surplus[surplus < 0].sum()) < 1e-12:
        return 0.0
    return moved * _solve(surplus, exact=True)[0]


def _solve(surplus: Array, *, exact: bool) -> tuple[float, _Side, Array]:
    """The cost for each unit of mass, the sinks, and their potentials."""
    from scipy.sparse import coo_array
    from scipy.spatial.distance import cdist

    sources, sinks = _side(surplus), _side(-surplus)
    shape = len(sources.mass), len(sinks.mass)
    if shape[0] * shape[1] <= _DENSE_ARCS:
        cost, _, v = _simplex(sources, sinks, cdist(sources.cells, sinks.cells))
        return cost, sinks, v

    u, v = _first_potentials(surplus, sources, sinks)
    arcs = _any_feasible_arcs(sources, sinks)
    while len(more := _merged(arcs, _cheap_arcs(sources, sinks, u, v))) > len(arcs):
        i, j = np.divmod(arcs := more, shape[1])
        dy, dx = (sources.cells[:, axis][i] - sinks.cells[:, axis][j] for axis in (0, 1))
        # Costs less the potentials have the same optimum, and the solver finds it sooner.
        reduced = np.sqrt(dy * dy + dx * dx) - u[i] - v[j]
        floor = reduced.min() - 1e-3
        _, du, dv = _simplex(sources, sinks, coo_array((reduced - floor, (i, j)), shape))
        u, v = u + du + floor, v + dv
        if not exact or (u - _best_reply(sources.cells, sinks.cells, v)).max() < _FEASIBLE:
            break
    return float(sources.mass @ u + sinks.mass @ v), sinks, v


def _side(surplus: Array) -> _Side:
    # The solver's pivot rule is about twice as fast when neighbours are not listed together.
    cells = np.argwhere(surplus > 0)
    cells = cells[np.argsort(np.arange(len(cells)) * 0.6180339887 % 1)]
    mass = surplus[cells[:, 0], cells[:, 1]]
    return _Side(cells.astype(np.float64), mass / mass.sum())


def _first_potentials(surplus: Array, sources: _Side, sinks: _Side) -> tuple[Array, Array]:
    padded = np.pad(surplus, [(0, side % 2) for side in surplus.shape])
    coarse = padded.reshape(len(padded) // 2, 2, -1, 2).sum(axis=(1, 3))
    if coarse.min() < 0 < coarse.max():
        _, coarse_sinks, coarse_v = _solve(coarse, exact=False)
        u = _best_reply(sources.cells, 2 * coarse_sinks.cells + 0.5, 2 * coarse_v)
    else:
        u = np.zeros(len(sources.mass))
    return u, _best_reply(sinks.cells, sources.cells, u)


def _best_reply(cells: Array, others: Array, potentials: Array) -> Array:
    """The highest potentials that leave no arc to the other side with a negative reduced cost."""
    return np.concatenate([block.min(axis=1) for block in _blocks(cells, others, potentials)])


def _cheap_arcs(sources: _Side, sinks: _Side, u: Array, v: Array) -> Array:
    """Flat indices of the arcs with the lowest reduced costs, for each cell of both sides."""
    to_sinks, to_sources = _cheapest(sources, sinks, v), _cheapest(sinks, sources, u)
    outgoing = np.arange(len(u))[:, None] * len(v) + to_sinks
    return np.asarray(
        np.r_[outgoing.ravel(), (to_sources * len(v) + np.arange(len(v))[:, None]).ravel()]
    )


def _cheapest(side: _Side, other: _Side, potentials: Array) -> Array:
    count = min(_ARCS_PER_CELL, len(potentials))
    blocks = _blocks(side.cells, other.cells, potentials)
    return np.concatenate([np.argpartition(b, count - 1)[:, :count].copy() for b in blocks])


def _blocks(cells: Array, others: Array, potentials: Array) -> Iterator[Array]:
    """Distances less the other side's potentials, a few rows at a time to bound the memory."""
    from scipy.spatial.distance import cdist

    step = max(1, _ARCS_AT_ONCE // len(others))
    for start in range(0, len(cells), step):
        block = cdist(cells[start : start + step], others)
        block -= potentials
        yield block


def _any_feasible_arcs(sources: _Side, sinks: _Side) -> Array:
    """The north-west corner rule."""
    given, taken = np.cumsum(sources.mass)[:-1], np.cumsum(sinks.mass)[:-1]
    next_is_source = np.argsort(np.r_[given, taken], kind="stable") < len(given)
    return np.asarray(np.r_[0, np.cumsum(np.where(next_is_source, len(sinks.mass), 1))])


def _merged(arcs: Array, more: Array) -> Array:
    both = np.sort(np.concatenate([arcs, more]))
    return np.asarray(both[np.r_[True, both[1:] != both[:-1]]])


def _simplex(sources: _Side, sinks: _Side, costs: object) -> tuple[float, Array, Array]:
    import ot

    _, log = ot.emd(
        sources.mass,
        sinks.mass,
        costs,
        _MOST_PIVOTS,
        log=True,
        center_dual=False,
        check_marginals=False,
    )
    if log["warning"]:  # POT only warns, and returns a plausible cost.
        raise BenchError(f"the transport problem of EMD was not solved: {log['warning']}")
    return float(log["cost"]), log["u"], log["v"]
