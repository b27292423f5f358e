"""Metrics, the scorer and reports."""
