"""From predictions and the ground truth to a result."""
