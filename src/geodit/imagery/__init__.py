"""Pixels as people store them, made ready for a model."""
