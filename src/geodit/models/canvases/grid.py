"""The grid canvas: one slot for each visual patch, holding an object or nothing.

A slot's value is a box and a probability for each class, [4 + C]. The first pass sees a blank canvas and
drafts an object at every slot. Slots that are empty, or repeat a surer draft, are fixed as empty. Each
later pass sees only the remaining drafts, each with the features under its box, and revises them.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from geodit.diffusion.decoding import Decoding
from geodit.diffusion.sampler import HOLD, Proposal, Sample, State, sample
from geodit.models.canvases.geometry import Objects, centres, from_centres, overlap, pick, sizes
from geodit.models.core import Core

FAINTEST = 0.04
"""A draft less probable than this is an empty slot."""
REPEATS = 0.6
"""The overlap above which a draft repeats a surer one."""
PROBES, PROBE_REACH, PROBE_WIDTH = 5, 0.6, 96
"""A draft is described by PROBES x PROBES samples that reach this many box sizes from its centre."""
TRAINED_DRAFTS = 24


class GridCanvas(nn.Module):
    """Objects of C classes on the S x S visual tokens [B, S * S, d] of a window."""

    def __init__(self, classes: int, width: int) -> None:
        super().__init__()
        self.classes = classes
        self.blank = nn.Parameter(torch.zeros(width))
        self.narrow = nn.Linear(width, PROBE_WIDTH)
        self.embed_region = nn.Linear(PROBES**2 * PROBE_WIDTH, width)
        self.embed_size = nn.Linear(2, width)
        self.read_draft = nn.Linear(width, 4 + classes)
        self.read_revision = nn.Linear(width, 4 + classes)
        for readout in (self.read_draft, self.read_revision):  # start with nothing found and nothing moved
            nn.init.normal_(readout.weight, std=0.002)
            nn.init.zeros_(readout.bias[:4])
            nn.init.constant_(readout.bias[4:], -4.5)

    def fill(self, core: Core, visual: Tensor, decoding: Decoding) -> Sample:
        """Values [B, 1, S * S, 4 + C]; an empty slot has no probability."""

        def denoise(state: State) -> Proposal:
            if state.step == 0:
                values = self._drafted(*self._draft(core, visual))
            else:
                values = self._revised(core, visual[state.owners], state.values, 1 / (state.step + 1))
            confidence = values[..., 4:].amax(dim=2)
            return Proposal(values, confidence, torch.full_like(confidence, HOLD), settled=confidence == 0)

        blank = torch.zeros(*visual.shape[:2], 4 + self.classes, device=visual.device)
        return sample(denoise, blank, decoding)

    def loss(self, core: Core, visual: Tensor, truth: Objects) -> Tensor:
        """Each window's loss [B], of the first pass and of one revision of its own, shaken, drafts."""
        boxes, logits = self._draft(core, visual)
        heat, owner = _heat(self._cells(visual), truth)
        drafting = _slot_loss(boxes, logits, truth, owner, heat, heat * (heat > 0.1))

        values = self._drafted(boxes.detach(), logits.detach())
        score, slots = values[..., 4:].amax(dim=2).topk(min(TRAINED_DRAFTS, values.size(1)), dim=1)
        drafts = pick(boxes.detach(), slots)
        shake = torch.randn(drafts.shape) * 0.12 * torch.rand(*slots.shape, 1)
        drafts = _moved(drafts, shake.to(drafts.device))
        boxes, logits = self._revise(core, visual, slots, drafts, score > 0)
        overlaps = overlap(drafts[:, :, None], truth.corners[:, None]) * truth.valid[:, None]
        nearness, owner = overlaps.max(dim=2)
        reached = overlap(boxes.detach(), pick(truth.corners, owner)) * (nearness > 0.1)
        quality = ((reached - 0.3) / 0.5).clamp(0, 1)
        return drafting + _slot_loss(
            boxes, logits, truth, owner, quality, (nearness > 0.3).float(), score > 0
        )

    def _cells(self, visual: Tensor) -> Tensor:
        """The centres [S * S, 2] of the patches."""
        side = round(visual.size(1) ** 0.5)
        steps = (torch.arange(side, device=visual.device) + 0.5) / side
        return torch.cartesian_prod(steps, steps).flip(1)

    def _draft(self, core: Core, visual: Tensor) -> tuple[Tensor, Tensor]:
        """Boxes [B, S * S, 4] and class logits [B, S * S, C] from a blank canvas."""
        out = self.read_draft(core(visual + self.blank.to(visual.dtype), order="set")).float()
        cells = self._cells(visual)
        return _moved(from_centres(cells, 4 * cells[:1]), out[..., :4]), out[..., 4:]

    def _drafted(self, boxes: Tensor, logits: Tensor) -> Tensor:
        """The slots' values, those emptied that are faint or repeat a surer one."""
        probabilities = logits.sigmoid()
        score = probabilities.amax(dim=2)
        count = max(int((score >= FAINTEST).sum(dim=1).max()), 1)
        best, slots = score.sort(dim=1, descending=True, stable=True)
        best, slots = best[:, :count], slots[:, :count]
        ranked = pick(boxes, slots)
        repeated = (overlap(ranked[:, :, None], ranked[:, None]) > REPEATS).triu(1).any(dim=1)
        live = torch.zeros_like(score).scatter(1, slots, ((best >= FAINTEST) & ~repeated).float())
        return torch.cat([boxes, probabilities * live[..., None]], dim=2)

    def _revise(
        self, core: Core, visual: Tensor, slots: Tensor, drafts: Tensor, live: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Boxes [B, M, 4] and class logits [B, M, C] from drafts [B, M, 4] at the given slots."""
        steps = torch.linspace(-PROBE_REACH, PROBE_REACH, PROBES, device=visual.device)
        points = centres(drafts)[:, :, None] + torch.cartesian_prod(steps, steps) * sizes(drafts)[:, :, None]
        maps = (
            self.narrow(visual).float().unflatten(1, (round(visual.size(1) ** 0.5), -1)).permute(0, 3, 1, 2)
        )
        under = F.grid_sample(maps, 2 * points - 1, align_corners=False).permute(0, 2, 3, 1).flatten(2)
        size = (sizes(drafts).log() + 2).to(visual.dtype)
        x = pick(visual, slots) + self.embed_region(under.to(visual.dtype)) + self.embed_size(size)
        seen = live | ~live.any(dim=1, keepdim=True)  # attention needs something to look at
        out = self.read_revision(core(x, valid=seen, order="set")).float()
        return _moved(drafts, out[..., :4] / 4), out[..., 4:]

    def _revised(self, core: Core, visual: Tensor, values: Tensor, say: float) -> Tensor:
        """The slots' values after one more pass, which has this share of the ``say``: all count alike."""
        live = values[..., 4:].amax(dim=2) > 0
        count = max(int(live.sum(dim=1).max()), 1)
        slots = live.byte().argsort(dim=1, descending=True, stable=True)[:, :count]
        drafts = pick(values, slots)
        boxes, logits = self._revise(core, visual, slots, drafts[..., :4], pick(live, slots))
        chances = drafts[..., 4:] ** (1 - say) * logits.sigmoid() ** say
        revised = torch.cat([drafts[..., :4].lerp(boxes, say), chances], dim=2)
        return values.scatter(1, slots[..., None].expand_as(revised), revised)


def _moved(boxes: Tensor, change: Tensor) -> Tensor:
    """Boxes shifted by a share of their size and scaled by a logarithm."""
    size = sizes(boxes)
    return from_centres(centres(boxes) + change[..., :2] * size, size * change[..., 2:].clamp(-4, 4).exp())


def _heat(cells: Tensor, truth: Objects) -> tuple[Tensor, Tensor]:
    """How well each slot [B, S * S] suits an object, 1 for the slot nearest its centre, and which object."""
    spread = (sizes(truth.corners) / 5).clamp(min=0.8 * cells[0, 0])
    distance = (
        ((cells[None, :, None] - centres(truth.corners)[:, None]) / spread[:, None]).square().sum(dim=3)
    )
    heat = ((distance.amin(dim=1, keepdim=True) - distance) / 2).exp() * truth.valid[:, None]
    owner = (heat - 1e-3 * distance.clamp(max=50)).argmax(dim=2)
    return heat.gather(2, owner[..., None]).squeeze(2), owner


def _slot_loss(
    boxes: Tensor,
    logits: Tensor,
    truth: Objects,
    owner: Tensor,
    quality: Tensor,
    pull: Tensor,
    live: Tensor | bool = True,
) -> Tensor:
    """Quality focal loss on the classes, and box losses where ``pull`` [B, M] weighs a slot's object."""
    counted = ~(pick(truth.doubtful, owner) & (pull > 0)) & live
    target = F.one_hot(pick(truth.labels, owner), logits.size(2)) * quality[..., None]
    focal = F.binary_cross_entropy_with_logits(logits, target, reduction="none")
    focal = focal * (logits.sigmoid() - target).square() * truth.annotated[:, None]
    corners = pick(truth.corners, owner)
    error = ((boxes - corners) / sizes(corners).repeat(1, 1, 2)).abs().clamp(max=4).mean(dim=2)
    placing = (1 - overlap(boxes, corners, generalised=True) + error) * pull * counted
    objects = (truth.valid & ~truth.doubtful).sum(dim=1).float().mean().clamp(min=1)
    classes = (focal.sum(dim=2) * counted).sum(dim=1) / objects
    return classes + placing.sum(dim=1) / (pull * counted).sum(dim=1).mean().clamp(min=1)
