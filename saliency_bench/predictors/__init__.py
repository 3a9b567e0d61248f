"""From models and files to predictions. Nothing here sees the ground truth."""
