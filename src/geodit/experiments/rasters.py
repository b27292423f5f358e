"""Detection on rasters: a mosaic against single images, one place at several resolutions, and crowds."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from geodit.boxes import Box
from geodit.datasets import Example, read_dataset
from geodit.evaluation.bootstrap import Bootstrap, Metric
from geodit.evaluation.detection import Scenes, match_boxes
from geodit.evaluation.scorer import Prediction, score
from geodit.experiments.mosaics import Mosaic
from geodit.experiments.study import Study, Table
from geodit.tasks.intents import number_word

VHR10_GSD = {False: 0.5, True: 0.09}
"""Metres per pixel of VHR-10's images without and with vehicles, judged from the objects' sizes."""
UCM_GSD, DOTA_GSD = 0.3, 0.266
LONG_ENOUGH = 16
"""In the coarser raster's pixels."""


def rasters(study: Study) -> Iterator[Table]:
    """VHR-10 as two mosaics, since its images of vehicles are five times as fine as the rest."""
    model, found = study.model, {coarser: list[tuple[Box, ...]]() for coarser in (1, 2, 3)}
    read, examples = study.read("vhr10", "detect"), list[Example]()
    with TemporaryDirectory() as folder:
        for has_vehicles, gsd in VHR10_GSD.items():
            own = [each for each in read if any(box.label == "vehicle" for box in each.boxes) == has_vehicles]
            mosaic, examples = Mosaic(own), examples + own
            for coarser, boxes in found.items():
                raster = mosaic.write(Path(folder, "mosaic.tif"), gsd, coarser)
                boxes += mosaic.by_image(model.detect(raster, resume=False).boxes, coarser)
    runs = {"Single images": [model.detect(each.image).boxes for each in examples], "Mosaic": found[1]}
    runs |= {f"Mosaic, {coarser} times as coarse": found[coarser] for coarser in (2, 3)}
    table = Table(f"VHR-10 {study.split}", ("mAP@0.5", "mAP@0.5:0.95", "F1 against the mosaic"))
    for (name, scenes), coarser in zip(runs.items(), (1, 1, 2, 3), strict=True):
        row = score(examples, [Prediction(boxes=boxes) for boxes in scenes])
        if coarser > 1:
            row["F1 against the mosaic"] = _agreement(examples, found[1], scenes, LONG_ENOUGH * coarser)
        table.rows[name] = row
    yield table


def crowds(study: Study) -> Iterator[Table]:
    """Recall in DOTA's bus depot, and counts of cars and boats against those that people gave RSIVQA."""
    [depot] = read_dataset(study.data / "formats" / "dota")
    table = Table("DOTA P1888", ("Recall", "Recall: cars", "Recall: buses", "Precision"))
    truth, cars = [replace(box, label="vehicle") for box in depot.boxes], _are_cars(depot.boxes)
    for name, gsd in {"With its resolution": DOTA_GSD, "Without": None}.items():
        boxes = study.model.detect(depot.image, ["vehicle"], gsd=gsd).boxes
        [recalled], [right] = match_boxes([boxes], [truth], [0.5]), match_boxes([truth], [boxes], [0.5])
        shares = (
            recalled.mean(),
            recalled[cars].mean(),
            recalled[~cars].mean(),
            right.sum() / max(len(boxes), 1),
        )
        table.rows[name] = {column: Metric(100 * p) for column, p in zip(table.columns, shares, strict=True)}
    yield table

    numbers = {number_word(number): number for number in range(100)}
    table = Table(
        f"RSIVQA's counts, {study.split}", ("Images", "Found, % of the count", "Error, % of the count")
    )
    for noun, label in {"cars": "vehicle", "boats": "ship"}.items():
        asked = [each for each in study.read("ucm", "ask") if re.match(f"How many {noun} ", each.prompt)]
        counts = {each.image: numbers.get(each.answers[0].removeprefix("about ")) for each in asked}
        images, given = zip(
            *((image, count) for image, count in counts.items() if count is not None), strict=True
        )
        for name, gsd in {f"{noun.title()}, at 0.3 m": UCM_GSD, f"{noun.title()}, without": None}.items():
            found = np.array([len(each.boxes) for each in study.model.detect([*images], [label], gsd=gsd)])
            ratios = (Bootstrap(images, 1000, 0).ratio(each, given) for each in (found, abs(found - given)))
            table.rows[name] = dict(
                zip(table.columns, [Metric(len(images)), *map(Metric.from_samples, ratios)], strict=True)
            )
    yield table


def _are_cars(boxes: Sequence[Box]) -> np.ndarray:
    return np.array([box.label == "small-vehicle" for box in boxes])


def _agreement(examples: Sequence[Example], first: Scenes, second: Scenes, least: float) -> Metric:
    """The share of the boxes at least so long, of either run, that the other run has too, at IoU 0.5."""
    matched, counted = np.zeros((2, len(examples)))
    for own, other in ((first, second), (second, first)):
        owners = np.repeat(np.arange(len(own)), [len(boxes) for boxes in own])
        corners = np.array([box.bbox for boxes in own for box in boxes]).reshape(-1, 2, 2)
        long = (corners[:, 1] - corners[:, 0]).max(axis=1) >= least
        np.add.at(matched, owners, match_boxes(other, own, [0.5])[0] & long)
        np.add.at(counted, owners, long)
    return Metric.from_samples(Bootstrap([each.image for each in examples], 1000, 0).ratio(matched, counted))
