"""Searches, and the papers' experiments. They compute; `report` draws."""
