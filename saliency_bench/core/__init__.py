"""Types, settings and file handling that every other layer may use."""

__version__ = "0.1.0"
