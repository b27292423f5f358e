"""Pretrained word embeddings for prompts, so that a small core understands words that it never trained on."""

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn import functional as F

from geodit.errors import CheckpointError
from geodit.models.hub import Source
from geodit.models.quiet import quiet_transformers


class LexiconConfig(Source):
    """The sentence encoder (BERT's layout) that the embeddings are distilled from, and their width."""

    width: int = 128


class Lexicon(nn.Module):
    """A frozen table of embeddings and a learned map into the core: ids [B, P] to tokens and a gist.

    Each token [B, P, d] is mapped with its two neighbours, and the gist [B, 1, d] pools them all. A small
    core learns to read from these many times sooner than from single words.
    """

    table: Tensor

    def __init__(self, words: int, config: LexiconConfig, width: int) -> None:
        super().__init__()
        inner = 3 * config.width
        self.register_buffer("table", torch.zeros(words, config.width))
        self.trigram = nn.Linear(inner, inner)
        self.token = nn.Linear(inner, width)
        self.gist = nn.Sequential(nn.Linear(2 * inner, inner), nn.GELU(), nn.Linear(inner, width))

    def forward(self, ids: Tensor, valid: Tensor, noise: float = 0) -> tuple[Tensor, Tensor]:
        """``noise`` blurs each word in training, so that its neighbours in meaning come to mean the same."""
        words = self.table[ids]
        if noise:
            words = words + (noise * torch.randn(words.shape) * 2 * torch.rand(*ids.shape, 1)).to(
                words.device
            )
        trigrams = F.pad(words * valid[..., None], (0, 0, 1, 1)).unfold(1, 3, 1).flatten(2)
        x = F.relu(self.trigram(trigrams)) * valid[..., None]
        pooled = F.layer_norm(torch.stack([x.amax(dim=1), x.sum(dim=1)], dim=1), x.shape[-1:])
        gist = self.gist(pooled.flatten(1))[:, None]
        return self.token(x) + gist, gist


def lexicon_tokenizer(config: LexiconConfig) -> Tokenizer:
    """The sentence encoder's tokenizer, without padding or truncation."""
    tokenizer = Tokenizer.from_file(str(config.file("tokenizer.json")))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


@torch.no_grad()
def distil(config: LexiconConfig, tokenizer: Tokenizer) -> Tensor:
    """The table [words, width]: each subword's sentence embedding, reduced to its principal components."""
    from transformers import AutoModel

    config.file("config.json")
    with quiet_transformers():
        encoder = AutoModel.from_pretrained(config.file("model.safetensors").parent).eval()
    if encoder.config.hidden_size < config.width:
        raise CheckpointError(f"{config.source}: its embeddings are narrower than {config.width}")
    first, last = tokenizer.encode("").ids
    words = torch.arange(tokenizer.get_vocab_size())
    sentences = torch.stack([torch.full_like(words, first), words, torch.full_like(words, last)], dim=1)
    vectors = torch.cat([encoder(batch).last_hidden_state.mean(dim=1) for batch in sentences.split(1024)])
    vectors = F.normalize(vectors)
    vectors = vectors - vectors.mean(dim=0)
    axes = torch.linalg.eigh(vectors.T @ vectors).eigenvectors[:, -config.width :]
    return F.normalize(vectors @ axes) * config.width**0.5
