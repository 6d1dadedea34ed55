"""Timings and accuracy figures: `python -m benchmarks.NAME`."""
