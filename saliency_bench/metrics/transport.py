"""Exact optimal transport on a grid, with POT's network simplex.

An arc joins a source cell to a sink cell. Solving with all arcs is slow, so the solver starts with
those that have low reduced costs under the dual potentials of a coarser grid. Arcs with a negative
reduced cost are then added until none is left, which proves the solution optimal for all arcs.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError

_DENSE_ARCS = 25_000
_ARCS_AT_ONCE = 60_000
_ARCS_PER_CELL = 22
_CLOSE = 0.002
"""Arcs below this reduced cost in single precision are checked again in double precision."""
_KEPT, _PRUNING_ROUNDS = 0.04, 4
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
    arcs = _merged(_any_feasible_arcs(sources, sinks), _promising_arcs(sources, sinks, u, v))
    for rounds in itertools.count(1):
        i, j, reduced = _reduced_costs(arcs, sources, sinks, u, v)
        # Reduced costs have the same optimum as the distances, and the solver finds it sooner.
        floor = reduced.min() - 1e-3
        _, du, dv = _simplex(sources, sinks, coo_array((reduced - floor, (i, j)), shape))
        u, v = u + du + floor + dv.mean(), v + dv - dv.mean()
        if not exact:
            break
        close = _arcs_below(_CLOSE, sources, sinks, u, v)
        gains = close[_reduced_costs(close, sources, sinks, u, v)[2] < -_FEASIBLE]
        if (arcs.take(arcs.searchsorted(gains), mode="clip") == gains).all():
            break
        # Costly arcs are dropped only in the first rounds, so the loop is sure to end.
        if rounds < _PRUNING_ROUNDS:
            arcs = arcs[reduced - floor - du[i] - dv[j] < _KEPT]
        arcs = _merged(arcs, close)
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
        u = _highest_potentials(sources.cells, 2 * coarse_sinks.cells + 0.5, 2 * coarse_v)
    else:
        u = np.zeros(len(sources.mass))
    return u, _highest_potentials(sinks.cells, sources.cells, u)


def _highest_potentials(cells: Array, others: Array, potentials: Array) -> Array:
    """The highest potentials that leave no arc to the other side with a negative reduced cost."""
    blocks = _blocks(cells, others, potentials)
    return np.concatenate([block.min(axis=1) for _, block in blocks], dtype=np.float64)


def _promising_arcs(sources: _Side, sinks: _Side, u: Array, v: Array) -> Array:
    """Flat indices of the arcs with the lowest reduced costs, for each cell of both sides."""
    i, j = _cheapest(sources, sinks, v)
    back_j, back_i = _cheapest(sinks, sources, u)
    return np.concatenate([i * len(v) + j, back_i * len(v) + back_j])


def _cheapest(side: _Side, other: _Side, potentials: Array) -> tuple[Array, Array]:
    # The cells of the smaller side have more partners each.
    count = _ARCS_PER_CELL * max(1, len(potentials) / len(side.mass))
    last = min(int(count), len(potentials)) - 1
    found = [
        rows.start * len(potentials)
        + np.flatnonzero(block <= np.partition(block, last)[:, last, None])
        for rows, block in _blocks(side.cells, other.cells, potentials)
    ]
    return np.divmod(np.concatenate(found), len(potentials))


def _arcs_below(limit: float, sources: _Side, sinks: _Side, u: Array, v: Array) -> Array:
    """Flat indices of the arcs whose reduced cost, in single precision, is below a limit."""
    limits = (u + limit).astype(np.float32)[:, None]
    return np.concatenate(
        [
            rows.start * len(v) + np.flatnonzero(block < limits[rows])
            for rows, block in _blocks(sources.cells, sinks.cells, v)
        ]
    )


def _reduced_costs(
    arcs: Array, sources: _Side, sinks: _Side, u: Array, v: Array
) -> tuple[Array, Array, Array]:
    i, j = np.divmod(arcs, len(v))
    dy, dx = (sources.cells[:, axis][i] - sinks.cells[:, axis][j] for axis in (0, 1))
    return i, j, np.sqrt(dy * dy + dx * dx) - u[i] - v[j]


def _blocks(cells: Array, others: Array, potentials: Array) -> Iterator[tuple[slice, Array]]:
    """Distances minus the other side's potentials, a few rows at a time to bound the memory."""
    # Squared distances as one product. Single precision holds them exactly below 2 ** 22.
    depth = np.float32 if max(cells.max(), others.max()) < 1000 else np.float64
    left = np.column_stack([cells, np.square(cells).sum(axis=1), np.ones(len(cells))]).astype(depth)
    right = np.column_stack([-2 * others, np.ones(len(others)), np.square(others).sum(axis=1)]).T
    right, potentials = right.astype(depth, order="C"), potentials.astype(depth)
    step = max(1, _ARCS_AT_ONCE // len(others))
    for start in range(0, len(cells), step):
        rows = slice(start, start + step)
        block = left[rows] @ right
        np.sqrt(block, out=block)
        block -= potentials
        yield rows, block


def _any_feasible_arcs(sources: _Side, sinks: _Side) -> Array:
    """The arcs of one feasible solution, by the north-west corner rule."""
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
