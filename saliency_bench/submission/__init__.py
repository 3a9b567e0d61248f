"""Archives for the MIT300 and CAT2000 benchmarks."""
