"""An augmentation of cached features, which costs no pass of the encoder."""

import torch
from torch import Tensor


def jumbled(features: Tensor, share: float) -> Tensor:
    """Features [B, N, channels] in which a share of the images have N draws from their own tokens."""
    if not share:
        return features
    images, tokens = features.shape[:2]
    drawn = torch.randint(tokens, (images, tokens)).where(torch.rand(images, 1) < share, torch.arange(tokens))
    return features[torch.arange(images)[:, None], drawn]
