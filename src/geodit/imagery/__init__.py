"""Pixels in: files, PIL images and arrays as scenes that give RGB tiles."""

from geodit.imagery.folders import find_images
from geodit.imagery.opening import ImageInput, open_scene
from geodit.imagery.scene import Scene, Tile

__all__ = ["ImageInput", "Scene", "Tile", "find_images", "open_scene"]
