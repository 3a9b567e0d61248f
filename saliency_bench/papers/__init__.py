"""The experiments of the two papers. This package computes, and `report` draws the results."""
