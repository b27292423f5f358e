"""Latency beside one pass of the stock encoder, in the same run."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

import torch

from geodit.evaluation.bootstrap import Metric
from geodit.experiments.study import Study, Table
from geodit.models.hardware import DTYPES
from geodit.models.quiet import quiet_transformers

ROUNDS, WARM_UP = 30, 3
# getrusage would report this process's own peak, which a child inherits.
_WITH_PEAK = """
import atexit, geodit.app.cli
atexit.register(lambda: print(*(line for line in open("/proc/self/status") if "VmHWM" in line)))
geodit.app.cli.main()
"""


@torch.inference_mode()
def speed(study: Study) -> Iterator[Table]:
    """Medians over images that are new to the model each time. The measures take turns, so drift hits all."""
    from transformers import SiglipVisionModel

    model, source = study.model, study.model.checkpoint.geodit.config.encoder
    folder = source.file("model.safetensors").parent
    with quiet_transformers():
        stock = (
            SiglipVisionModel.from_pretrained(folder, dtype=DTYPES[model.precision]).to(model.device).eval()
        )
    side = stock.config.image_size
    pixels = torch.rand(8, 3, side, side).to(model.device, stock.dtype)
    images = iter([example.image for example in study.read("rsicd", "caption")] * 10)

    def encode(count: int, _: Path) -> None:
        stock(pixel_values=pixels[:count]).pooler_output.cpu()

    # Each is a call, the images that it does, and whether it takes a new one.
    measures: dict[str, tuple[Callable[[Path], object], int, bool]] = {
        "Stock encoder, one image": (partial(encode, 1), 1, False),
        "Stock encoder, batches of 8": (partial(encode, 8), 8, False),
        "Caption, file to text": (model.caption, 1, True),
        "Caption, the paper's decoding": (partial(model.caption, plain=True), 1, True),
        "Caption, lists of 8": (lambda _: model.caption([next(images) for _ in range(8)]), 8, False),
    }
    if {"ask", "classify"} <= {*model.manifest.learned.skills}:
        measures["Classify, file to label"] = (model.classify, 1, True)
        measures["A further question on that image"] = (
            lambda it: model.ask(it, "Is this area urban?"),
            1,
            False,
        )
    times: dict[str, list[float]] = {name: [] for name in measures}
    image = next(images)
    for _ in range(WARM_UP + ROUNDS):
        for name, (call, count, fresh) in measures.items():
            image = next(images) if fresh else image
            start = time.perf_counter()
            call(image)
            times[name].append(1000 * (time.perf_counter() - start) / count)
    medians = {name: median(each[WARM_UP:]) for name, each in times.items()}
    unit = medians["Stock encoder, one image"]
    rows = {
        name: {"ms an image": Metric(ms), "% of the stock encoder": Metric(100 * ms / unit)}
        for name, ms in medians.items()
    }
    yield Table(f"{model.device}, {model.precision}", ("ms an image", "% of the stock encoder"), dict(rows))
    if sys.platform == "linux":
        yield _whole_process(study, image)


def _whole_process(study: Study, image: Path) -> Table:
    model, rows = study.model, {}
    flags = ["--model", model.name, "--device", str(model.device), "--precision", model.precision]
    for name, arguments in {"caption IMAGE": ["caption", str(image), *flags], "--help": ["--help"]}.items():
        runs = []
        for _ in range(WARM_UP):
            start = time.perf_counter()
            report = subprocess.check_output([sys.executable, "-c", _WITH_PEAK, *arguments], text=True)
            runs.append((time.perf_counter() - start, int(report.split()[-2]) / 1024))
        seconds, megabytes = map(median, zip(*runs, strict=True))
        rows[f"`geodit {name}`"] = {"Seconds": Metric(seconds), "Peak MiB": Metric(megabytes)}
    return Table("Whole process", ("Seconds", "Peak MiB"), dict(rows))
