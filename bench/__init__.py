"""Benchmarks. Each module under `suites` has a `measure(lab)` that yields figures; `python -m bench` runs them."""
