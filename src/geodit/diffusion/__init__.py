"""Masked diffusion on tensors: noising, losses and the sampler."""
