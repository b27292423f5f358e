"""Linear layers for inference on an x86 CPU, their weights stored in the order that oneDNN reads them.

torch reorders a plain weight on every call in bf16, and in fp32 uses a library that is slower on AMD.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

USUAL_ROWS = 100
"""The rows of input that oneDNN chooses the order for. It serves other numbers as well."""


class Joined(nn.Linear):
    """Linear layers with one input, as one."""

    def __init__(self, parts: Sequence[nn.Linear]) -> None:
        self.widths = [part.out_features for part in parts]
        super().__init__(parts[0].in_features, sum(self.widths), bias=False, device="meta")
        self.weight = nn.Parameter(torch.cat([part.weight for part in parts]), requires_grad=False)
        if parts[0].bias is not None:
            self.bias = nn.Parameter(torch.cat([part.bias for part in parts]), requires_grad=False)


class Fused(nn.Module):
    """What an ``nn.Linear`` computes, without gradients; and ``then`` "gelu" in the same pass, if asked."""


class PackedLinear(Fused):
    """Exact but for rounding. Its state is that of the plain layer, or of the plain layers it joins."""

    def __init__(self, plain: nn.Linear) -> None:
        super().__init__()
        self.widths = plain.widths if isinstance(plain, Joined) else [plain.out_features]
        self.packed = torch.ops.mkldnn._reorder_linear_weight(plain.weight.detach(), USUAL_ROWS)
        self.offset = None if plain.bias is None else plain.bias.detach().clone()

    def forward(self, x: Tensor, then: str = "none") -> Tensor:
        approximation = "tanh" if then == "gelu" else ""
        return torch.ops.mkldnn._linear_pointwise(x, self.packed, self.offset, then, [], approximation)

    def _save_to_state_dict(self, destination: dict[str, Any], prefix: str, keep_vars: bool) -> None:
        parent, dot, names = prefix.removesuffix(".").rpartition(".")
        for kind, whole in (("weight", self.packed.to_dense()), ("bias", self.offset)):
            if whole is not None:
                for name, part in zip(names.split("+"), whole.split(self.widths), strict=True):
                    destination[f"{parent}{dot}{name}.{kind}"] = part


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
        for name in [name for name, child in parent.named_children() if type(child) in (nn.Linear, Joined)]:
            setattr(parent, name, PackedLinear(getattr(parent, name)))


def join(module: nn.Module) -> None:
    """Make one linear layer of each group that a module lists as ``siblings``: those with the same input."""
    for parent in [*module.modules()]:
        for names in (names for names in getattr(parent, "siblings", ()) if hasattr(parent, names[0])):
            parent.add_module("+".join(names), Joined([getattr(parent, name) for name in names]))
            for name in names:
                delattr(parent, name)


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
