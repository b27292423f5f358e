import pytest
import torch
from transformers import LlamaConfig, LlamaModel

from geodit.models.core import Core, CoreConfig

LLAMA_NAMES = {
    "layers": "blocks",
    "self_attn.o_proj": "attn_out",
    "mlp.gate_proj": "ff_proj",
    "mlp.down_proj": "ff_out",
    "self_attn.": "",
    "mlp.": "",
    "input_layernorm": "attn_norm",
    "post_attention_layernorm": "ff_norm",
}


def twins(attention, kv_heads=4):
    """Our core and transformers' Llama, with the same random weights."""
    torch.manual_seed(0)
    llama = LlamaModel(
        LlamaConfig(
            vocab_size=8,
            hidden_size=32,
            intermediate_size=48,
            num_hidden_layers=3,
            num_attention_heads=4,
            num_key_value_heads=kv_heads,
            rms_norm_eps=1e-5,
            rope_parameters={"rope_type": "default", "rope_theta": 500_000.0},
        )
    ).eval()
    weights = {}
    for name, tensor in llama.state_dict().items():
        tensor.normal_(1 if tensor.ndim == 1 else 0, 0.2)
        for theirs, ours in LLAMA_NAMES.items():
            name = name.replace(theirs, ours)
        weights["ln_f.weight" if name == "norm.weight" else name] = tensor
    del weights["embed_tokens.weight"]
    core = Core(CoreConfig(width=32, layers=3, heads=4, kv_heads=kv_heads, mlp_width=48, attention=attention))
    core.load_state_dict(weights)
    return core, llama


@pytest.mark.parametrize("kv_heads", [4, 2])
@pytest.mark.parametrize("before", [5, 300])
@pytest.mark.parametrize(
    ("attention", "order"),
    [("full", "sequence"), ("prefix", "sequence"), ("prefix", "causal"), ("full", "causal")],
)
@torch.no_grad()
def test_it_is_llama_under_the_matching_mask(attention, order, before, kv_heads):
    core, llama = twins(attention, kv_heads)
    x = torch.randn(2, before + 6, 32)
    visible = torch.ones(before + 6, before + 6, dtype=torch.bool)
    visible[:before, before:] = (attention, order) == ("full", "sequence")
    if order == "causal":
        visible[before:, before:] = torch.ones(6, 6, dtype=torch.bool).tril()
    wanted = llama(inputs_embeds=x, attention_mask=visible.expand(2, 1, -1, -1)).last_hidden_state
    got = core(x[:, before:], core.prefix(x[:, :before]), order=order)
    torch.testing.assert_close(got, wanted[:, before:], atol=2e-4, rtol=1e-4)


@pytest.mark.parametrize("attention", ["full", "prefix"])
@torch.no_grad()
def test_padding_and_shared_prefixes_change_nothing(attention):
    core, _ = twins(attention)
    prefixes, x = torch.randn(2, 7, 32), torch.randn(3, 4, 32)
    lengths, owners = torch.tensor([7, 3]), torch.tensor([1, 0, 1])
    together = core(x, core.prefix(prefixes, torch.arange(7) < lengths[:, None]), owners)
    for row, owner in enumerate(owners):
        alone = core(x[row, None], core.prefix(prefixes[owner, None, : lengths[owner]]))
        torch.testing.assert_close(together[row], alone[0], atol=1e-5, rtol=1e-5)


@torch.no_grad()
def test_a_set_has_no_order():
    core, _ = twins("prefix")
    x, shuffle = torch.randn(1, 5, 32), torch.tensor([3, 0, 4, 1, 2])
    for prefix in (None, core.prefix(torch.randn(1, 3, 32))):
        torch.testing.assert_close(
            core(x[:, shuffle], prefix, order="set"), core(x, prefix, order="set")[:, shuffle]
        )


def test_llada_8b_is_configuration_only():
    with torch.device("meta"):
        core = Core(CoreConfig(width=4096, layers=32, heads=32, mlp_width=12288, attention="full"))
    embeddings = 2 * 126464 * 4096
    assert round(2 * (sum(p.numel() for p in core.parameters()) + embeddings) / 1e9, 2) == 16.03  # GB in bf16
