"""Published LLaDA and LLaDA-V checkpoints, against transformers."""

import json
import os
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer
from transformers import LlamaForCausalLM, PreTrainedTokenizerFast, SiglipVisionModel

import geodit
import miniature
import miniature_llada
from geodit.diffusion.decoding import Decoding
from geodit.models.checkpoint import read_checkpoint
from geodit.models.geodit import GeoDiT, GeoDiTConfig
from geodit.models.hub import Source
from geodit.models.llada import extend_vocabulary, load_backbone, read_core
from geodit.models.siglip import Shape, SigLIP

SCENE = {"size": 32, "layers": [1], "grid": 1}
CHAT = (  # LLaDA's format, as a template for transformers to render
    "<|startoftext|>{% for turn in messages %}<|start_header_id|>{{ turn.role }}<|end_header_id|>\n\n"
    "{{ turn.content }}<|eot_id|>{% endfor %}<|start_header_id|>assistant<|end_header_id|>{{ '\n\n' }}"
)


def loaded(folder, chat="llada", **settings):
    source = Source(source=str(folder))
    config = GeoDiTConfig(
        encoder=source, scene=SCENE, core=read_core(source), backbone=source, chat=chat, **settings
    )
    network = GeoDiT(
        config, 32, extend_vocabulary(config, Tokenizer.from_file(str(folder / "tokenizer.json")))
    )
    tower = SigLIP(Shape(hidden_size=8, intermediate_size=8, num_hidden_layers=1, num_attention_heads=1))
    load_backbone(network, tower, torch.float32)
    return network


def both_ways(llama, **inputs):
    length = next(iter(inputs.values())).size(1)
    return llama(**inputs, attention_mask=torch.ones(1, 1, length, length, dtype=torch.bool)).logits[0]


def logits(network, prefix, answer):
    return network.text.ff_out(network.core(network.text.wte(torch.tensor([answer])), prefix))[0]


@pytest.mark.parametrize("coordinates", [False, True])
@torch.no_grad()
def test_lladas_names_and_template_give_llamas_logits(workshop, llama, coordinates):
    network = loaded(workshop / "llada", coordinates=coordinates)
    tokenizer = PreTrainedTokenizerFast(tokenizer_file=str(workshop / "llada" / "tokenizer.json"))
    turns = [{"role": "user", "content": "is it the sea?"}]
    asked = tokenizer.apply_chat_template(turns, chat_template=CHAT, return_dict=False)
    answer = [network.vocabulary.mask, *network.vocabulary.canvas(["yes"], 3)[0].tolist()]
    assert tokenizer.decode(answer) == "<|mdm_mask|>yes<|eot_id|><|endoftext|>"
    wanted = both_ways(llama, input_ids=torch.tensor([asked + answer]))[-4:, : len(tokenizer)]
    got = logits(network, network.prefix(["is it the sea?"]), answer)[:, : len(tokenizer)]
    torch.testing.assert_close(got, wanted, atol=1e-4, rtol=1e-4)


@pytest.mark.skipif(not os.environ.get("GEODIT_DATA"), reason="downloads 270 MB; set GEODIT_DATA to run it")
@torch.no_grad()
def test_smollm2_under_lladas_names_gives_its_bidirectional_logits(tmp_path):
    source = Source(source="HuggingFaceTB/SmolLM2-135M-Instruct")
    tokenizer, _ = Tokenizer.from_file(str(source.file("tokenizer.json"))), source.file("config.json")
    llama = LlamaForCausalLM.from_pretrained(source.file("model.safetensors").parent, dtype=torch.bfloat16)
    miniature_llada.save_as_llada(llama, tokenizer, tmp_path / "llada")
    llama = LlamaForCausalLM.from_pretrained(source.file("model.safetensors").parent, dtype=torch.float32)
    network = loaded(tmp_path / "llada", "chatml")
    text = "<|im_start|>user\nWhat is a harbor?<|im_end|>\n<|im_start|>assistant\nA place for ships."
    ids, answer = tokenizer.encode(text).ids, network.vocabulary.encode("A place for ships.")
    wanted = both_ways(llama, input_ids=torch.tensor([ids]))[-len(answer) :]
    got = logits(network, network.prefix(["What is a harbor?"]), answer)[:, : wanted.size(1)]
    print(f"Largest difference: {(got - wanted).abs().max():.1e}, in logits up to {wanted.abs().max():.0f}")
    torch.testing.assert_close(got, wanted, atol=1e-3, rtol=1e-4)


