"""Tensors in safetensors files, several where one would be too large."""

import hashlib
import json
from collections.abc import Callable, Container, Iterable, Mapping
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from geodit.errors import CheckpointError
from geodit.files import atomic

SHARD_BYTES = 4 * 10**9


def digest_of(tensors: Iterable[Tensor], settings: str = "") -> str:
    digest = hashlib.sha256(settings.encode())
    for tensor in tensors:
        digest.update(tensor.cpu().flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()


def write_tensors(path: Path, tensors: Mapping[str, Tensor], metadata: dict[str, str] | None = None) -> None:
    """Replace a safetensors file atomically."""
    with atomic(path, overwrite=True) as scratch:
        scratch.touch()
        usual = scratch.stat().st_mode  # safetensors leaves a file that only its owner can read
        try:
            save_file({name: tensor.contiguous() for name, tensor in tensors.items()}, scratch, metadata)
        except SafetensorError as error:
            raise OSError(str(error)) from error
        scratch.chmod(usual)


def read_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    """A file's tensors, which take memory only as they are used, and its metadata."""
    try:
        with safe_open(path, "pt") as file:
            return {name: file.get_tensor(name) for name in file.keys()}, file.metadata() or {}  # noqa: SIM118 (not a dict)
    except (SafetensorError, OSError) as error:
        raise CheckpointError(f"{path}: is damaged or cut short: {error}") from error


def write_shards(
    path: Path, tensors: Mapping[str, Tensor], dtype: torch.dtype, as_they_are: Container[str] = ()
) -> None:
    """Write floats as ``dtype``, one shard at a time. The first is ``path``, which lists the rest."""
    shards: list[list[str]] = [[]]
    filled = 0
    for name, tensor in tensors.items():
        size = tensor.numel() * dtype.itemsize
        if filled and filled + size > SHARD_BYTES:
            shards.append([])
            filled = 0
        shards[-1].append(name)
        filled += size
    others = [path.with_stem(f"{path.stem}-{number:05}") for number in range(2, len(shards) + 1)]
    for stale in set(path.parent.glob(f"{path.stem}-{'[0-9]' * 5}{path.suffix}")) - {*others}:
        stale.unlink()
    listing = {"shards": json.dumps([each.name for each in others])} if others else None
    for file, names in zip([path, *others], shards, strict=True):
        floats = {name for name in names if tensors[name].is_floating_point() and name not in as_they_are}
        cast = {name: tensors[name].to("cpu", dtype if name in floats else None) for name in names}
        write_tensors(file, cast, listing if file == path else None)


def read_shards(file: Callable[[str], Path], first: str) -> dict[str, Tensor]:
    """What ``write_shards`` wrote. ``file`` finds a file by its name."""
    tensors, metadata = read_tensors(file(first))
    for name in json.loads(metadata.get("shards", "[]")):
        tensors |= read_tensors(file(Path(name).name))[0]
    return tensors
