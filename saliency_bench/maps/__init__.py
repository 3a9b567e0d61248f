"""From a raw output, or a folder or archive of them, to a checked prediction."""
