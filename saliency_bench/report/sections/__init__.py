"""The parts of a report's page, one for each question that a reader asks."""
