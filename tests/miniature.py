"""Tiny random backbones, synthetic data and recipes that train on them in seconds."""

import json
import subprocess
import sys
from random import Random

import numpy as np
from PIL import Image, ImageDraw

SCENES = {
    "forest": ((30, 110, 40), "many green trees form a forest"),
    "sea": ((20, 60, 170), "the sea is blue and calm"),
    "desert": ((210, 180, 110), "it is a piece of yellow desert"),
}
CLASSES = {"airplane": "white", "ship": "red"}

CAPTIONS = """
format = 1
subwords = 320
save_every = 10

[model]
encoder = {{ source = '{root}/siglip' }}
scene = {{ size = 32, layers = [1, 2], grid = 2, summary = true }}
core = {{ width = 32, layers = 2, heads = 2, mlp_width = 64, rope_theta = 100 }}
slots = 10
lengths = {{ caption = 10 }}

[data.captions]
lessons = "captions"
path = "captions.json"
val = "val"
turns = 2
texts = 2

[[stages]]
name = "align"
train = ["projector"]
steps = 10
learning_rate = 1e-3
batch = {{ captions = 6 }}

[[stages]]
name = "tune"
train = ["projector", "core"]
steps = {steps}
learning_rate = 1e-2
weighted = true
feature_dropout = 0.1
batch = {{ captions = 6 }}
"""

ALL_TASKS = """
format = 1
subwords = 400
calibrate = [
    {{ path = "instances_val.json", task = "detect", split = "val" }},
    {{ path = "labels.csv", task = "classify", split = "val" }},
]

[model]
encoder = {{ source = '{root}/siglip' }}
lexicon = {{ source = '{root}/bert', width = 16 }}
scene = {{ size = 32, layers = [2], pooled = true, grid = 2 }}
boxes.canvas = "{canvas}"
boxes.capacity = 1
boxes.view = {{ size = 64, layers = [1], grid = 8, convolutions = 1 }}
core = {{ width = 32, layers = 1, heads = 2, mlp_width = 64, rope_theta = 100 }}
slots = 10
lengths = {{ caption = 10, answer = 4 }}

[defaults]
boxes = {{ steps = 2 }}
windows = [64]

[data]
captions = {{ lessons = "captions", path = "captions.json", exemplars = {{ neighbours = 3 }} }}
scenes = {{ lessons = "scenes", path = "labels.csv", val = "val" }}
answers = {{ lessons = "answers", path = "vqa_train.txt", turns = 4 }}
questions = {{ lessons = "questions", facts = [{{ path = "labels.csv", tasks = ["classify"] }}] }}
readings = {{ lessons = "readings", facts = [{{ path = "labels.csv", tasks = ["classify"] }}] }}
windows = {{ lessons = "windows", path = "instances_train.json", count = 200, sides = [56, 72] }}
regions = {{ lessons = "regions", path = "instances_train.json", count = 10 }}
borrowed = {{ lessons = "borrowed", crops_of = "regions", captions_of = ["captions"] }}
choices = {{ lessons = "choices", path = "instances_train.json" }}

[[stages]]
name = "all"
train = ["projector", "core"]
steps = {steps}
learning_rate = 1e-2

[stages.batch]
captions = 2
scenes = 4
answers = 1
questions = 1
readings = 2
windows = 8
regions = 1
borrowed = 1
choices = 2
"""


def geodit(*arguments, **options):
    """Run the real command line."""
    command = [sys.executable, "-m", "geodit", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, **options)


def scene(label, seed, size=(48, 48)):
    noise = np.random.default_rng(seed).normal(0, 12, (size[1], size[0], 3))
    return Image.fromarray((SCENES[label][0] + noise).clip(1, 255).astype(np.uint8))


def with_objects(objects, size=(96, 96), seed=0):
    image = scene("sea", seed, size)
    for label, (x1, y1, x2, y2) in objects:
        ImageDraw.Draw(image).rectangle((x1, y1, x2 - 1, y2 - 1), CLASSES[label])
    return image


def write_recipe(root, name, template=CAPTIONS, steps=150, canvas="grid", edit=("", "")):
    path = root / f"{name}.toml"
    path.write_text(template.format(root=root.as_posix(), steps=steps, canvas=canvas).replace(*edit))
    return path


def write_backbones(root):
    import torch
    from tokenizers import Tokenizer, models, pre_tokenizers, processors
    from transformers import BertConfig, BertModel, SiglipVisionConfig, SiglipVisionModel

    torch.manual_seed(0)
    shape = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    SiglipVisionModel(SiglipVisionConfig(**shape, image_size=32, patch_size=8)).save_pretrained(
        root / "siglip"
    )
    words = [
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "describe",
        "classify",
        "question",
        "find",
        "image",
        "region",
        *CLASSES,
    ]
    BertModel(BertConfig(**shape, vocab_size=len(words))).save_pretrained(root / "bert")
    tokenizer = Tokenizer(models.WordLevel({word: i for i, word in enumerate(words)}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    tokenizer.save(str(root / "bert" / "tokenizer.json"))


def write_data(root):
    (root / "images").mkdir()
    images, labels, questions = [], ["filename,label,split"], []
    for number in range(24):
        label, split = [*SCENES][number % 3], ("train", "train", "val", "test")[number // 6]
        name = f"{label}_{number}.png"
        scene(label, number).save(root / "images" / name)
        images.append({"filename": name, "split": split, "sentences": [{"raw": SCENES[label][1] + " ."}]})
        labels.append(f"{name},{label},{split}")
        questions += [f"{name}:What is the theme of this picture?{label}"] * (split == "train")
    (root / "captions.json").write_text(json.dumps({"images": images}))
    (root / "labels.csv").write_text("\n".join(labels))
    (root / "vqa_train.txt").write_text("\n".join(questions))

    rng = Random(0)
    for split, count in (("train", 20), ("val", 4)):
        coco = {
            "images": [],
            "annotations": [],
            "categories": [{"id": i, "name": n} for i, n in enumerate(CLASSES)],
        }
        for number in range(count):
            objects = []
            for left, top in rng.sample([(0, 0), (48, 0), (0, 48), (48, 48)], 3):
                category, x, y = rng.randrange(2), left + rng.randint(2, 26), top + rng.randint(2, 26)
                width, height = rng.randint(13, 20), rng.randint(13, 20)
                objects.append(([*CLASSES][category], (x, y, x + width, y + height)))
                box = {"image_id": number, "category_id": category, "bbox": [x, y, width, height]}
                coco["annotations"].append({"id": len(coco["annotations"]), **box})
            with_objects(objects, seed=number).save(root / "images" / f"{split}{number}.png")
            coco["images"].append(
                {"id": number, "file_name": f"{split}{number}.png", "width": 96, "height": 96}
            )
        (root / f"instances_{split}.json").write_text(json.dumps(coco))
