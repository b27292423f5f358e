"""The choice that a phrase makes among the detected objects of its class."""

from collections.abc import Sequence
from dataclasses import replace

import torch

from geodit.boxes import BBox, Box
from geodit.diffusion.decoding import Decoding
from geodit.errors import GeoditError
from geodit.models.checkpoint import Checkpoint
from geodit.predict.reading import in_known_words
from geodit.tasks import prompts

MOST_CHOICES = 20_000
"""How many objects of one class a phrase can choose among."""


def choose(
    checkpoint: Checkpoint, phrase: str, boxes: Sequence[Box], frame: BBox, decoding: Decoding
) -> tuple[Box, ...]:
    """The boxes in a ``frame`` that the phrase means, best first, each score lowered by any doubt."""
    if not boxes:
        return ()
    if len(boxes) > MOST_CHOICES:
        raise GeoditError(
            f"{phrase!r} would choose among {len(boxes)} objects; the limit is {MOST_CHOICES}, so pass --aoi"
        )
    network, (x1, y1, x2, y2) = checkpoint.geodit, frame
    assert network.choice is not None
    prefix = network.prefix([prompts.PHRASE.format(in_known_words(checkpoint, phrase)[0])])
    corners = torch.tensor([[box.bbox for box in boxes]]) - torch.tensor([x1, y1] * 2)
    corners = (corners / torch.tensor([x2 - x1, y2 - y1] * 2)).to(prefix.valid.device)
    valid = prefix.valid.new_ones(corners.shape[:2])
    chances = network.choice.fill(network.core, prefix, corners, valid, decoding)[0].tolist()
    least = min(0.5, max(0.05, *chances))  # where none is likely, the likeliest, unless it is far-fetched
    meant = [replace(box, score=box.score * p) for box, p in zip(boxes, chances, strict=True) if p >= least]
    return tuple(sorted(meant, key=lambda box: -box.score))
