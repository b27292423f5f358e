"""The MLP projector (GeoDiT's equation 2), and the optional convolutions after it."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from geodit.models.siglip import View


class ProjectorView(View):
    """A view of the encoder, and how its features enter the core. The defaults are the paper's.

    Attributes:
        summary: Whether the mean of the features is one more token.
        positions: Whether each token gets a learned embedding of its place.
        convolutions: How many blocks of depthwise convolution follow the MLP.
    """

    summary: bool = False
    positions: bool = False
    convolutions: int = 0

    @property
    def view(self) -> View:
        """The part that decides the encoder's features."""
        return View(**{name: getattr(self, name) for name in View.model_fields})


class Convolution(nn.Module):
    """A residual block that mixes each token with its neighbours: [B, S, S, d] to the same."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.depthwise = nn.Conv2d(width, width, 3, padding=1, groups=width)
        self.mlp = nn.Sequential(nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width))

    def forward(self, x: Tensor) -> Tensor:
        mixed = self.depthwise(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        return x + self.mlp(F.layer_norm(mixed, mixed.shape[-1:]))


class Standardising(nn.Module):
    """What every projector does first: it centres and scales each of the encoder's channels."""

    centre: Tensor
    scale: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(channels))
        self.register_buffer("scale", torch.ones(channels))

    @torch.no_grad()
    def standardise(self, features: Tensor) -> None:
        """Fit it to a sample [B, N, channels], since a few of an encoder's channels dwarf the others."""
        spread, centre = torch.std_mean(features.float(), dim=(0, 1), correction=0)
        self.centre.copy_(centre)
        self.scale.copy_(1 / (spread + 0.1 * spread.mean()).clamp(min=1e-3))

    def scaled(self, features: Tensor, dropout: float) -> Tensor:
        """``dropout`` is the share of channels that each image loses, as regularisation in training."""
        scale = self.scale.to(features.dtype)
        if dropout:
            scale = F.dropout(scale.expand(len(features), 1, -1), dropout)
        return (features - self.centre.to(features.dtype)) * scale


class Projector(Standardising):
    """Features [B, N, channels] to the core's visual tokens [B, N (+ 1), d]."""

    def __init__(self, config: ProjectorView, encoder_width: int, width: int) -> None:
        channels = config.outputs * encoder_width
        super().__init__(channels)
        self.config = config
        self.mlp = nn.Sequential(nn.Linear(channels, width), nn.GELU(), nn.Linear(width, width))
        self.convolutions = nn.Sequential(*(Convolution(width) for _ in range(config.convolutions)))
        tokens = config.grid**2 + config.summary
        self.places = nn.Parameter(0.1 * torch.randn(tokens, width)) if config.positions else None

    def forward(self, features: Tensor, dropout: float = 0) -> Tensor:
        features = self.scaled(features, dropout)
        x = self.mlp(features).unflatten(1, (self.config.grid, -1))
        x = self.convolutions(x).flatten(1, 2)
        if self.config.summary:
            x = torch.cat([x, self.mlp(features.mean(dim=1, keepdim=True))], dim=1)
        return x if self.places is None else x + self.places.to(x.dtype)

    def summary(self, features: Tensor) -> Tensor:
        """One vector [B, d] for each image."""
        return self.mlp(self.scaled(features.mean(dim=1, keepdim=True), 0))[:, 0]
