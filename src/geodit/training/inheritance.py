"""The weights that a new model takes from the one that it starts from."""

import torch
from torch import Tensor

from geodit.errors import CheckpointError
from geodit.models.checkpoint import Checkpoint
from geodit.models.geodit import GeoDiT
from geodit.training.lora import is_adaptable

CANVAS = "network.detector.canvas."
BOX_ROWS = 4
"""A grid's readout has these for the box, and then one for each class."""


def inheritance(parent: Checkpoint, child: Checkpoint) -> dict[str, Tensor]:
    """Those of the same name and shape, with rows for the child's own words and classes."""
    given, own = parent.modules().state_dict(), child.modules().state_dict()
    if isinstance(child.network, GeoDiT) and isinstance(parent.network, GeoDiT):
        given |= _with_new_words(parent.network, child.network)
    old, new = parent.manifest.learned.classes, child.manifest.learned.classes
    if old != new and f"{CANVAS}read_draft.bias" in given:
        places = {label.lower(): BOX_ROWS + index for index, label in enumerate(old)}
        for name in [name for name in given if name.startswith(f"{CANVAS}read_")]:
            table = given[name]  # a new class starts as the mean of the old ones: as any object at all
            rows = [
                table[places[label.lower()]] if label.lower() in places else table[BOX_ROWS:].mean(dim=0)
                for label in new
            ]
            given[name] = torch.stack([*table[:BOX_ROWS], *rows])
    elif old != new:
        given = {name: tensor for name, tensor in given.items() if not name.startswith(CANVAS)}
    given = {
        name: tensor for name, tensor in given.items() if name in own and own[name].shape == tensor.shape
    }
    if not any(name.startswith("network.") and tensor.ndim > 1 for name, tensor in given.items()):
        raise CheckpointError(
            f"{parent.name}: none of its weights has the shape that the recipe's model needs"
        )
    return given


def take_core(network: GeoDiT, parent: Checkpoint) -> None:
    """Fill what a backbone would."""
    given, own = parent.network.state_dict(), network.state_dict()
    names = list(filter(is_adaptable, own))
    if odd := [name for name in names if name not in given or given[name].shape != own[name].shape]:
        raise CheckpointError(f"{parent.name}: has no {odd[0]} of the shape that the recipe's model needs")
    network.load_state_dict({name: given[name] for name in names}, strict=False, assign=True)


def _with_new_words(parent: GeoDiT, child: GeoDiT) -> dict[str, Tensor]:
    """A new word is embedded and read out as a blend of the pieces that spelled it, of like length."""
    old, new = parent.vocabulary, child.vocabulary
    spellings = [old.encode(new.decode([token])) or [old.end] for token in range(len(old), len(new))]
    tables = {"wte": parent.text.wte.weight, "ff_out": parent.text.ff_out.weight}
    return {
        f"network.text.{name}.weight": torch.cat(
            [table, torch.stack([table[it].sum(dim=0) / len(it) ** 0.5 for it in spellings])]
        )
        for name, table in tables.items()
        if spellings
    }
