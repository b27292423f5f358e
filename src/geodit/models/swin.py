"""VCC-DiffNet's backbone, the Swin Transformer (its equation 5). It reads the published weights as they are.

Shapes: B images, S the side of a stage's map, C its channels, W the side of a window.
"""

from collections.abc import Sequence
from functools import cache
from typing import Self

import torch
from pydantic import BaseModel, PositiveInt, model_validator
from torch import Tensor, nn
from torch.nn import functional as F

from geodit.errors import CheckpointError
from geodit.models.hub import Source
from geodit.models.published import read_frozen
from geodit.models.siglip import View

MEAN, SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
"""ImageNet's, by which every published Swin scales its pixels."""
APART = -100.0
"""What Swin adds to the score of two places that only the shift has brought into one window."""
_RENAMED = {
    "swin.": "",
    "embeddings.patch_embeddings.projection": "patch_embedding",
    "embeddings.": "",
    "encoder.layers": "stages",
    "attention.self.": "",
    "attention.output.dense": "out",
    "intermediate.dense": "fc1",
    "output.dense": "fc2",
}


class Pyramid(View):
    """A view of Swin: ``layers`` are its stages, and ``grid`` is the side of the last one's map.

    Attributes:
        finest: Maps with a greater side are averaged down to this one. At 224 px, 56 keeps them whole.
    """

    finest: PositiveInt

    @model_validator(mode="after")
    def _nested(self) -> Self:
        if self.pooled or self.finest % self.grid or (self.finest // self.grid).bit_count() > 1:
            raise ValueError("a pyramid has no pooled output, and finest must be grid times a power of 2")
        return self

    @property
    def sides(self) -> list[int]:
        """The side of each stage's map."""
        return [min(self.finest, self.grid << (self.layers[-1] - stage)) for stage in self.layers]

    def widths(self, first: int) -> list[int]:
        """The channels of each map, given those of Swin's first stage."""
        return [first << (stage - 1) for stage in self.layers]

    def channels(self, first: int) -> int:
        """The channels of a packed token."""
        return sum(self._shares(first))

    def pack(self, maps: Sequence[Tensor]) -> Tensor:
        """Maps [B, C, S, S] as features [B, grid * grid, channels]: a token holds all that lies under it."""
        folded = [F.pixel_unshuffle(each, each.size(2) // self.grid) for each in maps]
        return torch.cat(folded, dim=1).flatten(2).transpose(1, 2)

    def unpack(self, features: Tensor) -> list[Tensor]:
        """The maps again, as [B, S, S, C]."""
        parts, maps = features.split(self._shares(features.size(2) // self.channels(1)), dim=2), []
        for part, side in zip(parts, self.sides, strict=True):
            fold = side // self.grid
            squares = part.reshape(len(part), self.grid, self.grid, -1, fold, fold)
            maps.append(squares.permute(0, 1, 4, 2, 5, 3).reshape(len(part), side, side, -1))
        return maps

    def mean(self, features: Tensor) -> Tensor:
        """Each map's mean in turn, so that a fine one counts for no more than its channels."""
        return torch.cat([each.mean(dim=(0, 1, 2)) for each in self.unpack(features.float())])

    def _shares(self, first: int) -> list[int]:
        return [c * (side // self.grid) ** 2 for c, side in zip(self.widths(first), self.sides, strict=True)]


class Shape(BaseModel):
    """The backbone's size, under the names and defaults of transformers' SwinConfig."""

    embed_dim: int = 96
    depths: tuple[int, ...] = (2, 2, 6, 2)
    num_heads: tuple[int, ...] = (3, 6, 12, 24)
    window_size: int = 7
    mlp_ratio: float = 4
    image_size: int = 224
    patch_size: int = 4
    layer_norm_eps: float = 1e-5


class Block(nn.Module):
    """Attention within windows, which may be shifted by half their side: [B, S * S, C] to the same."""

    def __init__(self, shape: Shape, width: int, heads: int, shifted: bool) -> None:
        super().__init__()
        self.window, self.heads, self.shifted = shape.window_size, heads, shifted
        self.layernorm_before = nn.LayerNorm(width, shape.layer_norm_eps)
        self.query, self.key, self.value, self.out = (nn.Linear(width, width) for _ in range(4))
        self.relative_position_bias_table = nn.Parameter(torch.zeros((2 * self.window - 1) ** 2, heads))
        self.layernorm_after = nn.LayerNorm(width, shape.layer_norm_eps)
        self.fc1 = nn.Linear(width, int(shape.mlp_ratio * width))
        self.fc2 = nn.Linear(int(shape.mlp_ratio * width), width)

    def forward(self, x: Tensor, side: int) -> Tensor:
        shift = self.window // 2 * (self.shifted and side > self.window)
        order, back, offsets, apart = _windows(side, self.window, shift, x.device)
        bias = self.relative_position_bias_table[offsets].permute(2, 0, 1) + apart.to(x.dtype)
        normed = self.layernorm_before(x).index_select(1, order)
        q, k, v = (
            project(normed).view(len(x), len(apart), self.window**2, self.heads, -1).transpose(2, 3)
            for project in (self.query, self.key, self.value)
        )
        mixed = ((q * q.size(4) ** -0.5) @ k.mT + bias).softmax(dim=4) @ v
        x = x + self.out(mixed.transpose(2, 3).reshape(x.shape)).index_select(1, back)
        return x + self.fc2(F.gelu(self.fc1(self.layernorm_after(x))))


class PatchMerging(nn.Module):
    """[B, S * S, C] to [B, S * S / 4, 2 C]."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(4 * width)
        self.reduction = nn.Linear(4 * width, 2 * width, bias=False)

    def forward(self, x: Tensor, side: int) -> Tensor:
        squares = x.view(len(x), side // 2, 2, side // 2, 2, -1).permute(0, 1, 3, 4, 2, 5)
        return self.reduction(self.norm(squares.flatten(3).flatten(1, 2)))


class Stage(nn.Module):
    """A stage's blocks, and the merging that leads to the next."""

    def __init__(self, shape: Shape, index: int) -> None:
        super().__init__()
        width, heads = shape.embed_dim << index, shape.num_heads[index]
        self.blocks = nn.ModuleList(Block(shape, width, heads, n % 2 > 0) for n in range(shape.depths[index]))
        self.downsample = PatchMerging(width) if index + 1 < len(shape.depths) else None


class Swin(nn.Module):
    """The backbone."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.patch_embedding = nn.Conv2d(3, shape.embed_dim, shape.patch_size, stride=shape.patch_size)
        self.norm = nn.LayerNorm(shape.embed_dim)
        self.stages = nn.ModuleList(Stage(shape, index) for index in range(len(shape.depths)))

    @classmethod
    def pretrained(cls, source: Source, view: Pyramid, dtype: torch.dtype) -> Self:
        """The frozen backbone of a published Swin model, checked against the view that it must serve."""
        swin = read_frozen("Swin", source, lambda it: cls(Shape.model_validate(it)), _RENAMED, dtype)
        shape, last = swin.shape, view.layers[-1]
        stride = shape.patch_size << (last - 1)
        if last > len(shape.depths) or view.size != stride * view.grid or view.grid % shape.window_size:
            raise CheckpointError(
                f"{source.source}: has {len(shape.depths)} stages, patches of {shape.patch_size} pixels and "
                f"windows of {shape.window_size} patches, which can't give the view {view}"
            )
        return swin

    def forward(self, pixels: Tensor, view: Pyramid) -> Tensor:
        """RGB bytes [B, size, size, 3] to the stages' maps, packed as [B, grid * grid, channels]."""
        weight = self.patch_embedding.weight
        mean, spread = 255 * torch.tensor([MEAN, SPREAD], device=weight.device)
        scaled = ((pixels.to(weight.device) - mean) / spread).to(weight.dtype)
        patches = self.patch_embedding(scaled.permute(0, 3, 1, 2))
        x, side, maps = self.norm(patches.flatten(2).transpose(1, 2)), patches.size(2), []
        for number, stage in enumerate(self.stages[: view.layers[-1]], start=1):
            assert isinstance(stage, Stage)
            for block in stage.blocks:
                x = block(x, side)
            if number in view.layers:
                kept = F.layer_norm(x, x.shape[-1:]) if view.normalise else x
                whole = kept.unflatten(1, (side, side)).permute(0, 3, 1, 2)
                maps.append(F.avg_pool2d(whole, max(side // view.finest, 1)))
            if stage.downsample and number < view.layers[-1]:
                x, side = stage.downsample(x, side), side // 2
        return view.pack(maps)


@cache
@torch.inference_mode(False)  # what is remembered here may serve training later
def _windows(side: int, window: int, shift: int, device: torch.device) -> tuple[Tensor, ...]:
    """How a map is cut into N windows after a cyclic shift.

    Returns:
        The places [S * S] window by window, and the inverse of that order; each pair's row [W * W, W * W]
        in the table of relative positions; and what keeps pairs apart [N, 1, W * W, W * W].
    """
    places = torch.arange(side**2, device=device).view(side, side).roll((-shift, -shift), (0, 1))
    order = places.view(-1, window, side // window, window).transpose(1, 2).reshape(-1, window**2)
    wrapped = 2 * (order // side < shift) + (order % side < shift)
    apart = APART * (wrapped[:, None, :, None] != wrapped[:, None, None])
    within = torch.arange(window**2, device=device)
    code = within // window * (2 * window - 1) + within % window
    return order.flatten(), order.flatten().argsort(), code[:, None] - code + code[-1], apart
