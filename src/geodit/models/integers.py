"""The encoder's linear layers in 8-bit integers, which an x86 CPU multiplies twice as fast as bf16.

Plain quantisation ruins SigLIP's features, since a few channels are up to a thousand times as large as the
rest. So each channel is centred and scaled by a range that was measured in training, the weights take over
a part of that scale (SmoothQuant, Xiao et al. 2023), and the widest channels of each MLP stay in floating
point. No scale depends on an image's batch.
"""

from collections.abc import Iterable, Iterator
from functools import cache

import torch
from torch import Tensor, nn

from geodit.errors import CheckpointError
from geodit.models.packed import USUAL_ROWS, Fused, join
from geodit.models.siglip import SigLIP, View

STRENGTH = 0.6
"""The power of a channel's range in its scale. At 1, channels that seldom fire would be clipped."""
WIDEST = 32
"""How many channels of an MLP's hidden layer stay in floating point, at most."""
LINEARS = ("self_attn.q_proj+k_proj+v_proj", "self_attn.out_proj", "mlp.fc1", "mlp.fc2")
"""Those of a joined layer, in the order of the ranges."""


class IntegerLinear(Fused):
    """An ``nn.Linear`` for inputs with ``ranges`` [3, channels]: each one's least, mean and most."""

    def __init__(self, plain: nn.Linear, ranges: Tensor, widest: int = 0) -> None:
        super().__init__()
        weight, (least, mean, most) = plain.weight.detach().float(), ranges.float()
        span, reach = (most - least).clamp(min=1e-3), weight.square().sum(dim=0).sqrt().clamp(min=1e-6)
        self.wide = (span * reach).topk(widest).indices
        self.wide_weight = plain.weight.detach()[:, self.wide].T.contiguous()
        narrow = torch.ones_like(span).index_fill(0, self.wide, 0)
        step = span**STRENGTH / reach ** (1 - STRENGTH)
        step *= (narrow * span / step).max() / 255
        zero = 127.5 - (most + least) / 2 / step
        self.gain, self.shift = 1 / step, zero + 0.5  # the half makes truncation round

        exact = weight @ (narrow * mean) + plain.bias.detach().float()
        weight = weight * (narrow * step)
        self.scales = nn.Buffer((weight.abs().amax(dim=1) / weight_levels()).clamp(min=1e-12))
        weight.div_(self.scales[:, None]).round_()
        # The bias takes up the shift, and what rounding the weights does to a mean input.
        self.offset = nn.Buffer(exact - self.scales * (weight @ (mean / step + zero)))
        self.packed = _packed(weight.to(torch.int8))
        self.zeros = torch.zeros(len(weight), dtype=torch.long)

    def forward(self, x: Tensor, then: str = "none") -> Tensor:
        # Converting by way of int32 takes half as long as going straight to bytes.
        levels = torch.addcmul(self.shift, x.float(), self.gain).clamp_(0, 255).int().to(torch.uint8)
        y = _product(levels, self.packed, self.scales, self.zeros, self.offset, x.dtype, then)
        if len(self.wide):
            y.flatten(0, -2).addmm_(x.flatten(0, -2).index_select(1, self.wide), self.wide_weight)
        return y


@cache
def weight_levels() -> int:
    """The largest weight. Without VNNI, pairs of products are added in 16 bits, and saturate.

    Up to 63 they never would. But inputs are centred and few weights are large, so 100 has the least error.
    """
    weight, x = torch.full((64, 64), 127, dtype=torch.int8), torch.full((16, 64), 255, dtype=torch.uint8)
    y = _product(x, _packed(weight), torch.ones(64), torch.zeros(64, dtype=torch.long), None, torch.float32)
    return 127 if (y == 64 * 127 * 255).all() else 100


@torch.enable_grad()  # so that no layer is fused with its GELU, past its hook
def measure_ranges(encoder: SigLIP, batches: Iterable[tuple[Tensor, View]]) -> Tensor:
    """The least, mean and most [3, channels] of all that enters the linear layers, for batches of pixels."""
    seen: dict[nn.Module, list[Tensor]] = {linear: [] for linear in _measured(encoder)}

    def note(linear: nn.Module, inputs: tuple[Tensor]) -> None:
        x = inputs[0].detach().flatten(0, 1).float()
        seen[linear].append(torch.stack([x.amin(dim=0), x.mean(dim=0), x.amax(dim=0)]).cpu())

    hooks = [linear.register_forward_pre_hook(note) for linear in seen]
    try:
        for pixels, view in batches:
            encoder(pixels, view.model_copy(update={"pooled": True}))  # which needs every layer
    finally:
        for hook in hooks:
            hook.remove()
    each = torch.cat([torch.stack(own) for own in seen.values()], dim=2)
    return torch.stack([each[:, 0].amin(dim=0), each[:, 1].mean(dim=0), each[:, 2].amax(dim=0)])


def quantise(encoder: SigLIP, ranges: Tensor) -> None:
    """Replace the linear layers of a tower's Transformer layers. It can't be trained or moved afterwards."""
    channels = [linear.in_features for linear in _measured(encoder)]
    if ranges.shape != (3, sum(channels)):
        raise CheckpointError("the model's ranges for int8 don't fit its encoder; pass --precision fp32")
    own = iter(ranges.split(channels, dim=1))
    for layer in encoder.layers:
        join(layer)
        for name in LINEARS:
            plain = _linear(layer, name)
            widest = min(WIDEST, plain.in_features // 8) * (name == "mlp.fc2")
            layer.set_submodule(name, IntegerLinear(plain, next(own), widest))


def _measured(encoder: SigLIP) -> Iterator[nn.Linear]:
    """Before they are joined, the first of some siblings stands for all."""
    return (_linear(layer, name.partition("+")[0]) for layer in encoder.layers for name in LINEARS)


def _linear(layer: nn.Module, name: str) -> nn.Linear:
    linear = layer.get_submodule(name)
    assert isinstance(linear, nn.Linear)
    return linear


def _packed(weight: Tensor) -> Tensor:
    return torch.ops.onednn.qlinear_prepack(weight, [USUAL_ROWS, weight.size(1)])


def _product(
    x: Tensor,
    packed: Tensor,
    scales: Tensor,
    zeros: Tensor,
    offset: Tensor | None,
    dtype: torch.dtype,
    then: str = "none",
) -> Tensor:
    approximation = "tanh" if then == "gelu" else ""
    return torch.ops.onednn.qlinear_pointwise(
        x, 1.0, 0, packed, scales, zeros, offset, 1.0, 0, dtype, then, [], approximation
    )
