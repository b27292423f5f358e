"""The generative core: a bidirectional Transformer of LLaDA's architecture (GeoDiT's equations 3 and 4).

Parameters carry LLaDA's names. Shapes: B inputs, P prefix positions, R rows of a canvas, L positions
in a row, d the width.
"""

from dataclasses import dataclass
from typing import Literal, Self

import torch
from pydantic import PositiveFloat, PositiveInt, model_validator
from torch import Tensor, nn
from torch.nn import functional as F

from geodit.models.packed import side_by_side
from geodit.settings import Settings

KeysValues = tuple[Tensor, Tensor]

SHORT = 256
"""Up to this many keys, plain products train three times as fast on a CPU as torch's fused attention."""


class CoreConfig(Settings):
    """The core's size, and who sees whom.

    Attributes:
        attention: With "full", as in the paper, everything sees everything and is computed at every step.
            With "prefix", image and prompt don't see the answer and are computed once.
    """

    width: PositiveInt
    layers: PositiveInt
    heads: PositiveInt
    kv_heads: PositiveInt | None = None
    mlp_width: PositiveInt
    rope_theta: PositiveFloat = 500_000
    norm_eps: PositiveFloat = 1e-5
    attention: Literal["full", "prefix"] = "prefix"

    @model_validator(mode="after")
    def _divisible(self) -> Self:
        if self.width % (2 * self.heads) or self.heads % (self.kv_heads or 1):
            raise ValueError("width must be a multiple of twice the heads, and heads of kv_heads")
        return self


@dataclass(frozen=True)
class Prefix:
    """Image and prompt: embeddings [B, P, d], which of them are not padding [B, P], and any cache.

    A lexicon's ``gist`` [B, 1, d] is for canvases to add to what enters the core and to what leaves it.
    """

    embeddings: Tensor
    valid: Tensor
    cache: list[KeysValues] | None = None
    gist: Tensor | None = None

    def gist_for(self, owners: Tensor | None) -> Tensor | float:
        if self.gist is None:
            return 0
        return self.gist if owners is None else self.gist.index_select(0, owners)


class RMSNorm(nn.Module):
    def __init__(self, config: CoreConfig) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(config.width))
        self.eps = config.norm_eps

    def forward(self, x: Tensor) -> Tensor:
        return F.rms_norm(x, x.shape[-1:], self.weight.to(x.dtype), self.eps)


class Block(nn.Module):
    """Attention with rotary positions, then SwiGLU, each after an RMS norm. Nothing has a bias."""

    siblings = (("q_proj", "k_proj", "v_proj"), ("ff_proj", "up_proj"))

    def __init__(self, config: CoreConfig) -> None:
        super().__init__()
        self.heads, self.head_width = config.heads, config.width // config.heads
        kv_width = self.head_width * (config.kv_heads or config.heads)
        self.attn_norm = RMSNorm(config)
        self.q_proj = nn.Linear(config.width, config.width, bias=False)
        self.k_proj = nn.Linear(config.width, kv_width, bias=False)
        self.v_proj = nn.Linear(config.width, kv_width, bias=False)
        self.attn_out = nn.Linear(config.width, config.width, bias=False)
        self.ff_norm = RMSNorm(config)
        self.ff_proj = nn.Linear(config.width, config.mlp_width, bias=False)
        self.up_proj = nn.Linear(config.width, config.mlp_width, bias=False)
        self.ff_out = nn.Linear(config.mlp_width, config.width, bias=False)

    def forward(
        self,
        x: Tensor,
        angles: Tensor | None,
        visible: Tensor | None,
        past: KeysValues | None = None,
        only_keys: bool = False,
    ) -> tuple[Tensor, KeysValues]:
        """The new states, unless ``only_keys``; and keys and values, each [R, L, kv heads, head width]."""
        heads = side_by_side(self, self.siblings[0], self.attn_norm(x)).unflatten(2, (-1, self.head_width))
        shared = (heads.size(2) - self.heads) // 2
        turning, v = heads.split([self.heads + shared, shared], dim=2)
        q, k = _rotated(turning, angles).split([self.heads, shared], dim=2)
        own = k, v
        if only_keys:
            return x, own
        if past is not None:
            k, v = torch.cat([past[0], k], dim=1), torch.cat([past[1], v], dim=1)
        mixed = attend(q.transpose(1, 2), k.transpose(1, 2), v.transpose(1, 2), visible)
        x = x + self.attn_out(mixed.transpose(1, 2).flatten(2))
        gate, up = side_by_side(self, self.siblings[1], self.ff_norm(x)).chunk(2, dim=2)
        return x + self.ff_out(F.silu(gate) * up), own


