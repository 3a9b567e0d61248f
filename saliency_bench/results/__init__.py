"""Scores with the record of how they were made, in memory and on disk."""

from saliency_bench.results.result import Result

__all__ = ["Result"]
