"""What VCC-DiffNet's experiments share: the decodings compared, and the quality and time of a sentence."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from geodit.datasets import Example
from geodit.diffusion.decoding import Decoding
from geodit.errors import GeoditError
from geodit.evaluation.scorer import Prediction, score
from geodit.experiments.study import Scores
from geodit.models.captioner import Captioner
from geodit.models.vcc.network import VCCDiffNet
from geodit.predict.looking import Captioning
from geodit.predict.model import Model
from geodit.progress import progress
from geodit.training.crops import Crop
from geodit.training.features import CachedFeatures

GUIDANCE = 1.06
"""DDCap's."""
FAST = Decoding(steps=5, threshold=0.8)
"""Chosen on the validation splits: about two passes, for about 2% of the CIDEr of the paper's decoding."""
COLUMNS = ("BLEU-1", "BLEU-4", "ROUGE-L", "CIDEr", "Repeats")
WARM_UP = 5


def as_published(model: Model) -> Decoding:
    """The paper's decoding: 20 greedy steps, best first, guided if the model was trained for that."""
    network = model.checkpoint.network
    if not isinstance(network, VCCDiffNet):
        raise GeoditError(f"{model.name}: is not a VCC-DiffNet; try vcc-small")
    return Decoding(steps=20, guidance=GUIDANCE if network.config.image_free else 1)


def encode(model: Model, examples: Sequence[Example]) -> Tensor:
    """The backbone's features of each example, through the cache."""
    cached, view = CachedFeatures(model.checkpoint.encoder), model.manifest.model.views[0]
    crops = [Crop(example.image, example.region) for example in examples]
    missing = cached.missing(crops, view)
    with progress("Encoding images", len(missing)) as advance:
        cached.fill(missing, view, advance)
    return cached(crops, view)


@torch.inference_mode()
def quality(model: Model, features: Tensor, examples: Sequence[Example], decoding: Decoding) -> Scores:
    batches = (
        Captioning(decoding)(model.checkpoint, batch) for batch in features.split(4 * model.batch_size)
    )
    return score(examples, [Prediction(written.text) for batch in batches for written in batch])


@dataclass(frozen=True)
class Writer:
    """One way of writing a sentence.

    Attributes:
        features: Swin's, for each image.
        decode: From one image's visual tokens to its caption's tokens and the passes that they took.
    """

    model: Model
    features: Tensor
    decode: Callable[[Tensor], tuple[list[int], int]]

    @classmethod
    def sampling(cls, model: Model, features: Tensor, decoding: Decoding, **keywords: bool) -> "Writer":
        """Through the network's own ``fill``."""
        network = model.checkpoint.network
        assert isinstance(network, Captioner)

        def decode(visual: Tensor) -> tuple[list[int], int]:
            filled = network.fill(visual, decoding, **keywords)
            tokens = network.vocabulary.written(filled.values[0, 0].tolist())
            if decoding.threshold:
                tokens = [tokens[place] for place in network.vocabulary.unrepeated(tokens)]
            return tokens, int(filled.fixed_at.max())

        return cls(model, features, decode)


@dataclass
class Timing:
    """The sentences, and the means over them.

    Attributes:
        projector: Milliseconds in the RMFE module, or in ClipCap's mapping network.
        decoder: Milliseconds from there to the text.
    """

    texts: list[str]
    passes: float = 0
    projector: float = 0
    decoder: float = 0


@torch.inference_mode()
def time_writers(writers: Mapping[str, Writer], images: Sequence[int]) -> dict[str, Timing]:
    """One sentence at a time, without batching. The writers take turns, so that drift hits all alike."""
    timings = {name: Timing([]) for name in writers}
    with progress("Timing sentences", len(images)) as advance:
        for number, image in enumerate([*images[:WARM_UP], *images], start=-len(images[:WARM_UP])):
            for name, writer in writers.items():
                network, timing = writer.model.checkpoint.network, timings[name]
                start = now(writer.model)
                visual = network.projector(writer.features[image, None])
                middle = now(writer.model)
                tokens, passes = writer.decode(visual)
                text, end = network.vocabulary.decode(tokens), now(writer.model)
                if number >= 0:
                    timing.texts.append(text)
                    timing.passes += passes / len(images)
                    timing.projector += (middle - start) / len(images)
                    timing.decoder += (end - middle) / len(images)
            advance(number >= 0)
    return timings


def now(model: Model) -> float:
    """The clock in milliseconds, once the model's device has caught up."""
    if model.device.type != "cpu":
        torch.accelerator.synchronize(model.device)
    return 1000 * time.perf_counter()


def spaced(count: int, most: int | None) -> list[int]:
    """At most ``most`` indices, spread evenly, since annotations are often sorted by scene."""
    taken = min(count, most or count)
    return [index * count // taken for index in range(taken)]
