"""Where the work runs: threads, processes, a cluster or a GPU, and a fit's checkpoints."""
