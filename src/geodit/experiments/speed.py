"""Every task's latency beside the peers', in the same run."""

import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory
from typing import TypeVar

import torch
from PIL import Image

from geodit.datasets import Example
from geodit.errors import GeoditError
from geodit.evaluation.bootstrap import Metric
from geodit.evaluation.scorer import Prediction, score
from geodit.experiments.http import Client, serving
from geodit.experiments.mosaics import write_large
from geodit.experiments.peers import CachedDecoder, SmolVLM, StockEncoder
from geodit.experiments.processes import flags_of, measure
from geodit.experiments.study import Study, Table
from geodit.predict.looking import Captioning
from geodit.predict.model import Model
from geodit.predict.writing import with_care

T = TypeVar("T")

ROUNDS, WARM_UP, SLOW_ROUNDS = 20, 1, 3
LARGE, RASTER, GSD = (4000, 3000), 2560, 0.5
QUESTIONS = ("Is this area urban?", "Are there any trees?", "What kind of place is this?", "Is there water?")
STOCK, BATCHED = "Stock encoder, one image", "Stock encoder, a batch"


class Stopwatch:
    """Milliseconds by name, without each one's first round."""

    def __init__(self) -> None:
        self._times: dict[str, list[float]] = defaultdict(list)

    def __call__(self, name: str, call: Callable[..., T], *arguments: object, each: int = 1) -> T:
        start = time.perf_counter()
        result = call(*arguments)
        self._times[name].append(1000 * (time.perf_counter() - start) / each)
        return result

    def table(self, title: str, unit: str, column: str, inverse: bool = False) -> Table:
        """Medians, and each one's ratio to that of ``unit``."""
        medians = {name: median(times[WARM_UP:]) for name, times in self._times.items()}
        ratios = {name: (ms / medians[unit]) ** (-1 if inverse else 1) for name, ms in medians.items()}
        rows = {name: {"ms": Metric(ms), column: Metric(ratios[name])} for name, ms in medians.items()}
        return Table(title, ("ms", column), dict(rows))


@torch.inference_mode()
def speed(study: Study) -> Iterator[Table]:
    """Medians over images that are new to the model each time. The measures take turns, so drift hits all."""
    model, rounds = study.model, WARM_UP + (study.sentences or ROUNDS)
    scenes, objects = study.read("rsicd", "caption"), study.read("vhr10", "detect")
    scenes = Random(0).sample(scenes, len(scenes))
    stock = StockEncoder(model)
    yield _small_images(model, stock, (example.image for example in scenes * 10), rounds)
    captioned = study.read("ucm", "caption")
    yield from _peers(model, Random(0).sample(captioned, min(rounds, len(captioned))))
    with TemporaryDirectory() as folder:
        yield from _large_inputs(model, stock, objects, Path(folder))
    yield _commands(model, scenes[0].image, objects[0].image)
    if find_spec("uvicorn"):
        yield _over_http(model, stock, (example.image for example in scenes[::-1] * 10), rounds)


def _small_images(model: Model, stock: StockEncoder, images: Iterator[Path], rounds: int) -> Table:
    watch, size = Stopwatch(), model.batch_size
    for number in range(rounds):
        watch(STOCK, stock, 1)
        watch("Caption", model.caption, next(images))
        watch("Classify", model.classify, next(images))
        watch("Ask", model.ask, image := next(images), QUESTIONS[number % len(QUESTIONS)])
        watch("A further question", model.ask, image, QUESTIONS[(number + 1) % len(QUESTIONS)])
        watch("Detect", model.detect, next(images))
        watch("Ground", model.ground, next(images), "the leftmost plane")
        if number < WARM_UP + SLOW_ROUNDS:
            watch(f"{BATCHED}, each", stock, size, each=size)
            watch("Caption, a list, each", model.caption, [next(images) for _ in range(size)], each=size)
            watch("Classify, a list, each", model.classify, [next(images) for _ in range(size)], each=size)
    return watch.table(f"224 px files; {model.device}, {model.precision}", STOCK, "Times the stock encoder")


def _over_http(model: Model, stock: StockEncoder, images: Iterator[Path], rounds: int) -> Table:
    fields = {"ask": {"question": QUESTIONS[0]}, "ground": {"phrase": "the leftmost plane"}}
    watch = Stopwatch()
    with serving(model) as (address, _):
        client = Client(address)
        for _ in range(rounds):
            watch(STOCK, stock, 1)
            time.sleep(0.05)  # until this process's idle threads stop spinning
            for task in ("caption", "classify", "ask", "detect", "ground"):
                request = partial(client.call, task, next(images), **fields.get(task, {}))
                if watch(task.capitalize(), request) is None:
                    raise GeoditError(f"the server refused to {task}")
            time.sleep(0.05)
    return watch.table("224 px files, over HTTP", STOCK, "Times the stock encoder")


