"""The time to decode one sentence of UCM, beside ClipCap and DDCap in the same run (the paper's Table 2)."""

from collections.abc import Iterator, Sequence
from statistics import median

import numpy as np
import torch
from torch import Tensor

from geodit.diffusion.decoding import Decoding
from geodit.errors import GeoditError
from geodit.evaluation.bootstrap import Metric
from geodit.evaluation.scorer import Prediction, score
from geodit.experiments.study import Study, Table
from geodit.experiments.vcc.measures import FAST, Writer, as_published, encode, now, spaced, time_writers
from geodit.models.clipcap import ClipCap
from geodit.predict.model import Model

BEAMS = 5
"""ClipCap's."""
CACHED, UNCACHED, BEAM = "cached greedy", "uncached greedy", f"beam search of {BEAMS}"
SCOPES = ("decoder", "with RMFE or mapping", "with Swin")


def latency(study: Study) -> Iterator[Table]:
    """``study.others`` holds one ClipCap of the model's size, and any more diffusion models."""
    examples = study.read("ucm", "caption")
    baseline, diffusers = _sorted_out([study.model, *study.others])
    writers = _clipcap(baseline, encode(baseline, examples))
    for model in diffusers:
        features, published = encode(model, examples), as_published(model)
        decodings = {
            "the paper's decoding": published,
            "20 steps, unguided": published.model_copy(update={"guidance": 1}),
            "fast": FAST,
        }
        writers |= {
            f"{model.name}, {how}": Writer.sampling(model, features, it) for how, it in decodings.items()
        }
    images = spaced(len(examples), study.sentences)
    timings, swin = time_writers(writers, images), _backbone(study.model)

    times = Table(
        f"UCM {study.split}, {len(images)} sentences, {baseline.device}, {baseline.precision}",
        ("BLEU-4", "CIDEr", "Passes", *(f"ms, {scope}" for scope in SCOPES)),
    )
    spent = {name: np.cumsum([each.decoder, each.projector, swin]).tolist() for name, each in timings.items()}
    for name, timing in timings.items():
        scores = score([examples[index] for index in images], [*map(Prediction, timing.texts)])
        scopes = {f"ms, {scope}": Metric(ms) for scope, ms in zip(SCOPES, spent[name], strict=True)}
        times.rows[name] = scores | scopes | {"Passes": Metric(timing.passes)}
    yield times

    against = [(CACHED, 0), (UNCACHED, 0), (BEAM, 0), (CACHED, 1), (CACHED, 2)]
    ratios = Table("Speed-up over ClipCap", [f"{how}, {SCOPES[scope]}" for how, scope in against])
    for name in (name for name, writer in writers.items() if writer.model is not baseline):
        gains = (Metric(spent[f"ClipCap, {how}"][scope] / spent[name][scope]) for how, scope in against)
        ratios.rows[name] = dict(zip(ratios.columns, gains, strict=True))
    yield ratios


def _sorted_out(models: Sequence[Model]) -> tuple[Model, list[Model]]:
    """The ClipCap, and the others."""
    baselines = [model for model in models if isinstance(model.checkpoint.network, ClipCap)]
    if len(baselines) != 1 or len(models) < 2:
        raise GeoditError("name one ClipCap with --against; `geodit train clipcap` makes one")
    for model in models:
        if getattr(model.manifest.model, "decoder", None) != getattr(
            baselines[0].manifest.model, "decoder", None
        ):
            raise GeoditError(f"{model.name}: has no GPT-2 of the size of that of {baselines[0].name}")
    return baselines[0], [model for model in models if model is not baselines[0]]


def _clipcap(model: Model, features: Tensor) -> dict[str, Writer]:
    network = model.checkpoint.network
    assert isinstance(network, ClipCap)
    return {
        f"ClipCap, {CACHED}": Writer.sampling(model, features, Decoding()),
        f"ClipCap, {UNCACHED}": Writer.sampling(model, features, Decoding(), cached=False),
        f"ClipCap, {BEAM}": Writer(model, features, lambda prefix: network.beam_search(prefix, BEAMS)),
    }


@torch.inference_mode()
def _backbone(model: Model) -> float:
    """The median milliseconds of Swin on one image."""
    view, times = model.manifest.model.views[0], []
    for pixels in torch.randint(256, (11, 1, view.size, view.size, 3), dtype=torch.uint8):
        start = now(model)
        model.checkpoint.encoder(pixels, view)
        times.append(now(model) - start)
    return median(times)