class Core(nn.Module):
    """The stack of blocks. It knows embeddings only: each canvas brings its own, and its own readout."""

    def __init__(self, config: CoreConfig) -> None:
        super().__init__()
        self.config = config
        self.blocks = nn.ModuleList(Block(config) for _ in range(config.layers))
        self.ln_f = RMSNorm(config)

    def prefix(self, embeddings: Tensor, valid: Tensor | None = None) -> Prefix:
        """Make image and prompt ready for any number of passes."""
        valid = embeddings.new_ones(embeddings.shape[:2], dtype=torch.bool) if valid is None else valid
        if self.config.attention == "full":
            return Prefix(embeddings, valid)
        x, cache = embeddings, []
        angles, visible = self._angles(_positions(valid)), valid[:, None, None]
        for block in self.blocks:
            x, own = block(x, angles, visible, only_keys=block is self.blocks[-1])
            cache.append((own[0].contiguous(), own[1].contiguous()))  # or they keep the queries alive
        return Prefix(embeddings, valid, cache)

    def forward(
        self,
        x: Tensor,
        prefix: Prefix | None = None,
        owners: Tensor | None = None,
        *,
        valid: Tensor | None = None,
        order: Literal["sequence", "causal", "set"] = "sequence",
    ) -> Tensor:
        """Hidden states [R, L, d] of a canvas's embeddings [R, L, d].

        Args:
            prefix: What the canvas follows, if anything.
            owners: The row of the prefix [R] that each row follows; None where they pair up.
            valid: Which positions [R, L] are not padding; None for all.
            order: A "sequence" counts its positions, a "causal" one also sees no later position, and the
                members of a "set" share one position.
        """
        rows, length = x.shape[:2]
        if prefix is None and order == "set":  # one position for all, so there is nothing to rotate
            return self._run(x, None, None if valid is None else valid[:, None, None], None)

        def mine(tensor: Tensor) -> Tensor:
            return tensor if owners is None else tensor.index_select(0, owners)

        valid = x.new_ones(rows, length, dtype=torch.bool) if valid is None else valid
        before = valid[:, :0] if prefix is None else mine(prefix.valid)
        positions = before.sum(dim=1, keepdim=True) + _positions(valid) * (order != "set")
        visible = torch.cat([before, valid], dim=1)[:, None, None]
        past = None
        if prefix is not None and prefix.cache is not None:
            past = [(mine(k), mine(v)) for k, v in prefix.cache]
        elif prefix is not None:
            x = torch.cat([mine(prefix.embeddings), x], dim=1)
            positions = torch.cat([_positions(before), positions], dim=1)
        if order == "causal":
            index = torch.arange(visible.size(3), device=x.device)
            visible = visible & (index <= index[-x.size(1) :, None].clamp(min=before.size(1) - 1))
        return self._run(x, self._angles(positions), visible, past)[:, -length:]

    def _run(
        self, x: Tensor, angles: Tensor | None, visible: Tensor | None, past: list[KeysValues] | None
    ) -> Tensor:
        for number, block in enumerate(self.blocks):
            x, _ = block(x, angles, visible, past[number] if past else None)
        return self.ln_f(x)

    def _angles(self, positions: Tensor) -> Tensor:
        """Cosines and signed sines [2, R, L, 1, head width] of the half-split rotary embedding."""
        half = self.config.width // self.config.heads // 2
        rates = self.config.rope_theta ** -(torch.arange(half, device=positions.device) / half)
        turns = positions[..., None, None] * rates
        cos, sin = turns.cos(), turns.sin()
        return torch.stack([torch.cat([cos, cos], dim=3), torch.cat([-sin, sin], dim=3)])


def attend(q: Tensor, k: Tensor, v: Tensor, visible: Tensor | None) -> Tensor:
    """Scaled dot-product attention on [R, heads, positions, head width], the faster way for its size.

    ``visible`` is a mask, or a bias on the scores.
    """
    grouped = q.size(1) > k.size(1)
    if grouped or not q.is_cpu or k.size(2) > SHORT or not torch.is_grad_enabled():
        return F.scaled_dot_product_attention(q, k, v, visible, enable_gqa=grouped)
    scores = (q * q.size(3) ** -0.5) @ k.transpose(2, 3)
    if visible is not None:
        bias = visible if visible.is_floating_point() else torch.where(visible, 0, -torch.inf)
        scores = scores + bias.to(scores.dtype)
    return scores.softmax(dim=3) @ v


def _positions(valid: Tensor) -> Tensor:
    return valid.cumsum(dim=1) - 1


def _rotated(x: Tensor, angles: Tensor | None) -> Tensor:
    if angles is None:
        return x
    cos, sin = angles.to(x.dtype)
    return torch.addcmul(x * cos, x.roll(x.size(3) // 2, dims=3), sin)
