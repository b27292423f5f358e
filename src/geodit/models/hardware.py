"""The device and precision that suit this machine."""

from typing import Literal

import torch

from geodit.errors import GeoditError

Precision = Literal["fp32", "bf16"]
DTYPES: dict[str, torch.dtype] = {"fp32": torch.float32, "bf16": torch.bfloat16}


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
    """The named precision; unnamed, bf16 only where the hardware computes it natively."""
    if name is not None and name not in DTYPES:
        raise GeoditError(f"unknown precision {name!r}; choose from {', '.join(DTYPES)}")
    fast = name == "bf16" if name else _has_native_bf16(device)
    return "bf16" if fast else "fp32"


def _has_native_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    # Without these instructions oneDNN emulates bf16, far more slowly than it computes fp32.
    return (
        device.type == "cpu"
        and torch.backends.cpu.get_cpu_capability() == "AVX512"
        and torch.cpu._is_avx512_bf16_supported()
    )
