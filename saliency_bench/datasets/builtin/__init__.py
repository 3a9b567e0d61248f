"""One loader for each public dataset, and the simulated `demo`."""
