"""Georeferenced rasters laid out from labelled images, for the experiments."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import numpy as np
import rasterio
from numpy.typing import NDArray
from PIL import Image
from rasterio.transform import Affine

from geodit.boxes import BBox, Box
from geodit.datasets import Example
from geodit.imagery import open_scene
from geodit.imagery.area import Area

STRIP = 700
"""The rows of a large raster that are written at once."""


class Mosaic:
    """Images side by side in rows, tallest first. ``frames`` holds each one's place."""

    def __init__(self, examples: Sequence[Example]) -> None:
        images = [_pixels(example.image) for example in examples]
        width = round(math.sqrt(sum(image.size / 3 for image in images))) + max(i.shape[1] for i in images)
        frames: dict[int, BBox] = {}
        x = y = bottom = 0
        for index in sorted(range(len(images)), key=lambda index: -len(images[index])):
            rows, columns, _ = images[index].shape
            x, y = (0, bottom) if x + columns > width else (x, y)
            frames[index] = (x, y, x + columns, y + rows)
            x, bottom = x + columns, max(bottom, y + rows)
        self.frames = [frames[index] for index in range(len(images))]
        self._image = Image.new("RGB", (width, bottom))
        for image, frame in zip(images, self.frames, strict=True):
            self._image.paste(Image.fromarray(image), (int(frame[0]), int(frame[1])))

    def write(self, path: Path, gsd: float, coarser: int = 1) -> Path:
        """As a GeoTIFF in which each pixel averages ``coarser`` x ``coarser`` of the images' own."""
        pixels = np.asarray(self._image.reduce(coarser)).transpose(2, 0, 1)
        with _created(path, pixels.shape[2], pixels.shape[1], gsd * coarser) as file:
            file.write(pixels)
        return path

    def by_image(self, boxes: Sequence[Box], coarser: int = 1) -> list[tuple[Box, ...]]:
        """Boxes on the mosaic, each given to the image that holds its centre, in that image's pixels."""
        corners = coarser * np.array([box.bbox for box in boxes]).reshape(-1, 4)
        return [
            tuple(
                replace(boxes[index], bbox=tuple((corners[index] - frame[:2] * 2).tolist()))
                for index in np.flatnonzero(Area(frame).holds(corners)).tolist()
            )
            for frame in self.frames
        ]


def write_large(path: Path, examples: Sequence[Example], side: int, gsd: float) -> Path:
    """A compressed, striped GeoTIFF of ``side`` x ``side`` pixels, filled with the images over and over."""
    images = cycle([image for example in examples if len(image := _pixels(example.image)) >= STRIP])
    with _created(path, side, side, gsd, compress="deflate", zlevel=1) as file:
        for top in range(0, side, STRIP):
            rows, row = min(STRIP, side - top), list[NDArray[np.uint8]]()
            while sum(image.shape[1] for image in row) < side:
                row.append(next(images)[:rows])
            file.write(np.hstack(row)[:, :side].transpose(2, 0, 1), window=((top, top + rows), (0, side)))
    return path


def _pixels(image: Path) -> NDArray[np.uint8]:
    with open_scene(image) as scene:
        return scene.read(None, scene.size).pixels


def _created(path: Path, width: int, height: int, gsd: float, **profile: object) -> rasterio.io.DatasetWriter:
    place = {"crs": "EPSG:32611", "transform": Affine(gsd, 0, 490_000, 0, -gsd, 4_000_000)}
    return rasterio.open(path, "w", "GTiff", width, height, 3, dtype="uint8", **place, **profile)
