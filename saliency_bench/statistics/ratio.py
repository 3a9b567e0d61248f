"""The interval of a ratio of two means of the same images, by Fieller's (1954) method."""

from collections.abc import Callable

import scipy  # It loads each subpackage on first use, which keeps start-up short.

from saliency_bench.statistics.estimate import Estimate

_MOST_DOUBLINGS = 40


def ratio_interval(
    ratio: float, remainder: Callable[[float], Estimate]
) -> tuple[float, float] | None:
    """All r for which `remainder(r)`, the numerator minus r times the denominator, may be 0.

    There is no interval if the denominator itself may be 0.
    """

    def clearance(candidate: float) -> float:
        """Positive if the remainder's interval leaves out 0."""
        ends = remainder(candidate).interval()
        return max(ends[0], -ends[1]) if ends else -1.0

    def end(direction: int) -> float | None:
        steps = (ratio + direction * 0.1 * 2**n for n in range(_MOST_DOUBLINGS))
        beyond = next((step for step in steps if clearance(step) > 0), None)
        return (
            None if beyond is None else scipy.optimize.brentq(clearance, ratio, beyond, xtol=1e-7)
        )

    low, high = end(-1), end(1)
    return None if low is None or high is None else (low, high)
