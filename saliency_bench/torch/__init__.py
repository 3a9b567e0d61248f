"""For training loops: datasets as tensors, and the metrics as batched losses."""

from saliency_bench.torch.data import FixationDataset
from saliency_bench.torch.losses import auc, cc, kl, log_likelihood, nss, sim

__all__ = ["FixationDataset", "auc", "cc", "kl", "log_likelihood", "nss", "sim"]
