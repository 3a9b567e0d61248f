"""Fitting, cross-validation, tuning, and the guard against scoring on training images."""
