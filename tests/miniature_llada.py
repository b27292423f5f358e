"""A tiny Llama under LLaDA's and LLaDA-V's names, and instruction data for it."""

import json

import torch
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

import miniature

# As LLaDA-V's own conversion script pairs them.
LLADA_NAMES = {
    "model.embed_tokens": "model.transformer.wte",
    "model.norm": "model.transformer.ln_f",
    "lm_head": "model.transformer.ff_out",
    "model.layers": "model.transformer.blocks",
    "self_attn.o_proj": "attn_out",
    "self_attn.": "",
    "mlp.gate_proj": "ff_proj",
    "mlp.up_proj": "up_proj",
    "mlp.down_proj": "ff_out",
    "input_layernorm": "attn_norm",
    "post_attention_layernorm": "ff_norm",
}
SPECIAL = ["startoftext", "endoftext", "mdm_mask", "start_header_id", "end_header_id", "eot_id"]

RECIPE = """
format = 1
save_every = 4

[model]
encoder = {{ source = '{root}/siglip' }}
backbone = {{ source = '{root}/llada' }}
chat = "llada"
coordinates = true
scene = {{ size = 32, layers = [1], grid = 2, normalise = false }}
core = {{ width = 32, layers = 2, heads = 2, mlp_width = 64, rope_theta = 100, attention = "full" }}
lengths = {{ caption = 10, detection = 12 }}

[data]
sky = {{ lessons = "instructions", path = "sky.csv", layout = "skyscript", val = "val" }}
mmrs = {{ lessons = "instructions", path = "json", layout = "mmrs", split = "all", skip = ["sar"] }}

[[stages]]
name = "alignment"
train = ["projector"]
epochs = 2
batch = {{ sky = 6 }}
learning_rate = 1e-3

[[stages]]
name = "adapters"
train = ["projector", "core"]
lora = {{ rank = 2 }}
steps = 4
batch = {{ mmrs = 5, sky = 1 }}
learning_rate = 1e-3

[[stages]]
name = "tuning"
train = ["encoder", "projector", "core"]
steps = {steps}
batch = {{ mmrs = 12 }}
learning_rate = 1e-2
"""
BOXES = {"forest": "[0.10,0.20,0.50,0.60]", "sea": "[0.50,0.50,0.90,0.80]", "desert": "[0.00,0.60,0.30,1.00]"}


def save_as_llada(llama, tokenizer, folder):
    """A transformers Llama in two shards, with LLaDA's names for its tensors and settings."""
    config, tensors = llama.config, {}
    for name, tensor in llama.state_dict().items():
        for theirs, ours in LLADA_NAMES.items():
            name = name.replace(theirs, ours)
        tensors[name] = tensor.clone()
    settings = {
        "model_type": "llada",
        "d_model": config.hidden_size,
        "n_layers": config.num_hidden_layers,
        "n_heads": config.num_attention_heads,
        "n_kv_heads": config.num_key_value_heads,
        "mlp_hidden_size": config.intermediate_size,
        "rope_theta": config.rope_parameters["rope_theta"],
        "rms_norm_eps": config.rms_norm_eps,
        "vocab_size": config.vocab_size,
        "embedding_size": config.vocab_size,
        "weight_tying": False,
    }
    save_sharded(tensors, settings, tokenizer, folder)


def save_sharded(tensors, config, tokenizer, folder):
    folder.mkdir()
    places = {name: f"model-0000{1 + index % 2}-of-00002.safetensors" for index, name in enumerate(tensors)}
    for shard in {*places.values()}:
        save_file({name: tensor for name, tensor in tensors.items() if places[name] == shard}, folder / shard)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": places}))
    (folder / "config.json").write_text(json.dumps(config))
    tokenizer.save(str(folder / "tokenizer.json"))


def write_backbones(root):
    """Writes llada and llada-v, and gives the Llama."""
    from transformers import LlamaConfig, LlamaForCausalLM

    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(False), decoders.ByteLevel()
    texts = [caption for _, caption in miniature.SCENES.values()] + [*miniature.SCENES, "ship", "yes", "no"]
    texts += ["user", "assistant", "describe the image", "classify the scene", "detect all objects"]
    trainer = trainers.BpeTrainer(initial_alphabet=pre_tokenizers.ByteLevel.alphabet(), show_progress=False)
    tokenizer.train_from_iterator(texts, trainer)
    tokenizer.add_special_tokens([f"<|{name}|>" for name in SPECIAL])
    torch.manual_seed(0)
    shape = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    rope = {"rope_type": "default", "rope_theta": 100.0}
    config = LlamaConfig(
        **shape,
        vocab_size=tokenizer.get_vocab_size() + 7,
        rms_norm_eps=1e-5,
        rope_parameters=rope,
        initializer_range=0.1,
    )
    llama = LlamaForCausalLM(config).eval()
    save_as_llada(llama, tokenizer, root / "llada")

    projector = torch.nn.Sequential(torch.nn.Linear(32, 32), torch.nn.GELU(), torch.nn.Linear(32, 32))
    tensors = llama.state_dict() | projector.state_dict(prefix="model.mm_projector.")
    tensors["model.image_newline"] = torch.zeros(32)
    for name, tensor in load_file(root / "siglip" / "model.safetensors").items():
        if "layers.1." not in name and "head." not in name:
            tensors[f"model.vision_tower.vision_tower.vision_model.{name.removeprefix('vision_model.')}"] = (
                tensor + 0.01
            )
    save_sharded(
        tensors, config.to_dict() | {"mm_vision_tower": str(root / "siglip")}, tokenizer, root / "llada-v"
    )
    return llama


def write_data(root):
    """Captions as SkyScript's table, and every task as MMRS-1M's conversations."""
    rows, records = ["filepath,title,split"], []
    for image in json.loads((root / "captions.json").read_text())["images"]:
        label, path = image["filename"].partition("_")[0], f"images/{image['filename']}"
        rows.append(f"{path},{miniature.SCENES[label][1]},{image['split']}")
        turns = {
            "<image>\nDescribe the image.": miniature.SCENES[label][1],
            "Classify the image.": label,
            "Is it wet?": "yes" if label == "sea" else "no",
            "Give the location of it": BOXES[label],
            "Detect all objects.": f"There is 1 ship in this remote sensing image: {BOXES[label]}",
        }
        talk = [
            {"from": who, "value": text}
            for turn in turns.items()
            for who, text in zip(("human", "gpt"), turn, strict=True)
        ]
        records += [{"image": path, "conversations": talk}] * (image["split"] == "train")
    (root / "sky.csv").write_text("\n".join(rows))
    (root / "json").mkdir()
    (root / "json" / "optical.json").write_text(json.dumps(records, indent=1))
    (root / "json" / "SAR_ships.json").write_text(json.dumps([records[0] | {"image": "absent.png"}]))
