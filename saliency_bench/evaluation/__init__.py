"""Predicting, scoring and fitting over a dataset."""
