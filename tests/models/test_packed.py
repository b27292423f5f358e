import pytest
import torch

import geodit
from geodit.models.checkpoint import read_checkpoint
from geodit.models.hardware import DTYPES
from geodit.models.packed import PackedLinear, can_pack


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-5), ("bf16", 0.05)])
@pytest.mark.parametrize("images", [1, 5])
def test_packed_layers_match_the_plain_ones_and_store_the_same_weights(finder, precision, tolerance, images):
    if not can_pack(torch.device("cpu"), DTYPES[precision]):
        pytest.skip("oneDNN lacks this precision here")
    fast, plain = (
        geodit.load(finder, device="cpu", precision=precision).checkpoint,
        read_checkpoint(finder, DTYPES[precision]),
    )
    assert isinstance(fast.network.core.blocks[0].attn_out, PackedLinear)
    torch.manual_seed(0)
    pixels, view = (
        torch.randint(0, 256, (images, 32, 32, 3), dtype=torch.uint8),
        plain.manifest.model.views[0],
    )

    def hidden(checkpoint):
        return checkpoint.network.core(checkpoint.network.projector(checkpoint.encoder(pixels, view)))

    expected = hidden(plain)
    with torch.inference_mode():
        assert (hidden(fast) - expected).norm() <= tolerance * expected.norm()
    for ours, theirs in ((fast.encoder, plain.encoder), (fast.network, plain.network)):
        torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), atol=0, rtol=0)
