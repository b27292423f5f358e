import pytest
import torch
from torch.nn import functional as F

from geodit.diffusion.losses import masked_loss
from geodit.diffusion.noising import draw_masks, draw_rates


def test_each_row_is_masked_at_its_own_uniform_rate():
    torch.manual_seed(0)
    rates = draw_rates(2000)
    masks = draw_masks(rates, 2000)
    assert 0 < rates.min() < rates.max() <= 1
    assert (torch.histc(rates, 4, 0, 1) - 500).abs().max() < 70
    assert (masks.float().mean(dim=1) - rates).abs().max() < 0.05


def test_only_masked_positions_count():
    logits, targets = torch.randn(3, 5, 7), torch.randint(7, (3, 5))
    masked = torch.tensor([[1, 0, 0, 1, 0], [0, 0, 0, 0, 0], [1, 1, 1, 1, 1]], dtype=torch.bool)
    surprise = F.cross_entropy(logits[masked], targets[masked], reduction="none")
    for row, loss in enumerate(masked_loss(surprise, masked)):
        wanted = F.cross_entropy(logits[row], targets[row].masked_fill(~masked[row], -100), reduction="sum")
        assert loss.item() == pytest.approx(wanted.item() / 5)


def test_the_weighted_loss_of_independent_tokens_is_their_likelihood_and_the_unweighted_half_of_it():
    torch.manual_seed(0)
    rates = draw_rates(100_000)
    masked = draw_masks(rates, 8)
    surprise = torch.full((int(masked.sum()),), 2.0)
    assert masked_loss(surprise, masked, rates).mean().item() == pytest.approx(2, rel=0.02)
    assert masked_loss(surprise, masked).mean().item() == pytest.approx(1, rel=0.02)
