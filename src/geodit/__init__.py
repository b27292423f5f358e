"""Diffusion language models for aerial and satellite imagery."""
