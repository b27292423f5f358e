"""Published LLaDA, LLaDA-V and Llama weights, read by renaming their tensors. None of their code is run."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor

from geodit.errors import CheckpointError
from geodit.models.core import CoreConfig
from geodit.models.geodit import GeoDiT, GeoDiTConfig
from geodit.models.hub import Source
from geodit.models.projector import ProjectorView
from geodit.models.published import expecting, renamed
from geodit.models.shards import read_tensors
from geodit.models.siglip import RENAMED, Shape, SigLIP
from geodit.tasks import coordinates
from geodit.tasks.chat import TEMPLATES
from geodit.tasks.vocabulary import MASK, Vocabulary

KIND = "LLaDA or Llama"
SINGLE, INDEX = "model.safetensors", "model.safetensors.index.json"
TOWER = "model.vision_tower.vision_tower."
EMBEDDING, READOUT = "text.wte.weight", "text.ff_out.weight"

_RENAMED = {
    "model.transformer.wte.": "text.wte.",
    "model.transformer.ff_out.": "text.ff_out.",
    "model.transformer.": "core.",
    # LLaDA-V has Llama's names.
    "model.embed_tokens.": "text.wte.",
    "lm_head.": "text.ff_out.",
    "model.norm.": "core.ln_f.",
    "model.layers.": "core.blocks.",
    "input_layernorm.": "attn_norm.",
    "post_attention_layernorm.": "ff_norm.",
    "self_attn.o_proj.": "attn_out.",
    "self_attn.": "",
    "mlp.gate_proj.": "ff_proj.",
    "mlp.up_proj.": "up_proj.",
    "mlp.down_proj.": "ff_out.",
    "model.mm_projector.": "projector.mlp.",
}
_UNUSED = ("model.image_newline", "rotary_emb.inv_freq")
_KEYS = {  # ours, then LLaDA's and Llama's
    "width": ("d_model", "hidden_size"),
    "layers": ("n_layers", "num_hidden_layers"),
    "heads": ("n_heads", "num_attention_heads"),
    "kv_heads": ("n_kv_heads", "num_key_value_heads"),
    "mlp_width": ("mlp_hidden_size", "intermediate_size"),
    "rope_theta": ("rope_theta",),
    "norm_eps": ("rms_norm_eps",),
}
_VARIANTS = ("alibi", "input_emb_norm", "scale_logits", "rope_scaling", "rope_interleaved", "factor")
"""Settings that change the arithmetic without changing any tensor."""


def read_core(source: Source) -> CoreConfig:
    """The core that a published config describes, with full attention."""
    with expecting(KIND, source):
        config = _config(source)
        if odd := [key for key in _VARIANTS if config.get(key)]:
            raise CheckpointError(f"{source.source}: uses {odd[0]}, which LLaDA's architecture lacks")
        found = {ours: config[key] for ours, keys in _KEYS.items() for key in keys if config.get(key)}
        if missing := [keys[0] for ours, keys in _KEYS.items() if ours not in {*found, "kv_heads"}]:
            raise ValueError(f"its config.json has no {missing[0]}")
        return CoreConfig(**found, attention="full")


def describe_llada_v(source: Source) -> GeoDiTConfig:
    """A LLaDA-V checkpoint as it sees one whole image: through all but the last layer of its tower."""
    with expecting("LLaDA-V", source):
        encoder = Source(source=_config(source)["mm_vision_tower"])
        tower = _config(encoder)
        shape = Shape.model_validate(tower.get("vision_config", tower))
    scene = ProjectorView(
        size=shape.image_size,
        layers=(shape.num_hidden_layers - 1,),
        grid=shape.image_size // shape.patch_size,
        normalise=False,
    )
    return GeoDiTConfig(encoder=encoder, scene=scene, core=read_core(source), backbone=source, chat="llada-v")


def extend_vocabulary(config: GeoDiTConfig, tokenizer: Tokenizer) -> Vocabulary:
    """The backbone's tokens, then a mask and coordinates if needed, then fillers for its spare embeddings."""
    assert config.backbone is not None
    with expecting(KIND, config.backbone):
        published = _config(config.backbone)
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.add_special_tokens([MASK])
        tokenizer.add_tokens([*coordinates.TOKENS] * config.coordinates)
        rows = published.get("embedding_size") or published["vocab_size"]
        tokenizer.add_special_tokens([f"<|spare_{row}|>" for row in range(tokenizer.get_vocab_size(), rows)])
    try:
        return Vocabulary(tokenizer, TEMPLATES[config.chat] if config.chat else None)
    except ValueError as error:
        raise CheckpointError(f"{config.backbone.source}: {error}; is model.chat its template?") from error


