"""Ablations, baselines and benchmarks."""