def _peers(model: Model, examples: Sequence[Example]) -> Iterator[Table]:
    whole, alone, other = Stopwatch(), Stopwatch(), SmolVLM(model)
    decoders = {"GPT-2 ClipCap, 124M": False, "Autoregressive, of the core's size": True}
    peers = {name: CachedDecoder(model, own_size) for name, own_size in decoders.items()}
    look, texts = Captioning(model.manifest.defaults.caption), defaultdict(list)
    view, careful = look.view(model.checkpoint), Captioning(with_care(look.decoding))
    for example in examples:
        ours = whole("geodit", model.caption, example.image)
        texts["geodit"].append(Prediction(ours.text))
        texts["SmolVLM-256M"].append(Prediction(whole("SmolVLM-256M", other, example.image)))
        with ours.origin.open() as scene:
            features = model.eyes([scene.read(None, (view.size, view.size)).pixels], view)
        alone("geodit", look, model.checkpoint, features)
        alone("geodit, as on an unusual image", careful, model.checkpoint, features)
        for name, decoder in peers.items():
            alone(name, decoder, len(ours.trace) + 1)
    table = whole.table(f"File to caption, {len(examples)} UCM images", "geodit", "Times geodit's")
    table.columns = (*table.columns, "CIDEr")
    table.rows = {name: {**row, **score(examples, texts[name])} for name, row in table.rows.items()}
    yield table
    yield alone.table("Decoding alone, as many tokens", "geodit", "Times geodit's")


def _large_inputs(
    model: Model, stock: StockEncoder, examples: Sequence[Example], folder: Path
) -> Iterator[Table]:
    watch, rates = Stopwatch(), Stopwatch()
    raster = write_large(folder / "raster.tif", examples, RASTER, GSD)
    for example in examples[: WARM_UP + SLOW_ROUNDS]:
        with Image.open(example.image) as image:
            image.resize(LARGE).save(photo := folder / "large.jpg", quality=90)
        watch(STOCK, stock, 1)
        watch("Caption, a 12-megapixel JPEG", model.caption, photo)
        watch("Detect, a VHR-10 image", model.detect, example.image)
    yield watch.table("Larger files", STOCK, "Times the stock encoder")

    windows: dict[str, int] = {}
    tasks: dict[str, Callable[..., object]] = {"Detect": model.detect, "Map, classify": model.map}
    for _ in range(WARM_UP + 1):
        rates(BATCHED, lambda: [*map(stock, [model.batch_size] * 2)], each=2 * model.batch_size)
        for name, task in tasks.items():
            count = partial(_note_total, windows, name)
            rates(name, partial(task, raster, resume=False, on_progress=count), each=windows.get(name, 1))
    table = rates.table(f"A window of a {RASTER:,} px raster", BATCHED, "Times the stock rate", inverse=True)
    table.columns = (*table.columns, "km² an hour")
    for name, count_of in windows.items():
        hours = table.rows[name]["ms"].value * count_of / 3.6e6
        table.rows[name] = {**table.rows[name], "km² an hour": Metric((RASTER * GSD / 1000) ** 2 / hours)}
    yield table


def _note_total(totals: dict[str, int], name: str, _: int, total: int) -> None:
    totals[name] = total


def _commands(model: Model, scene: Path, objects: Path) -> Table:
    flags, runs = flags_of(model), defaultdict[str, list[tuple[float, ...]]](list)
    commands: dict[str, list[object]] = {
        "caption": [scene],
        "classify": [scene],
        "ask": [scene, QUESTIONS[0]],
        "detect": [objects],
        "ground": [objects, "the leftmost plane"],
    }
    for _ in range(SLOW_ROUNDS):
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", "from transformers import SiglipVisionModel"], check=True)
        runs["Importing a transformers model class"].append((time.perf_counter() - start,))
        runs["`geodit --help`"].append(measure("--help"))
        for name, arguments in commands.items():
            runs[f"`geodit {name}`"].append(measure(name, *arguments, *flags))
    table = Table("Whole process", ("Seconds", "Peak MiB"))
    for name, rows in runs.items():
        table.rows[name] = dict(
            zip(table.columns, map(Metric, map(median, zip(*rows, strict=True))), strict=False)
        )
    return table
