"""Pixels as people store them, made ready for a model."""

from geodit.imagery.folders import find_images
from geodit.imagery.opening import ImageInput, open_scene
from geodit.imagery.scene import Scene, Tile

__all__ = ["ImageInput", "Scene", "Tile", "find_images", "open_scene"]
