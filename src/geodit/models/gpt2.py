"""GPT-2, which VCC-DiffNet's decoder and ClipCap are built on. It reads the published weights as they are.

Shapes: R rows of L positions, d the width.
"""

from typing import Self

import torch
from pydantic import PositiveInt, model_validator
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn import functional as F

from geodit.errors import CheckpointError
from geodit.models.core import KeysValues, attend
from geodit.models.hub import Source
from geodit.models.published import expecting, renamed
from geodit.settings import Settings

_RENAMED = {
    "transformer.": "",
    "attn.c_attn": "qkv",
    "attn.c_proj": "attn_out",
    "mlp.c_fc": "mlp_in",
    "mlp.c_proj": "mlp_out",
}


class GPT2Config(Settings):
    """The size of the Transformer. The defaults are those of the smallest published GPT-2."""

    width: PositiveInt = 768
    layers: PositiveInt = 12
    heads: PositiveInt = 12

    @model_validator(mode="after")
    def _divisible(self) -> Self:
        if self.width % self.heads:
            raise ValueError("width must be a multiple of heads")
        return self


def mix(q: Tensor, k: Tensor, v: Tensor, visible: Tensor | None = None) -> Tensor:
    """Attention of queries [R, heads, L, head width] over keys and values, as [R, L, d].

    ``visible`` says which pairs see each other, or is added to their scores.
    """
    return attend(q, k, v, visible).transpose(1, 2).flatten(2)


def faint(inputs: int, outputs: int, bias: bool = True) -> nn.Linear:
    """A layer that adds to the residual stream. It starts small, so that the tokens are not drowned."""
    layer = nn.Linear(inputs, outputs, bias)
    layer.weight.data *= 0.2
    if bias:
        nn.init.zeros_(layer.bias)
    return layer


class Block(nn.Module):
    """Self-attention, then an MLP, each after a layer norm: [R, L, d] to the same."""

    def __init__(self, config: GPT2Config) -> None:
        super().__init__()
        width, self.heads = config.width, config.heads
        self.ln_1, self.ln_2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.attn_out = nn.Linear(width, 3 * width), faint(width, width)
        self.mlp_in, self.mlp_out = nn.Linear(width, 4 * width), faint(4 * width, width)

    def forward(
        self, x: Tensor, visible: Tensor | None, past: KeysValues | None = None
    ) -> tuple[Tensor, KeysValues]:
        mixed, cache = self.self_attention(self.ln_1(x), visible, past)
        x = x + mixed
        return x + self.feed_forward(self.ln_2(x)), cache

    def self_attention(
        self, normed: Tensor, visible: Tensor | None, past: KeysValues | None = None
    ) -> tuple[Tensor, KeysValues]:
        """Its output, and the keys and values [R, heads, positions, head width] with those of the past."""
        q, k, v = self.qkv(normed).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4).unbind()
        if past is not None:
            k, v = torch.cat([past[0], k], dim=2), torch.cat([past[1], v], dim=2)
        return self.attn_out(mix(q, k, v, visible)), (k, v)

    def feed_forward(self, normed: Tensor) -> Tensor:
        inner = self.mlp_in(normed)
        # GPT-2's tanh form is within 0.0005 of the exact one, which is far faster on a CPU in bf16.
        return self.mlp_out(F.gelu(inner, approximate="none" if inner.dtype == torch.bfloat16 else "tanh"))


class GPT2(nn.Module):
    """Embeddings for ``size`` tokens and ``positions`` places, the blocks, and the tied readout."""

    def __init__(self, config: GPT2Config, size: int, positions: int) -> None:
        super().__init__()
        self.config = config
        self.wte, self.wpe = nn.Embedding(size, config.width), nn.Embedding(positions, config.width)
        self.h = nn.ModuleList(Block(config) for _ in range(config.layers))
        self.ln_f = nn.LayerNorm(config.width)
        for table in (self.wte, self.wpe):
            nn.init.normal_(table.weight, std=config.width**-0.5)

    def forward(self, x: Tensor, past: list[KeysValues] | None = None) -> tuple[Tensor, list[KeysValues]]:
        """Causal hidden states of embeddings [R, L, d] that follow ``past``, and the cache that adds them."""
        start = past[0][0].size(2) if past else 0
        end, visible, cache = start + x.size(1), None, []
        if x.size(1) > 1:
            visible = x.new_ones(x.size(1), end, dtype=torch.bool).tril(start)
        x = x + self.wpe.weight[start:end]
        for number, block in enumerate(self.h):
            x, own = block(x, visible, past[number] if past else None)
            cache.append(own)
        return x, cache

    def logits(self, hidden: Tensor) -> Tensor:
        """[..., d] to [..., size]."""
        return F.linear(self.ln_f(hidden), self.wte.weight).float()

    @torch.no_grad()
    def load_pretrained(self, source: Source) -> None:
        """Take a published model's weights. Tokens that it lacks start as the mean of its own."""
        with expecting("GPT-2", source), safe_open(source.file("model.safetensors"), "pt") as file:
            stated = source.config()
            theirs = GPT2Config(width=stated["n_embd"], layers=stated["n_layer"], heads=stated["n_head"])
            if theirs != self.config:
                raise CheckpointError(f"{source.source}: has {theirs}, but the decoder has {self.config}")
            stored = {renamed(name, _RENAMED): name for name in file.keys()}  # noqa: SIM118 (not a dict)
            for name, own in self.named_parameters():
                tensor = file.get_tensor(stored[name])
                if name == "wte.weight":
                    own.copy_(tensor.mean(dim=0))[: len(tensor)] = tensor[: len(own)]
                else:  # its linear layers are stored transposed
                    own.copy_(tensor[: len(own)] if name == "wpe.weight" else tensor.t())
