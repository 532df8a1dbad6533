"""Measurements behind the docs' figures. Run one with `python -m benchmarks.NAME`."""
