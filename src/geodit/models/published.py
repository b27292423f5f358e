"""Reading published backbones as they are, without importing transformers."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
from safetensors import SafetensorError, safe_open
from torch import nn

from geodit.errors import CheckpointError
from geodit.models.hollow import hollow
from geodit.models.hub import Source

Module = TypeVar("Module", bound=nn.Module)

TENSORS_AT_ONCE = 32
"""The file is mapped anew for so many, since what was read stays in memory for as long as it is mapped."""


@contextmanager
def expecting(kind: str, source: Source) -> Iterator[None]:
    """Turn whatever goes wrong in reading a model's files into one error that names its ``kind``."""
    try:
        yield
    except (SafetensorError, ValueError, KeyError, RuntimeError) as error:
        cause = str(error).partition("\n")[0]
        raise CheckpointError(f"{source.source}: is not a whole {kind} model: {cause}") from error


def renamed(name: str, replacements: Mapping[str, str]) -> str:
    """A published tensor's name after each replacement in turn."""
    for theirs, ours in replacements.items():
        name = name.replace(theirs, ours)
    return name


def read_frozen(
    kind: str,
    source: Source,
    build: Callable[[dict[str, Any]], Module],
    replacements: Mapping[str, str],
    dtype: torch.dtype,
) -> Module:
    """The module that ``build`` makes of a model's config, with its weights under our names."""
    with expecting(kind, source):
        config = source.config()
        with hollow():
            module = build(config)
        path, names, weights = source.file("model.safetensors"), [*module.state_dict()], {}
        with safe_open(path, "pt") as file:
            stored = {renamed(name, replacements): name for name in file.keys()}  # noqa: SIM118 (not a dict)
        for start in range(0, len(names), TENSORS_AT_ONCE):
            with safe_open(path, "pt") as file:
                for name in names[start : start + TENSORS_AT_ONCE]:
                    weights[name] = file.get_tensor(stored[name]).to(dtype, copy=True)
        module.load_state_dict(weights, assign=True)
    return module.requires_grad_(False).eval()
