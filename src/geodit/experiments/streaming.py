"""Time and memory on a very large raster, beside the model's own rate."""

import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from geodit.evaluation.bootstrap import Metric
from geodit.experiments.mosaics import write_large
from geodit.experiments.processes import flags_of, measure
from geodit.experiments.study import Study, Table
from geodit.imagery import open_scene
from geodit.imagery.windows import cover
from geodit.predict.finding import plan
from geodit.predict.jobs import WINDOWS_AT_ONCE
from geodit.predict.model import Model

SIDES, GSD = (6325, 20_000), 0.5
COLUMNS = ("Seconds", "Peak MiB", "Windows a second", "% of the model's rate", "km² an hour")


def streaming(study: Study) -> Iterator[Table]:
    """The whole command, from its start to a GeoPackage, on compressed, striped rasters at half a metre."""
    model, table = study.model, Table("`geodit detect`", COLUMNS)
    for side in SIDES:
        with TemporaryDirectory() as folder:
            raster = write_large(Path(folder, "large.tif"), study.read("vhr10", "detect"), side, GSD)
            before, windows = _own_rate(model, raster)
            seconds, peak = measure(
                "detect", raster, "--no-resume", "-o", Path(folder, "out.gpkg"), *flags_of(model)
            )
            own = (before + _own_rate(model, raster)[0]) / 2
        figures = (
            seconds,
            peak,
            windows / seconds,
            100 * windows / seconds / own,
            3600e-6 * (side * GSD) ** 2 / seconds,
        )
        table.rows[f"{side:,} x {side:,}"] = dict(zip(COLUMNS, map(Metric, figures), strict=True))
    yield table


@torch.inference_mode()
def _own_rate(model: Model, raster: Path) -> tuple[float, int]:
    """Windows a second through the encoder and the canvas from pixels in memory; and the raster's windows."""
    network, defaults, size = (
        model.checkpoint.geodit,
        model.manifest.defaults,
        WINDOWS_AT_ONCE[model.device.type],
    )
    assert network.detector is not None
    view = network.config.views[1]
    with open_scene(raster) as scene:
        covers = [cover(scene.size, sweep.window, defaults.overlap) for sweep in plan(model, scene)]
        tiles = [scene.read(window, (view.size,) * 2).pixels for window in covers[0][: 13 * size].tolist()]
    times = []
    for batch in torch.stack([*map(torch.from_numpy, tiles)]).split(size):
        start = time.perf_counter()
        network.detector.find(
            network.core, model.checkpoint.encoder(batch, view), defaults.boxes
        ).values.cpu()
        times.append(time.perf_counter() - start)
    return size * (len(times) - 1) / sum(times[1:]), sum(map(len, covers))
