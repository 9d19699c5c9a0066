"""Benchmarks: run `python -m benchmarks --help` from the repository's root."""
