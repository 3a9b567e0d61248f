"""What was taken to be true when a dataset was read."""

from typing import NamedTuple

FILE, SETTINGS, RULE = "the file", "dataset.toml", "a rule"


class Fact(NamedTuple):
    """One row of the table with which `bench inspect` opens."""

    name: str
    value: str
    source: str
