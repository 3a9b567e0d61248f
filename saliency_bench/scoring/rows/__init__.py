"""The kinds of row in a result. Each kind decides which map each metric is scored on."""
