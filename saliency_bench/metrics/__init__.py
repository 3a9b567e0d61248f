"""The metrics of the MIT and MIT/Tuebingen benchmarks: exact, and free of sampling noise."""

from saliency_bench.metrics.functions import (
    auc,
    auc_borji,
    auc_judd,
    cc,
    emd,
    ig,
    kl,
    nss,
    sauc,
    sim,
)

__all__ = ["auc", "auc_borji", "auc_judd", "cc", "emd", "ig", "kl", "nss", "sauc", "sim"]
