"""Files that GDAL streams. Importing this module imports rasterio, which is slow."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio._err import CPLE_BaseError  # GDAL's own errors have no public name
from rasterio.enums import MaskFlags
from rasterio.errors import RasterioError
from rasterio.windows import Window

from geodit.boxes import BBox
from geodit.errors import ImageError
from geodit.imagery.composite import SAMPLE_SIDE, Stack, Values, compose, evenly
from geodit.imagery.failures import quiet, refuse_oversized
from geodit.imagery.georeference import Georeference
from geodit.imagery.resampling import EXACT_PIXELS, STRIP_PIXELS
from geodit.imagery.source import Source
from geodit.imagery.vrt import check_sources

CACHE, LARGEST_CACHE = 128 << 20, 1 << 30
"""Bytes of decoded blocks. By default, GDAL lets them fill 5% of the machine's memory."""
HELD_ROWS = 2048
"""Of a striped file, so many rows stay decoded, or each window of a row would decode them all again."""


class Raster(Stack):
    """An open rasterio dataset."""

    def __init__(self, dataset: rasterio.DatasetReader) -> None:
        if dataset.count == 0 or dataset.dtypes[0].startswith("complex"):
            raise ImageError("has no bands of real numbers")
        refuse_oversized(*dataset.block_shapes[0][::-1])
        self.size = (dataset.width, dataset.height)
        self.dtype = np.result_type(*dataset.dtypes)
        self.tags = [tag.name for tag in dataset.colorinterp]
        self.descriptions = [text or "" for text in dataset.descriptions]
        if dataset.count == 4 and "AnalyticMS" in Path(dataset.name).name and not any(self.descriptions):
            self.descriptions = ["blue", "green", "red", "nir"]  # Planet tags this product as RGB
        self.overviews = dataset.overviews(1)
        # GDAL's masks that come from an alpha band are left out: that band may be near-infrared.
        flags = dataset.mask_flag_enums[0]
        self._has_mask = MaskFlags.per_dataset in flags and MaskFlags.alpha not in flags
        self._dataset = dataset
        row = dataset.block_shapes[0][1] * dataset.count * self.dtype.itemsize
        self._cache = min(max(row * HELD_ROWS, CACHE), LARGEST_CACHE)
        self._lock = threading.Lock()  # a GDAL dataset serves one thread at a time

    def read(self, bands: Sequence[int], bbox: BBox, size: tuple[int, int]) -> Values:
        x1, y1, x2, y2 = bbox
        region = {"window": Window(x1, y1, x2 - x1, y2 - y1), "out_shape": size[::-1]}
        with self._lock, _gdal(self._cache):
            dataset = self._dataset
            if len(set(dataset.dtypes)) == 1:
                values = dataset.read(list(bands), **region)
            else:  # a VRT can mix types, which rasterio reads only one by one
                values = np.stack([dataset.read(band, **region) for band in bands], dtype=self.dtype)
            missing = np.zeros(values.shape, dtype=bool)
            if self._has_mask:
                missing |= dataset.read_masks(1, **region) == 0
            for index, band in enumerate(bands):
                if (nodata := dataset.nodatavals[band - 1]) is not None:
                    missing[index] |= _equal(values[index], nodata)
        return np.ma.MaskedArray(values, missing)

    def sample(self, bands: Sequence[int]) -> Values:
        """GDAL takes a reduced read from overviews, whose averages would give another stretch."""
        width, height = self.size
        if max(self.size) <= SAMPLE_SIDE or width * height > EXACT_PIXELS:
            return super().sample(bands)
        columns, rows = (evenly(side, min(side, SAMPLE_SIDE)) for side in self.size)
        step, parts = STRIP_PIXELS // width + 1, []
        for top in range(0, height, step):
            bottom = min(top + step, height)
            strip = self.read(bands, (0, top, width, bottom), (width, bottom - top))
            parts.append(strip[:, rows[(top <= rows) & (rows < bottom), None] - top, columns])
        return np.ma.concatenate(parts, axis=1)

    def palette(self, band: int) -> NDArray[np.uint8] | None:
        dataset = self._dataset
        if self.tags[band - 1] == "palette" and self.dtype.kind != "f":
            colours = np.array(list(dataset.colormap(band).values()), dtype=np.uint8)
            return colours[:, :3] * (colours[:, 3:] > 0)
        # GDAL leaves greys as they are stored: in fewer than 8 bits, or with 0 for white.
        bits = int(dataset.tags(band, "IMAGE_STRUCTURE").get("NBITS", 8))
        inverted = dataset.tags(ns="IMAGE_STRUCTURE").get("MINISWHITE") == "YES"
        if self.dtype != np.uint8 or not (bits < 8 or inverted):
            return None
        greys = np.linspace(0, 255, 2**bits).round().astype(np.uint8)
        return np.repeat(greys[:: -1 if inverted else 1, None], 3, axis=1)

    def close(self) -> None:
        with self._lock, _gdal():
            self._dataset.close()


def open_raster(
    path: Path, driver: str, bands: Sequence[int] | None
) -> tuple[Source, Georeference | None, tuple[str, ...]]:
    """A file's pixels, their place on the map, and all the files that they come from."""
    sources = check_sources(path) if driver == "VRT" else []
    with _gdal(), ExitStack() as on_failure:
        dataset = _open(path, driver)
        on_failure.callback(dataset.close)
        opened = (
            compose(Raster(dataset), bands),
            Georeference.of(dataset),
            (*dataset.files, *map(str, sources)),
        )
        on_failure.pop_all()
    return opened


def read_georeference(path: Path, driver: str) -> Georeference | None:
    if driver == "VRT":
        check_sources(path)
    with _gdal(), _open(path, driver) as dataset:
        return Georeference.of(dataset)


def _open(path: Path, driver: str) -> rasterio.DatasetReader:
    with quiet():  # an absolute path can't be taken for a URL or for a driver's prefix
        return rasterio.open(path.absolute(), driver=driver)


@contextmanager
def _gdal(cache: int = CACHE) -> Iterator[None]:
    """GDAL with a bounded cache and no remote files, its messages logged and its errors as OSError."""
    # The JPEG 2000 driver's threads would write their errors to standard error.
    ours = {"GDAL_CACHEMAX": cache, "GDAL_NUM_THREADS": 1}
    settings = {key: value for key, value in ours.items() if key not in os.environ}
    try:
        with rasterio.Env(CPL_VSIL_CURL_ALLOWED_FILENAME="none", **settings):
            yield
    except (RasterioError, CPLE_BaseError) as error:
        raise OSError from error


def _equal(values: NDArray[np.number], nodata: float) -> NDArray[np.bool_]:
    """Where values are nodata, which files store as text and so, for floats, often rounded."""
    if values.dtype.kind == "f":
        return np.isclose(values, np.float64(nodata), rtol=2e-6, atol=0)
    return values == nodata
