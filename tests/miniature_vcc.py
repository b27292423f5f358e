"""A tiny random Swin and GPT-2, and a recipe that trains VCC-DiffNet or a baseline on them in seconds."""

import miniature

RECIPE = """
format = 1
kind = "{kind}"
subwords = 320

[model]
encoder = {{ source = '{root}/swin' }}
scene = {{ size = 64, layers = [1, 2, 3, 4], grid = 2, finest = 4 }}
decoder = {{ width = 32, layers = 1, heads = 2 }}
lengths = {{ caption = 10 }}
{model}

[data.captions]
lessons = "captions"
path = "captions.json"
val = "val"
texts = 2

[[stages]]
name = "captions"
train = {parts}
steps = {steps}
learning_rate = 1e-2
batch = {{ captions = 6 }}
"""


def write_recipe(root, name, kind="vcc", model="fpn_width = 8", steps=90, parts=("projector", "core")):
    path = root / f"{name}.toml"
    path.write_text(RECIPE.format(root=root.as_posix(), kind=kind, model=model, steps=steps, parts=[*parts]))
    return path


def write_backbones(root):
    """Every weight is random, the norms' and the tables of positions too, so that none can be mislaid."""
    import torch
    from tokenizers import ByteLevelBPETokenizer
    from transformers import GPT2Config, GPT2LMHeadModel, SwinConfig, SwinForImageClassification

    if (root / "swin").exists():
        return
    torch.manual_seed(0)
    tokenizer = ByteLevelBPETokenizer()
    texts = [f" {caption}" for _, caption in miniature.SCENES.values()]
    tokenizer.train_from_iterator(texts, 330, 1, False, ["<|endoftext|>"])
    words = {"vocab_size": tokenizer.get_vocab_size(), "bos_token_id": 0, "eos_token_id": 0}
    shape = {"depths": [2, 2, 2, 2], "num_heads": [1, 2, 2, 4], "window_size": 2}
    models = {
        "swin": SwinForImageClassification(SwinConfig(image_size=64, embed_dim=8, **shape)),
        "gpt2": GPT2LMHeadModel(GPT2Config(n_embd=32, n_layer=1, n_head=2, n_positions=32, **words)),
    }
    for name, model in models.items():
        for parameter in model.parameters():
            parameter.data += 0.1 * torch.randn_like(parameter)
        model.save_pretrained(root / name)
    tokenizer.save(str(root / "gpt2" / "tokenizer.json"))
