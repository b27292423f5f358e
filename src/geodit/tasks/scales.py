"""Sizes on the ground."""

from geodit.settings import Settings


class Ground(Settings):
    """What a model knows of sizes on the ground."""
