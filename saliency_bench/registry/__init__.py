"""From the names and paths that users give to models, datasets and metrics."""
