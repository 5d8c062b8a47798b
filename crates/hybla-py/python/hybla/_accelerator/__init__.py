"""Runs unchanged NumPy and SciPy programs on Hybla. Importing it imports neither."""
