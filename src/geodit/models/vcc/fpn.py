"""The feature pyramid network that fuses Swin's stages, with alignment and concatenation (Figure 4)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class FPN(nn.Module):
    """Maps X_i [B, S_i, S_i, C_i], finest first, to the fused map Y [B, stages * width, S_1, S_1]."""

    def __init__(self, channels: Sequence[int], width: int) -> None:
        super().__init__()
        self.lateral = nn.ModuleList(nn.Linear(each, width) for each in channels)
        self.output = nn.ModuleList(nn.Conv2d(width, width, 3, padding=1) for _ in channels)

    def forward(self, maps: Sequence[Tensor]) -> Tensor:
        above, outputs = None, []
        for x, lateral, output in reversed([*zip(maps, self.lateral, self.output, strict=True)]):
            own = lateral(x).permute(0, 3, 1, 2)
            above = own if above is None else own + _enlarged(above, own.size(2))
            outputs.append(_enlarged(output(above), maps[0].size(1)))
        return torch.cat(outputs[::-1], dim=1)


def _enlarged(x: Tensor, side: int) -> Tensor:
    return x if x.size(2) == side else F.interpolate(x, (side, side), mode="nearest")
