"""Tables, figures and pages. This layer reads results and nothing else."""
