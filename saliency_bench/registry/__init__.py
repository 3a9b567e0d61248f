"""From the names and paths that users give to models and datasets."""
