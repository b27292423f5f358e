"""The mask-and-predict objective (GeoDiT's equation 6)."""

from torch import Tensor


def masked_loss(surprise: Tensor, masked: Tensor, rates: Tensor | None = None) -> Tensor:
    """Each row's loss [R], per position of its canvas.

    Args:
        surprise: The cross-entropy [M] at each masked position, in row-major order.
        masked: Which of [R, L] positions are masked.
        rates: The masking rates t [R]. With them each row is weighted by 1/t, as in LLaDA, and the loss
            bounds the negative log-likelihood. Without them it is the paper's unweighted sum.
    """
    rows = surprise.new_zeros(masked.shape).masked_scatter(masked, surprise).mean(dim=1)
    return rows if rates is None else rows / rates
