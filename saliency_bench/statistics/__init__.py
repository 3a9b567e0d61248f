"""Intervals and tests, as pure functions of arrays. docs/statistics.md explains the methods."""
