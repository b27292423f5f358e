"""The Interactive Enhanced Decoder (section 3.3 and Figure 5): GPT-2's blocks, bidirectional and conditioned.

Shapes: B images with N grid features, R captions of L tokens, T timesteps, d the width.
"""

from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from geodit.models.gpt2 import GPT2, Block, faint, mix
from geodit.models.hub import Source
from geodit.models.vcc.config import VCCConfig

WAVES = 32
"""How many frequencies describe a timestep."""
LEANINGS = ((-1, 1.5), (1, 1.5), (0, 0.4), (0, 0))
"""Where a head prefers to look, from its own position, and what each position away from there costs."""


@dataclass(frozen=True)
class Condition:
    """All that does not depend on the tokens, computed once for every block and any number of passes.

    Attributes:
        keys_values: W_K f_m and W_V f_m of equation 7 [B, 2 * blocks, heads, N, head width].
        gates: The share of f_g in the two products of equation 6 [B, blocks, 1, 2 d].
        times: The scale and the shift of each block's three norms [T, 6 * blocks, 1, d].
        leaning: What is added to the scores of self-attention [heads, places, places], if anything.
    """

    keys_values: Tensor
    gates: Tensor | None
    times: Tensor
    leaning: Tensor | None


class InteractiveEnhancement(nn.Module):
    """Equation 6: [R, L, d] to the same. W [Z; f_g] is split into the products with Z and with f_g."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.of_tokens, self.norm = faint(width, 2 * width, bias=False), nn.LayerNorm(width)

    def forward(self, z: Tensor, of_image: Tensor) -> Tensor:
        value, gate = (self.of_tokens(z) + of_image).chunk(2, dim=2)
        return self.norm(z + value * F.gelu(gate))


class CrossAttention(nn.Module):
    """The attention of equation 7. Its ``norm`` comes first, under the timestep's scale and shift."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm, self.query, self.out = nn.LayerNorm(width), nn.Linear(width, width), faint(width, width)

    def forward(self, normed: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        queries = self.query(normed).unflatten(2, (keys.size(1), -1)).transpose(1, 2)
        return self.out(mix(queries, keys, values))


class IEDecoder(nn.Module):
    """Each block is enhancement, self-attention, cross-attention and GPT-2's MLP (equations 6 to 8)."""

    def __init__(self, config: VCCConfig, size: int, mask: int) -> None:
        super().__init__()
        self.mask, self.steps, self.nearby = mask, config.noise.steps, config.nearby
        width, layers, places = config.decoder.width, config.decoder.layers, config.lengths.caption
        self.gpt2 = GPT2(config.decoder, size, places)
        self.remaining = nn.Embedding(places, width)
        self.enhancements = nn.ModuleList(
            InteractiveEnhancement(width) for _ in range(layers * config.enhance)
        )
        self.crossings = nn.ModuleList(CrossAttention(width) for _ in range(layers))
        self.of_global = faint(width, 2 * layers * width) if config.enhance else None
        self.of_grid = nn.Linear(width, 2 * layers * width)
        self.of_time = nn.Linear(2 * WAVES, 6 * layers * width)
        nn.init.normal_(self.remaining.weight, std=width**-0.5)
        nn.init.zeros_(self.of_time.weight)
        nn.init.zeros_(self.of_time.bias)

    @torch.no_grad()
    def load_pretrained(self, source: Source) -> None:
        """Take GPT-2's weights, and give each norm of equation 6 the scale that GPT-2 has at its depth."""
        gpt2 = self.gpt2
        gpt2.load_pretrained(source)
        spaced = torch.linspace(0, len(gpt2.wte.weight) - 1, len(gpt2.wpe.weight)).long()
        x = (gpt2.wte.weight[spaced] + gpt2.wpe.weight)[None]
        causal = x.new_ones(x.size(1), x.size(1), dtype=torch.bool).tril()
        for block, enhancement in zip(gpt2.h, self.enhancements, strict=False):
            enhancement.get_parameter("norm.weight").fill_(x.std(dim=2).median())
            x, _ = block(x, causal)

    def condition(self, visual: Tensor) -> Condition:
        """From the RMFE module's output [B, 1 + N, d]."""
        config, places = self.gpt2.config, len(self.remaining.weight)
        grid = self.of_grid(visual[:, 1:]).unflatten(2, (2 * config.layers, config.heads, -1))
        gates = self.of_global(visual[:, 0]).unflatten(1, (config.layers, 1, -1)) if self.of_global else None
        waves = _waves(self.steps, visual.device, visual.dtype)
        times = self.of_time(waves).unflatten(1, (-1, 1, config.width))
        leaning = _leaning(config.heads, places, visual.device, visual.dtype) if self.nearby else None
        return Condition(grid.permute(0, 2, 3, 1, 4), gates, times, leaning)

    def forward(self, tokens: Tensor, lengths: Tensor, t: Tensor, given: Condition, owners: Tensor) -> Tensor:
        """Hidden states [R, L, d] of x_t [R, L], which is padded with masks.

        Attention is concentrated, as in DDCap: a position sees itself and the unmasked tokens.

        Args:
            lengths: The tokens [R] of each caption. A position is told how many follow it.
            t: Each caption's timestep [R], from 1.
            owners: Each caption's image [R].
        """
        places = torch.arange(tokens.size(1), device=tokens.device)
        z = self.gpt2.wte(tokens) + self.gpt2.wpe(places)
        z = z + self.remaining((lengths[:, None] - 1 - places).clamp(min=0))
        visible = (tokens != self.mask)[:, None, None] | (places[:, None] == places)
        if given.leaning is not None:
            visible = given.leaning[:, : len(places), : len(places)].where(visible, -torch.inf)
        image, times = _rows(given.keys_values, owners), iter(_rows(given.times, t - 1))
        gates = () if given.gates is None else _rows(given.gates, owners)

        def timed(normed: Tensor) -> Tensor:
            scale, shift = next(times), next(times)
            return torch.addcmul(normed + shift, normed, scale)

        for n, (block, crossing) in enumerate(zip(self.gpt2.h, self.crossings, strict=True)):
            assert isinstance(block, Block) and isinstance(crossing, CrossAttention)
            if gates:
                z = self.enhancements[n](z, gates[n])
            z = z + block.self_attention(timed(block.ln_1(z)), visible)[0]
            z = z + crossing(timed(crossing.norm(z)), image[2 * n], image[2 * n + 1])
            z = z + block.feed_forward(timed(block.ln_2(z)))
        return z


@cache
@torch.inference_mode(False)  # what is remembered here may serve training later
def _waves(steps: int, device: torch.device, dtype: torch.dtype) -> Tensor:
    """DDCap's description [T, 2 * WAVES] of each timestep."""
    angles = torch.linspace(8000 / steps, 8000, steps)[:, None] * torch.logspace(0, -4, WAVES)
    return F.silu(torch.cat([angles.sin(), angles.cos()], dim=1)).to(device, dtype)


@cache
@torch.inference_mode(False)
def _leaning(heads: int, places: int, device: torch.device, dtype: torch.dtype) -> Tensor:
    """Penalties for distance [heads, places, places]: each head in turn has one of the ``LEANINGS``."""
    offsets, slopes = torch.tensor(LEANINGS * heads)[:heads].T[..., None, None]
    index = torch.arange(places)
    return (-slopes * (index - index[:, None] - offsets).abs()).to(device, dtype)


def _rows(table: Tensor, rows: Tensor) -> tuple[Tensor, ...]:
    """The parts [R, ...] of some rows of a table [rows, parts, ...]. A lone row is not copied."""
    picked = table.expand(len(rows), *table.shape[1:]) if len(table) == 1 else table.index_select(0, rows)
    return picked.unbind(1)
