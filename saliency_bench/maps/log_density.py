"""The one rule that decides whether values are a log density, for NumPy and torch alike."""

import math
from collections.abc import Callable

from saliency_bench.core.errors import BenchError
from saliency_bench.core.vocabulary import Kind

TOLERANCE = 0.001
"""How far from 0 the benchmark lets a log density's log-sum-exp be."""

# Tight, since a shrunken natural-log density can come near a sum of 1 in base 2 by chance.
_BASE_2_TOLERANCE = 1e-5


def logarithm_base(
    kind: Kind | None,
    extremes: tuple[float, float],
    log_total: Callable[[float], float],
    rounding: float = 0,
) -> float | None:
    """The base of the logarithms that a map holds, or None if its values are not logarithms.

    `extremes` are the map's least and greatest value, and `log_total(base)` is the natural
    logarithm of the sum of `base ** value`. `rounding` widens the tolerances for half precision.
    It refuses values that may or may not be logarithms.
    """
    (low, high), tolerance = extremes, max(TOLERANCE, rounding)
    if kind == "map" or high > tolerance or low >= 0:
        return math.e if kind == "log-density" else None
    if abs(total := log_total(math.e)) <= tolerance:
        return math.e
    in_base_2 = abs(log_total(2)) <= max(_BASE_2_TOLERANCE, rounding)
    if kind == "log-density":
        return 2 if in_base_2 else math.e
    if high > 0 or low == high:
        return None
    cause = f"its log-sum-exp is {total:.4f}, not within {TOLERANCE} of 0"
    remedy = "give its kind as log-density" if kind else "pass --kind log-density or --kind map"
    raise BenchError(
        "it looks like a log density, having no positive value, but "
        f"{'is in base 2' if in_base_2 else cause}. Make it a normalised natural-log density or, "
        f"for a prediction, {remedy}. If a sigmoid or a softmax is missing, pass --activation"
    )


def check_weights(low: float) -> None:
    """Refuse a density whose least value is negative."""
    if low < 0:
        raise BenchError(
            "a density cannot be negative; for logarithms or logits, give its kind as log-density, "
            "or its activation as softmax"
        )
