"""A model while one stage trains it: its working copy on the device, and the optimiser."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.optim import AdamW
from torch.utils.checkpoint import checkpoint as recomputed

from geodit.models.checkpoint import Checkpoint
from geodit.models.core import Block
from geodit.models.siglip import Layer
from geodit.training import lora
from geodit.training.features import Features
from geodit.training.objective import Objective
from geodit.training.passes import Lessons, share_out
from geodit.training.recipe import Recipe
from geodit.training.schedule import Stage
from geodit.training.sharding import held_like, own_rows, shard, whole
from geodit.training.team import Team

Module = TypeVar("Module", bound=nn.Module)


class Learner:
    """The checkpoint stays on the CPU, and gets the new weights from ``finish``.

    Weights that learn are in fp32. A backbone's stay in the precision of the arithmetic for as long as they
    are as published, and states leave them out.
    """

    def __init__(self, checkpoint: Checkpoint, features: Features, recipe: Recipe, stage: Stage, team: Team):
        self._home, self._recipe, self._stage, self._team = checkpoint, recipe, stage, team
        self._published = recipe.keeps_backbone(stage)
        if stage.lora:
            torch.manual_seed(recipe.seed)
            lora.attach(checkpoint.network, stage.lora)
        working = replace(checkpoint, network=_twin(checkpoint.network))
        if "encoder" in stage.train:
            working.encoder = _twin(checkpoint.encoder)
            features = Features(working.encoder)
        self._modules = working.modules()
        self.objective = objective = Objective(working, features, stage)
        for name, parameter in objective.named_parameters():
            parameter.requires_grad_(stage.trains(name) and _rate(stage, name) > 0)
        units = [each for each in objective.modules() if isinstance(each, Block | Layer)]
        for unit in units if stage.recompute else ():
            unit.forward = partial(recomputed, unit.forward, use_reentrant=False)  # type: ignore[method-assign]
        if team.sharded:
            shard(objective, units, team)
        else:
            for name, parameter in objective.to(team.device).named_parameters():
                parameter.data = parameter.data if self._is_published(name) else parameter.data.float()
        self._runner = (
            team.accelerator.prepare(objective) if team.size > 1 and not team.sharded else objective
        )
        self._optimiser = _optimiser(objective, stage)

    def step(self, lessons: Lessons, number: int, rate: float) -> dict[str, float] | None:
        """Learn from the lessons of a run's step. Give each source's loss, or None if it isn't finite."""
        team, totals = self._team, dict.fromkeys(lessons, 0.0)
        rounds = share_out(lessons, self._stage.micro_batch, team.size)
        self._runner.train()
        for passes in rounds:
            own = passes[team.rank]
            torch.manual_seed(hash((self._recipe.seed, number, *filter(None, [own.number]))))
            with nullcontext() if passes is rounds[-1] else getattr(self._runner, "no_sync", nullcontext)():
                with team.autocast():
                    losses = self._runner(own.lessons)
                total = torch.zeros((), device=team.device)
                for name, loss in losses.items():
                    share = own.counts * len(own.lessons[name]) / len(lessons[name])
                    total = total + self._recipe.data[name].weight * share * team.size * loss
                    totals[name] += share * loss.item()
                if total.requires_grad:
                    total.backward()
        norm = nn.utils.clip_grad_norm_(self.objective.parameters(), self._stage.clip_norm)
        means = team.total([*totals.values()])
        if not (whole(norm).isfinite() and torch.tensor(means).isfinite().all()):
            return None
        for group in self._optimiser.param_groups:
            group["lr"] = group["rate"] * rate
        self._optimiser.step()
        self._optimiser.zero_grad()
        return dict(zip(totals, means, strict=True))

    @torch.no_grad()
    def measure(self, lessons: Lessons) -> dict[str, Tensor]:
        """Each source's loss, without noise. Every process must be given the same lessons."""
        with self._team.autocast():
            return dict(self.objective.eval()(lessons))

    def weights(self) -> dict[str, Tensor]:
        """The live tensors that a state must hold."""
        return {n: tensor for n, tensor in self._modules.state_dict().items() if not self._is_published(n)}

    def moments(self) -> dict[str, Tensor]:
        state = self._optimiser.state_dict()["state"]
        return {f"{index}/{name}": tensor for index, own in state.items() for name, tensor in own.items()}

    @torch.no_grad()
    def set_weights(self, weights: Iterator[tuple[str, Tensor]]) -> None:
        """From whole tensors, or from ones that are divided as its own are."""
        own = self.weights()
        for name, tensor in weights:
            alike = tensor if type(tensor) is type(own[name]) else held_like(tensor, own[name])
            own_rows(own[name]).copy_(own_rows(alike))

    def set_moments(self, moments: Iterator[tuple[str, Tensor]]) -> None:
        parameters = [each for group in self._optimiser.param_groups for each in group["params"]]
        state: dict[int, dict[str, Tensor]] = defaultdict(dict)
        for key, tensor in moments:
            index, name = key.split("/")
            like = parameters[int(index)]
            state[int(index)][name] = tensor.clone() if name == "step" else held_like(tensor, like)
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": dict(state)})

    def finish(self) -> None:
        """Hand the weights back to the checkpoint, and free the device."""
        self._optimiser.state.clear()
        weights: Mapping[str, Tensor] = {name: whole(t).detach().cpu() for name, t in self.weights().items()}
        self._home.modules().load_state_dict(weights, strict=False, assign=True)
        self._home.encoder.to(self._team.device)
        if self._stage.lora:
            lora.merge(self._home.network)
        del self._runner, self.objective, self._modules, self._optimiser
        self._team.accelerator.free_memory()

    def _is_published(self, name: str) -> bool:
        return self._published and lora.is_adaptable(name)


def _twin(module: Module) -> Module:
    """A copy that shares its weights' memory until they are moved or cast."""
    memo = {id(each): nn.Parameter(each.data, each.requires_grad) for each in module.parameters()}
    return deepcopy(module, memo)


def _rate(stage: Stage, name: str) -> float:
    return stage.block_rate if name.startswith("network.core.") else 1


def _optimiser(objective: Objective, stage: Stage) -> AdamW:
    """Only matrices decay."""
    alike = defaultdict(list)
    for name, parameter in objective.named_parameters():
        if stage.trains(name):
            alike[_rate(stage, name), stage.weight_decay * (parameter.ndim > 1)].append(parameter)
    groups = [{"params": own, "rate": rate, "weight_decay": decay} for (rate, decay), own in alike.items()]
    return AdamW(groups, stage.learning_rate, stage.betas, fused=True)
