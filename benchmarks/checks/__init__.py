"""Benchmarks of the generic tests; see docs/benchmarks/checks.md."""