def load_backbone(network: GeoDiT, encoder: SigLIP, dtype: torch.dtype) -> bool:
    """Fill the core and the text canvas, and from LLaDA-V the projector and the encoder too.

    Returns:
        Whether the encoder was changed.
    """
    source, core = network.config.backbone, network.config.core
    assert source is not None
    theirs, ours = (
        it.model_dump() | {"kv_heads": it.kv_heads or it.heads} for it in (read_core(source), core)
    )
    if odd := [key for key in _KEYS if theirs[key] != ours[key]]:
        raise CheckpointError(
            f"{source.source}: has {odd[0]} = {theirs[odd[0]]}, but model.core says {ours[odd[0]]}"
        )
    weights, tower = {}, {}
    own, own_tower = network.state_dict(), encoder.state_dict()
    for name, tensor in _published_tensors(source):
        if name.startswith(TOWER):
            new = renamed(name.removeprefix(TOWER), RENAMED)
            tower[new] = _fitting(source, name, tensor, own_tower, new)
        elif not name.endswith(_UNUSED):
            new = renamed(name, _RENAMED)
            weights[new] = _fitting(source, name, tensor, own, new).to(dtype)
    config = _config(source)
    if EMBEDDING in weights and (config.get("weight_tying") or config.get("tie_word_embeddings")):
        weights[READOUT] = weights[EMBEDDING].clone()
    if missing := [name for name in own if name.startswith(("core.", "text.")) and name not in weights]:
        raise CheckpointError(f"{source.source}: lacks the tensor for {missing[0]}")
    if "projector.mlp.0.weight" in weights and network.config.scene.normalise:
        raise CheckpointError(f"{source.source}: its projector needs model.scene.normalise = false")
    for name in (EMBEDDING, READOUT):
        weights[name] = _with_new_rows(weights[name], network)
    network.load_state_dict(weights, strict=False, assign=True)
    encoder.load_state_dict(tower, strict=False)
    return bool(tower)


def _config(source: Source) -> dict[str, Any]:
    config = source.config()
    return dict(config) | (config.get("rope_parameters") or {})


def _published_tensors(source: Source) -> Iterator[tuple[str, Tensor]]:
    names = [SINGLE]
    if index := source.optional(INDEX):
        with expecting(KIND, source):
            names = sorted(
                {Path(name).name for name in json.loads(index.read_bytes())["weight_map"].values()}
            )
    for name in names:
        yield from read_tensors(source.file(name))[0].items()


def _fitting(source: Source, name: str, tensor: Tensor, own: dict[str, Tensor], new: str) -> Tensor:
    if new not in own:
        raise CheckpointError(f"{source.source}: has the tensor {name}, for which the model has no place")
    grows = new in (EMBEDDING, READOUT) and len(tensor) <= len(own[new])
    if tensor.shape[grows:] != own[new].shape[grows:]:
        raise CheckpointError(
            f"{source.source}: {name} has the shape {[*tensor.shape]}, not the model's {[*own[new].shape]}"
        )
    return tensor


def _with_new_rows(table: Tensor, network: GeoDiT) -> Tensor:
    """New tokens start at the mean of the old, and coordinates on a smooth curve around it."""
    vocabulary = network.vocabulary
    if len(table) == len(vocabulary) and not network.config.coordinates:
        return table
    sample = table[:: max(len(table) // 4096, 1)].float()
    spread, centre = torch.std_mean(sample, dim=0)
    table = torch.cat([table, centre.to(table.dtype).expand(len(vocabulary) - len(table), -1)])
    if network.config.coordinates:
        rates, phases = torch.randn(2, table.size(1), generator=torch.Generator().manual_seed(0))
        waves = (16 * torch.linspace(0, 1, len(coordinates.TOKENS))[:, None] * rates + 7 * phases).sin()
        table[vocabulary.encode("".join(coordinates.TOKENS))] = (centre + spread * waves).to(table.dtype)
    return table
