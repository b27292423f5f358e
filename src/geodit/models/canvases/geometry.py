"""Differentiable geometry of boxes [..., 4], as x1, y1, x2, y2. Leading dimensions broadcast."""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Objects:
    """The true objects of B windows, padded to N each, in the unit square.

    Attributes:
        corners: [B, N, 4].
        labels: Class indices [B, N].
        valid: Which [B, N] are not padding.
        doubtful: Which [B, N] are too cut or too small to be either required or forbidden.
        annotated: Which classes [B, C] were labelled in each window; the others may be there unmarked.
    """

    corners: Tensor
    labels: Tensor
    valid: Tensor
    doubtful: Tensor
    annotated: Tensor


def centres(boxes: Tensor) -> Tensor:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def sizes(boxes: Tensor) -> Tensor:
    return (boxes[..., 2:] - boxes[..., :2]).clamp(min=1e-4)


def from_centres(centre: Tensor, size: Tensor) -> Tensor:
    return torch.cat([centre - size / 2, centre + size / 2], dim=-1)


def overlap(a: Tensor, b: Tensor, generalised: bool = False) -> Tensor:
    """Intersection over union, less the empty share of the hull if ``generalised``."""
    shared = _area((a[..., 2:].minimum(b[..., 2:]) - a[..., :2].maximum(b[..., :2])).clamp(min=0))
    union = _area(sizes(a)) + _area(sizes(b)) - shared
    if not generalised:
        return shared / union
    hull = _area(a[..., 2:].maximum(b[..., 2:]) - a[..., :2].minimum(b[..., :2])).clamp(min=1e-8)
    return shared / union - (hull - union) / hull


def pick(rows: Tensor, index: Tensor) -> Tensor:
    """From [B, N, ...], the members [B, M, ...] that ``index`` [B, M] names in each row."""
    return rows[torch.arange(len(rows), device=rows.device)[:, None], index]


def _area(size: Tensor) -> Tensor:
    return size[..., 0] * size[..., 1]
