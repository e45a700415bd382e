"""Benchmarks: each module with a `run()` function. `make bench ONLY=name` selects a subset."""
