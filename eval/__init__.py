"""Benchmarks, peers and the experiments of the papers."""
