"""The device and precision that suit this machine."""

from typing import Literal

import torch

from geodit.errors import GeoditError
from geodit.models.packed import can_pack

Precision = Literal["fp32", "bf16"]
DTYPES: dict[str, torch.dtype] = {"fp32": torch.float32, "bf16": torch.bfloat16}
INTEGERS = "int8"
"""The precision in which the encoder's products are integers, and all else is as if none were named."""


def choose_device(name: str | None = None) -> torch.device:
    """The named device if it is here; unnamed, CUDA, then MPS, then the CPU."""
    counts = {
        "cuda": torch.cuda.device_count() if torch.cuda.is_available() else 0,
        "mps": int(torch.backends.mps.is_available()),
        "cpu": 1,
    }
    present = [kind for kind, count in counts.items() if count]
    kind, _, index = (name or present[0]).partition(":")
    if kind not in present or (index and not (index.isdecimal() and int(index) < counts[kind])):
        raise GeoditError(f"device {name!r} is not available here; choose from {', '.join(present)}")
    return torch.device(name or kind)


def choose_precision(device: torch.device, name: str | None = None) -> Precision:
    """That of floating point: as named, or else bf16 only where the hardware computes it natively."""
    if name not in (None, INTEGERS, *DTYPES):
        raise GeoditError(f"unknown precision {name!r}; choose from {', '.join(DTYPES)}, {INTEGERS}")
    fast = name == "bf16" if name in DTYPES else _has_native_bf16(device)
    return "bf16" if fast else "fp32"


def choose_integers(device: torch.device, name: str | None, prepared: bool) -> bool:
    """Whether the encoder runs in integers: by default, wherever it is ``prepared`` to and the device can."""
    possible = prepared and can_pack(device, torch.float32)
    if name == INTEGERS and not possible:
        lacking = "an x86 CPU with AVX2 as its device" if prepared else "a model whose recipe has int8 = true"
        raise GeoditError(f"the precision {INTEGERS} needs {lacking}")
    return possible and name in (None, INTEGERS)


def _has_native_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    # Without these instructions oneDNN emulates bf16, far more slowly than it computes fp32.
    return (
        device.type == "cpu"
        and torch.backends.cpu.get_cpu_capability() == "AVX512"
        and torch.cpu._is_avx512_bf16_supported()
    )
