"""Canvases: each owns its embedding, its readout, its loss and what counts as confident."""
