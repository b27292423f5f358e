"""From the probabilities of tokens to a proposal for the sampler."""

import torch
from torch import Tensor

from geodit.diffusion.decoding import Decoding
from geodit.diffusion.sampler import Proposal, State


def propose_tokens(probabilities: Tensor, state: State, decoding: Decoding, end: int) -> Proposal:
    """A token for each open position, from its probabilities [M, vocabulary] in row-major order."""
    chosen = draw_tokens(probabilities, state.noise[state.masked], decoding.temperature)
    values = state.values.masked_scatter(state.masked, chosen)
    confidence = torch.zeros_like(state.noise).masked_scatter(
        state.masked, probabilities.gather(1, chosen[:, None])
    )
    held = (values == end) & decoding.ends_last
    settled = (confidence >= (decoding.threshold or torch.inf)) & ~held
    return Proposal(values, confidence, confidence - held.float(), settled)


def draw_tokens(probabilities: Tensor, noise: Tensor, temperature: float) -> Tensor:
    """Tokens [M] by inverting the cumulative distribution at uniform ``noise`` [M]."""
    if temperature == 0:
        return probabilities.argmax(dim=1)
    if temperature != 1:
        probabilities = (probabilities / probabilities.amax(dim=1, keepdim=True)) ** (1 / temperature)
    cumulative = probabilities.cumsum(dim=1)
    return torch.searchsorted(cumulative, (1 - noise[:, None]) * cumulative[:, -1:]).squeeze(1)


def guide(with_image: Tensor, without: Tensor, scale: float) -> Tensor:
    """Logits [M, vocabulary] moved away from those without the image; a ``scale`` of 1 leaves them."""
    return torch.lerp(without.log_softmax(dim=1), with_image.log_softmax(dim=1), scale)
