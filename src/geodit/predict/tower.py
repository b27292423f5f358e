"""Scene labels that a model never trained on, through SigLIP-2's text tower."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load, save
from torch import Tensor
from torch.nn import functional as F

from geodit.errors import CheckpointError, GeoditError
from geodit.files import atomic, cache_folder
from geodit.models.checkpoint import read_tokenizer
from geodit.models.hub import Source
from geodit.models.quiet import quiet_transformers

SENTENCES = ("an aerial photo of {}.", "a satellite image of {}.", "{}, seen from above.")
LABELS_AT_ONCE = 16


def weigh_labels(source: Source, pooled: Tensor, labels: Sequence[str]) -> Tensor:
    """The probability [B, len(labels)] of each label, from the vision tower's pooled output [B, D]."""
    weights = source.file("model.safetensors")
    identity = (source.source, weights.resolve().name, weights.stat().st_mtime_ns, SENTENCES)
    paths = {
        label: cache_folder("labels") / hashlib.sha256(repr((identity, label)).encode()).hexdigest()
        for label in labels
    }
    vectors = {label: vector for label, path in paths.items() if (vector := _cached(path)) is not None}
    if new := [label for label in paths if label not in vectors]:
        for label, vector in zip(new, embed_labels(source, new), strict=True):
            vectors[label] = vector
            with suppress(GeoditError), atomic(paths[label], overwrite=True) as scratch:  # only a cache
                scratch.write_bytes(save({"label": vector.clone()}))
    return label_logits(pooled, torch.stack([vectors[label] for label in labels])).softmax(dim=1)


def label_logits(pooled: Tensor, meanings: Tensor) -> Tensor:
    """[B, N] for the pooled output [B, D] and N labels' embeddings."""
    return F.normalize(pooled.float().cpu()) @ meanings.T


def _cached(path: Path) -> Tensor | None:
    try:
        return load(path.read_bytes())["label"]
    except (OSError, SafetensorError):
        return None


@torch.no_grad()
def embed_labels(source: Source, labels: Sequence[str]) -> Tensor:
    """Embeddings [len(labels), D], as long as the model's logit scale."""
    from transformers import SiglipTextConfig, SiglipTextModel

    with safe_open(source.file("model.safetensors"), "pt") as file:
        if "logit_scale" not in (names := file.keys()):
            raise CheckpointError(f"{source.source}: has no text tower, so only trained labels can be used")
        scale = file.get_tensor("logit_scale").exp()
        weights = {name: file.get_tensor(name) for name in names if name.startswith("text_model.")}
    with quiet_transformers():
        config = SiglipTextConfig.from_pretrained(source.file("config.json"))
        tower = SiglipTextModel.from_pretrained(None, config=config, state_dict=weights)
    tokenizer = read_tokenizer(source.file("tokenizer.json"))
    # The tower was trained on lower-case text padded to its full length, and reads its last position.
    tokenizer.enable_padding(length=config.max_position_embeddings)
    tokenizer.enable_truncation(config.max_position_embeddings)
    sentences = [sentence.format(label.lower()) for label in labels for sentence in SENTENCES]
    ids = torch.tensor([encoding.ids for encoding in tokenizer.encode_batch(sentences)])
    vectors = torch.cat([tower(batch).pooler_output for batch in ids.split(LABELS_AT_ONCE)]).float()
    return scale * F.normalize(F.normalize(vectors).unflatten(0, (len(labels), -1)).mean(dim=1))
