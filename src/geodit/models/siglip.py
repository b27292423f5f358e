"""The visual backbone, SigLIP-2's vision tower (GeoDiT's equation 1).

It reads the published weights as they are. Unlike the class in transformers, which takes seconds to import,
it runs only as deep as a view needs, at the view's own size.
"""

from collections.abc import Sequence
from typing import Self

import torch
from pydantic import BaseModel, PositiveInt, model_validator
from torch import Tensor, nn
from torch.nn import functional as F

from geodit.errors import CheckpointError
from geodit.models.hub import Source
from geodit.models.packed import side_by_side, with_gelu
from geodit.models.published import read_frozen
from geodit.settings import Settings

RENAMED = {"vision_model.": "", "embeddings.": "", "encoder.": ""}


class View(Settings):
    """One way of looking at an image: everything that decides its features.

    Attributes:
        size: The side in pixels of the square that the image is resized to.
        layers: The layers, from 1, whose outputs are joined channel by channel.
        grid: The side of the grid of tokens that the patches are averaged into.
        pooled: Whether the tower's pooled output is joined to every token too.
        normalise: Whether each output is scaled to zero mean and unit variance per token.
    """

    size: PositiveInt
    layers: tuple[PositiveInt, ...]
    grid: PositiveInt
    pooled: bool = False
    normalise: bool = True

    @model_validator(mode="after")
    def _has_distinct_outputs(self) -> Self:
        if not self.outputs:
            raise ValueError("a view needs a layer or the pooled output")
        if list(self.layers) != sorted({*self.layers}):
            raise ValueError("a view's layers must rise, without repeats")
        return self

    @property
    def outputs(self) -> int:
        return len(self.layers) + self.pooled

    def mean(self, features: Tensor) -> Tensor:
        """One vector [D] for the features [B, tokens, channels] of an image's B crops."""
        return features.float().mean(dim=(0, 1))


class Shape(BaseModel):
    """The tower's size, under the names and defaults of transformers' SiglipVisionConfig."""

    hidden_size: int = 768
    intermediate_size: int = 3072
    num_hidden_layers: int = 12
    num_attention_heads: int = 12
    image_size: int = 224
    patch_size: int = 16
    layer_norm_eps: float = 1e-6


def _mlp(shape: Shape) -> nn.ModuleDict:
    width, inner = shape.hidden_size, shape.intermediate_size
    return nn.ModuleDict({"fc1": nn.Linear(width, inner), "fc2": nn.Linear(inner, width)})


def _feed_forward(mlp: nn.ModuleDict, x: Tensor) -> Tensor:
    return mlp["fc2"](with_gelu(mlp["fc1"], x))


def _attend(q: Tensor, k: Tensor, v: Tensor, heads: int) -> Tensor:
    q, k, v = (part.unflatten(2, (heads, -1)).transpose(1, 2) for part in (q, k, v))
    return F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)


class Projections(nn.ModuleDict):
    siblings = (("q_proj", "k_proj", "v_proj"),)


class Layer(nn.Module):
    """A pre-norm Transformer layer: [B, N, D] to [B, N, D]."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        width = shape.hidden_size
        self.heads = shape.num_attention_heads
        self.layer_norm1 = nn.LayerNorm(width, shape.layer_norm_eps)
        self.self_attn = Projections({f"{n}_proj": nn.Linear(width, width) for n in ("q", "k", "v", "out")})
        self.layer_norm2 = nn.LayerNorm(width, shape.layer_norm_eps)
        self.mlp = _mlp(shape)

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = side_by_side(self.self_attn, *Projections.siblings, self.layer_norm1(x)).chunk(3, dim=2)
        x = x + self.self_attn["out_proj"](_attend(q, k, v, self.heads))
        return x + _feed_forward(self.mlp, self.layer_norm2(x))


class Head(nn.Module):
    """Attention pooling into the space shared with the text tower: [B, N, D] to [B, 1, D]."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.probe = nn.Parameter(torch.zeros(1, 1, shape.hidden_size))
        self.attention = nn.MultiheadAttention(shape.hidden_size, shape.num_attention_heads, batch_first=True)
        self.layernorm = nn.LayerNorm(shape.hidden_size, shape.layer_norm_eps)
        self.mlp = _mlp(shape)

    def forward(self, x: Tensor) -> Tensor:
        # The attention module's own forward takes a strided path that is many times slower on a CPU.
        inputs = self.probe.expand(len(x), -1, -1).contiguous(), x, x
        q, k, v = map(
            F.linear, inputs, self.attention.in_proj_weight.chunk(3), self.attention.in_proj_bias.chunk(3)
        )
        x = self.attention.out_proj(_attend(q, k, v, self.attention.num_heads))
        return x + _feed_forward(self.mlp, self.layernorm(x))


class SigLIP(nn.Module):
    """The vision tower."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.side = shape.image_size // shape.patch_size
        self.patch_embedding = nn.Conv2d(3, shape.hidden_size, shape.patch_size, stride=shape.patch_size)
        self.position_embedding = nn.Embedding.from_pretrained(torch.zeros(self.side**2, shape.hidden_size))
        self.layers = nn.ModuleList(Layer(shape) for _ in range(shape.num_hidden_layers))
        self.post_layernorm = nn.LayerNorm(shape.hidden_size, shape.layer_norm_eps)
        self.head = Head(shape)

    @classmethod
    def pretrained(cls, source: Source, views: Sequence[View], dtype: torch.dtype) -> Self:
        """The frozen tower of a published SigLIP model, checked against the views that it must serve."""
        tower = read_frozen(
            "SigLIP",
            source,
            lambda it: cls(Shape.model_validate(it.get("vision_config", it))),
            RENAMED,
            dtype,
        )
        for view in views:
            if max(view.layers, default=0) > len(tower.layers) or view.size < tower.shape.patch_size:
                raise CheckpointError(
                    f"{source.source}: has {len(tower.layers)} layers and patches of "
                    f"{tower.shape.patch_size} pixels, which can't give the view {view}"
                )
        return tower

    def forward(self, pixels: Tensor, view: View) -> Tensor:
        """RGB bytes [B, size, size, 3] to features [B, grid * grid, outputs * D]."""
        weight = self.patch_embedding.weight
        scaled = (pixels.to(weight.device).permute(0, 3, 1, 2) / 127.5 - 1).to(weight.dtype)
        patches = self.patch_embedding(scaled)
        side = patches.shape[-1]
        x = (patches + self._positions(side)).flatten(2).transpose(1, 2).contiguous()

        def kept(tokens: Tensor) -> Tensor:
            return F.layer_norm(tokens, tokens.shape[-1:]) if view.normalise else tokens

        outputs = []
        for number, layer in enumerate(self.layers[: None if view.pooled else max(view.layers)], start=1):
            x = layer(x)
            if number in view.layers:
                maps = kept(x).unflatten(1, (side, side)).permute(0, 3, 1, 2)
                outputs.append(F.adaptive_avg_pool2d(maps, view.grid).flatten(2).transpose(1, 2))
        if view.pooled:
            outputs.append(kept(self.head(self.post_layernorm(x))).expand(-1, view.grid**2, -1))
        return torch.cat(outputs, dim=2)

    def _positions(self, side: int) -> Tensor:
        """Position embeddings [1, D, side, side], interpolated where the size is not the tower's own."""
        table = self.position_embedding.weight.unflatten(0, (1, self.side, self.side)).permute(0, 3, 1, 2)
        if side == self.side:
            return table
        return F.interpolate(table.float(), (side, side), mode="bicubic").to(table.dtype)
