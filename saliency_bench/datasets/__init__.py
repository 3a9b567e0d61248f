"""Loaders for the public datasets and for the user's own data."""
