import warnings

import numpy as np
import pytest
import rasterio
from rasterio.enums import ColorInterp

from geodit.imagery import open_scene


@pytest.fixture(autouse=True)
def silent(capfd):
    """Reading never warns and never writes to standard error."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        yield
    assert [str(w.message) for w in caught] == []
    assert capfd.readouterr().err == ""


@pytest.fixture
def rgb():
    """Noise [48, 64, 3] with no black pixel."""
    return np.random.default_rng(0).integers(10, 256, (48, 64, 3), dtype=np.uint8)


@pytest.fixture
def read():
    """A tile of anything, by default all of it at its own size."""

    def read(image, bbox=None, size=None, **options):
        with open_scene(image, **options) as scene:
            return scene.read(bbox, size or (scene.width, scene.height))

    return read


@pytest.fixture
def raster(tmp_path):
    """Write pixels [height, width, bands] with GDAL."""

    def raster(pixels, name="scene.tif", *, tags=None, descriptions=None, palette=None, mask=None, **profile):
        height, width, count = np.atleast_3d(pixels).shape
        profile = {"driver": "GTiff", "dtype": pixels.dtype, **profile}
        with (
            warnings.catch_warnings(action="ignore"),
            rasterio.open(tmp_path / name, "w", width=width, height=height, count=count, **profile) as file,
        ):
            if tags:
                file.colorinterp = [ColorInterp[tag] for tag in tags]
            if descriptions:
                file.descriptions = descriptions
            if palette:
                file.write_colormap(1, palette)
            file.write(np.atleast_3d(pixels).transpose(2, 0, 1))
            if mask is not None:
                file.write_mask(mask)
        return tmp_path / name

    return raster
