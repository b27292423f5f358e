"""Linear layers for inference on an x86 CPU, their weights stored in the order that oneDNN reads them.

torch reorders a plain weight on every call in bf16, and in fp32 uses a library that is slower on AMD.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

USUAL_ROWS = 100
"""The rows of input that oneDNN chooses the order for. It serves other numbers as well."""


class Fused(nn.Module):
    """What an ``nn.Linear`` computes, without gradients; and ``then`` "gelu" in the same pass, if asked."""


class PackedLinear(Fused):
    """Exact but for rounding. Its state is that of the plain layer."""

    def __init__(self, plain: nn.Linear) -> None:
        super().__init__()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(plain.weight.detach(), USUAL_ROWS)
        self.offset = None if plain.bias is None else plain.bias.detach().clone()

    def forward(self, x: Tensor, then: str = "none") -> Tensor:
        approximation = "tanh" if then == "gelu" else ""
        return torch.ops.mkldnn._linear_pointwise(x, self.packed, self.offset, then, [], approximation)

    def _save_to_state_dict(self, destination: dict[str, Any], prefix: str, keep_vars: bool) -> None:
        destination[f"{prefix}weight"] = self.packed.to_dense()
        if self.offset is not None:
            destination[f"{prefix}bias"] = self.offset


def can_pack(device: torch.device, dtype: torch.dtype) -> bool:
    return (
        device.type == "cpu"
        and torch.backends.mkldnn.is_available()
        and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
        and (dtype == torch.float32 or torch.ops.mkldnn._is_mkldnn_bf16_supported())
    )


def pack(module: nn.Module) -> None:
    """Replace each linear layer in a module. It can't be trained, moved or converted afterwards."""
    join(module)
    for parent in [*module.modules()][::-1]:
        for name in [name for name, child in parent.named_children() if type(child) is nn.Linear]:
            setattr(parent, name, PackedLinear(getattr(parent, name)))


def join(module: nn.Module) -> None:
    """Make one linear layer of each group that a module lists as ``siblings``: those with the same input."""
    for parent in [*module.modules()]:
        for names in (names for names in getattr(parent, "siblings", ()) if hasattr(parent, names[0])):
            parts = [getattr(parent, name) for name in names]
            whole = nn.Linear(parts[0].in_features, 1, bias=False, device="meta")
            for kind in ("weight", "bias") if parts[0].bias is not None else ("weight",):
                setattr(whole, kind, nn.Parameter(torch.cat([getattr(part, kind) for part in parts]), False))
            for name in names:
                delattr(parent, name)
            parent.add_module("+".join(names), whole)


def side_by_side(parent: nn.Module, names: tuple[str, ...], x: Tensor) -> Tensor:
    """The outputs of sibling layers, one after another along the last axis."""
    if (joined := parent._modules.get("+".join(names))) is not None:
        return joined(x)
    return torch.cat([getattr(parent, name)(x) for name in names], dim=-1)


def with_gelu(layer: nn.Module, x: Tensor) -> Tensor:
    """A linear layer, then the tanh GELU, which on a CPU takes almost as long unless the two are fused."""
    if isinstance(layer, Fused):
        return layer(x, "gelu")
    if (
        not torch.is_grad_enabled()
        and x.dtype == layer.weight.dtype == torch.bfloat16
        and can_pack(x.device, x.dtype)
    ):
        return torch.ops.mkldnn._linear_pointwise(x, layer.weight, layer.bias, "gelu", [], "tanh")
    return F.gelu(layer(x), approximate="tanh")
