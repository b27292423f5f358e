"""Low-rank adapters, through peft. They last for one stage, so that a checkpoint is always a plain model."""

from pydantic import PositiveFloat, PositiveInt
from torch import nn

from geodit.settings import Settings

ADAPTED = ("core.", "text.")
"""The modules whose matrices get adapters. The text canvas is one, since new tokens must be learned."""


class LoRA(Settings):
    """The change of each matrix has this ``rank``, and is scaled by ``alpha`` / ``rank``."""

    rank: PositiveInt = 16
    alpha: PositiveFloat = 32


def is_adaptable(name: str) -> bool:
    """Whether a checkpoint's tensor belongs to what a backbone brings and adapters stand in for."""
    return name.removeprefix("network.").startswith(ADAPTED) and "lora_" not in name


def matrices(network: nn.Module) -> dict[str, nn.Linear | nn.Embedding]:
    """Those that get an adapter."""
    modules = network.named_modules()
    return {n: it for n, it in modules if n.startswith(ADAPTED) and isinstance(it, nn.Linear | nn.Embedding)}


def attach(network: nn.Module, lora: LoRA) -> None:
    from peft import LoraConfig, inject_adapter_in_model

    config = LoraConfig(r=lora.rank, lora_alpha=lora.alpha, target_modules=[*matrices(network)])  # type: ignore[arg-type, unused-ignore]
    # Given the network itself, peft would take its ``config`` for one of transformers.
    inject_adapter_in_model(config, nn.ModuleDict(dict(network.named_children())))


def merge(network: nn.Module) -> None:
    """Add each adapter to its matrix, in fp32, and remove it."""
    from peft.tuners.lora import LoraLayer

    for name, module in list(network.named_modules()):
        if isinstance(module, LoraLayer):
            base = module.get_base_layer()
            dtype = next(base.parameters()).dtype
            network.get_submodule(name).float()
            module.merge()
            network.set_submodule(name, base.to(dtype))
