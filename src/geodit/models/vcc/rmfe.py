"""The Refined Multi-scale Feature Extraction module after Swin (section 3.2 and Figure 4).

Shapes: B images, N grid features, d the decoder's width.
"""

import torch
from torch import Tensor, nn

from geodit.models.gpt2 import Block
from geodit.models.projector import Standardising
from geodit.models.vcc.config import VCCConfig
from geodit.models.vcc.fpn import FPN


class RMFE(Standardising):
    """Swin's packed maps to [B, 1 + N, d]: the global feature f_g, then the grid features f_m."""

    def __init__(self, config: VCCConfig, encoder_width: int) -> None:
        super().__init__(config.scene.channels(encoder_width))
        self.scene, widths, width = config.scene, config.scene.widths(encoder_width), config.decoder.width
        self.fpn = FPN(widths, config.fpn_width) if config.multi_scale else None
        fused = len(widths) * config.fpn_width if self.fpn else widths[-1]
        self.reduce = (
            nn.Conv2d(fused, width, 3, config.stride, padding=1)
            if config.refine
            else nn.Sequential(nn.AvgPool2d(config.stride), nn.Conv2d(fused, width, 1))
        )
        self.transformer = Block(config.decoder) if config.refine else None
        self.norm = nn.LayerNorm(width)

    def forward(self, features: Tensor, dropout: float = 0) -> Tensor:
        maps = self.scene.unpack(self.scaled(features, dropout))
        fused = self.fpn(maps) if self.fpn else maps[-1].permute(0, 3, 1, 2)
        grid = self.reduce(fused).flatten(2).transpose(1, 2)
        x = torch.cat([grid.mean(dim=1, keepdim=True), grid], dim=1)
        if self.transformer:  # one pass refines both with the same parameters, and neither sees the other
            is_grid = torch.arange(x.size(1), device=x.device) > 0
            x, _ = self.transformer(x, is_grid[:, None] == is_grid)
        return self.norm(x)
