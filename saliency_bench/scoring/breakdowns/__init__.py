"""Scores below the level of an image: by observer, group or region, and for each fixation."""