@torch.no_grad()
def test_llada_v_loads_as_it_is_with_its_tower_and_projector(workshop, llama):
    checkpoint = read_checkpoint(workshop / "llada-v", torch.float32)
    network, pixels = checkpoint.geodit, torch.randint(256, (1, 32, 32, 3), dtype=torch.uint8)
    tower = SiglipVisionModel.from_pretrained(workshop / "siglip").eval()
    for weight in tower.parameters():
        weight += 0.01
    x = tower(pixels.permute(0, 3, 1, 2) / 127.5 - 1, output_hidden_states=True).hidden_states[-2]
    stored = {
        n: t for shard in (workshop / "llada-v").glob("*.safetensors") for n, t in load_file(shard).items()
    }
    for layer, then in ((0, torch.nn.functional.gelu), (2, torch.clone)):
        x = then(
            x @ stored[f"model.mm_projector.{layer}.weight"].T + stored[f"model.mm_projector.{layer}.bias"]
        )
    tokenizer, template = (
        Tokenizer.from_file(str(workshop / "llada-v" / "tokenizer.json")),
        network.vocabulary.template,
    )
    before, after = (
        llama.model.embed_tokens(torch.tensor([tokenizer.encode(text).ids]))
        for text in (template.before, f"\nwhy?{template.after}<|mdm_mask|>")
    )
    wanted = both_ways(llama, inputs_embeds=torch.cat([before, x, after], dim=1))[-1:]
    visual = network.projector(checkpoint.encoder(pixels, network.config.views[0]))
    got = logits(network, network.prefix(["why?"], visual), [network.vocabulary.mask])
    torch.testing.assert_close(got, wanted, atol=1e-4, rtol=1e-4)
    assert geodit.load(workshop / "llada-v").ask(miniature.scene("sea", 0), "why?", length=4).trace


def test_a_language_model_alone_is_not_a_checkpoint(workshop, llama):
    with pytest.raises(geodit.CheckpointError, match=r"language model; train it as the model\.backbone"):
        geodit.load(workshop / "llada")


def edited(source, folder, change):
    for shard in shutil.copytree(source, folder).glob("*.safetensors"):
        changed = {name: change(name, tensor.clone()) for name, tensor in load_file(shard).items()}
        save_file({name: tensor for name, tensor in changed.items() if tensor is not None}, shard)
    return folder


def test_position_embeddings_of_another_resolution_are_refused(workshop, llama, tmp_path):
    """A tower that was tuned at one size, beside an encoder whose config names another."""
    folder = edited(
        workshop / "llada-v", tmp_path / "v", lambda n, t: t[:9] if "position_embedding" in n else t
    )
    with pytest.raises(
        geodit.CheckpointError, match=r"position_embedding.weight has the shape \[9, 32\], not"
    ):
        geodit.load(folder)


@pytest.mark.parametrize(
    ("change", "setting", "cause"),
    [
        (
            lambda n, t: t[:, :16].clone() if "1.up_proj" in n else t,
            {},
            r"blocks.1.up_proj.weight has the shape",
        ),
        (lambda n, t: None if "ln_f" in n else t, {}, "lacks the tensor for core.ln_f"),
        (lambda n, t: t, {"n_layers": 3}, "has layers = 3, but model.core says 2"),
        (lambda n, t: t, {"rope_theta": 5e5}, "has rope_theta = 500000"),
        (lambda n, t: t, {"alibi": True}, "uses alibi"),
    ],
)
def test_a_backbone_that_does_not_fit_is_refused_before_training(
    workshop, llama, tmp_path, change, setting, cause
):
    folder = edited(workshop / "llada", tmp_path / "odd", change)
    (folder / "config.json").write_text(
        json.dumps(json.loads((folder / "config.json").read_text()) | setting)
    )
    edit = (f"{workshop.as_posix()}/llada", folder.as_posix())
    with pytest.raises(geodit.CheckpointError, match=cause):
        geodit.train(
            miniature.write_recipe(workshop, "odd", miniature_llada.RECIPE, edit=edit), tmp_path / "out"
        )
    assert not (tmp_path / "out" / "state.safetensors").exists()


@torch.no_grad()
def test_the_token_that_closes_a_turn_can_be_fixed_last(workshop, llama):
    network = loaded(workshop / "llada")
    stop, word = network.vocabulary.stop, network.vocabulary.encode("yes")[0]

    def sure_of_stopping(core, prefix, state):
        chances = torch.zeros(2, len(network.vocabulary))
        chances[0, word], chances[1, stop] = 0.5, 0.9
        return chances[state.masked[0]]

    network.text._predict = sure_of_stopping
    for ends_last, order in ((False, [2, 1]), (True, [1, 2])):
        filled = network.text.fill(
            network.core, network.prefix(["a"]), 2, Decoding(steps=2, ends_last=ends_last)
        )
        assert filled.fixed_at.flatten().tolist() == order
