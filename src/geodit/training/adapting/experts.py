"""The recipes of experts: copies of a model that are tuned to one task on a user's data."""

import re
from statistics import median
from typing import Any

import numpy as np

from geodit.models.checkpoint import Checkpoint
from geodit.models.manifest import Defaults
from geodit.tasks.vocabulary import normalise
from geodit.training.adapting.material import Cutter, Material
from geodit.training.adapting.sizing import ground_for_objects, ground_for_scenes, windows_for
from geodit.training.recipe import Recipe

WINDOWS_AN_IMAGE, FEWEST_WINDOWS, MOST_WINDOWS = 32, 600, 4000
WINDOW_BATCH, WINDOW_EPOCHS = 8, 6
TEXT_BATCH, TEXT_EPOCHS, FEWEST_STEPS, MOST_STEPS = 16, 20, 200, 3000
SCENE_CROPS = 600
"""Captioned images are turned until they make this many crops."""
NEW_WORDS, LONGEST_TEXT = 1024, 48
_DIRECTION = re.compile(r"\b(left|right|top|bottom|upper|lower|above|below|north|south|east|west)", re.I)


def expert_recipe(
    parent: Checkpoint, material: Material, cutter: Cutter, name: str, steps: int | None
) -> Recipe:
    """Its one entry of data is the material, in the splits train and val."""
    content = (_objects if material.task == "detect" else _texts)(parent, material, cutter)
    if steps and material.task == "detect":  # no window is encoded that would be shown less than twice
        content["data"]["count"] = min(content["data"]["count"], steps * WINDOW_BATCH // 2)
    stage: dict[str, Any] = {
        "name": material.task,
        "train": ("projector", "core"),
        "weight_decay": 0.05,
        "feature_dropout": 0.15,
    }
    stage |= content.pop("stage") | ({"steps": steps} if steps else {})
    stage["stop"] = {"every": max(stage["steps"] // 12, 1), "patience": 4}
    return Recipe.model_validate(
        content
        | {
            "format": 1,
            "start_from": "the starting model",
            "data": {"own": content["data"] | {"path": name, "val": "val", "credit": name}},
            "stages": [stage],
            "save_every": 2 * stage["stop"]["every"],
        }
    )


def _objects(parent: Checkpoint, material: Material, cutter: Cutter) -> dict[str, Any]:
    examples, old = material.train + material.val, parent.manifest.defaults
    largest = median(max(cutter.sizes[example.image]) for example in examples)
    windows = windows_for([box for example in examples for box in example.boxes], largest)
    count = int(np.clip(WINDOWS_AN_IMAGE * len(material.train), FEWEST_WINDOWS, MOST_WINDOWS))
    ground = ground_for_objects(examples, windows, cutter)
    return {
        "model": parent.manifest.model,
        "defaults": Defaults(boxes=old.boxes, windows=windows, ground=ground, overlap=old.overlap),
        "data": {
            "lessons": "windows",
            "count": count,
            "sides": (round(0.7 * windows[0]), round(1.35 * windows[-1])),
        },
        "calibrate": [{"path": "", "task": "detect", "split": "whole"}],
        "stage": {
            "steps": WINDOW_EPOCHS * count // WINDOW_BATCH,
            "batch": {"own": WINDOW_BATCH},
            "learning_rate": 5e-4,
            "block_rate": 0.3,
        },
    }


def _texts(parent: Checkpoint, material: Material, cutter: Cutter) -> dict[str, Any]:
    config, old, captions = parent.geodit.config, parent.manifest.defaults, material.task == "caption"
    answers = [normalise(answer) for example in material.train for answer in example.answers]
    vocabulary = parent.network.vocabulary.with_words(answers, NEW_WORDS)
    needed = (
        int(np.percentile([len(vocabulary.encode(answer)) for answer in answers], 98, method="higher")) + 1
    )
    kind = "caption" if captions else "answer"
    lengths = config.lengths.model_copy(
        update={kind: min(max(getattr(config.lengths, kind), needed), LONGEST_TEXT)}
    )
    texts = [text for example in material.train for text in (example.prompt, *example.answers)]
    placed = any(map(_DIRECTION.search, texts))  # a turned image would belie its text
    turns = 1 if placed else int(np.clip(SCENE_CROPS // len({each.image for each in material.train}), 1, 8))
    ground = ground_for_scenes(material.train, cutter, old.ground)
    return {
        "model": config.model_copy(update={"boxes": None, "lengths": lengths}),
        "new_words": NEW_WORDS,
        "defaults": Defaults(caption=old.caption, answer=old.answer, ground=ground),
        "data": {"turns": turns}
        | ({"lessons": "captions", "texts": 2, "blank": 0.2} if captions else {"lessons": "answers"}),
        "calibrate": [] if captions else [{"path": "", "task": "ask", "split": "val"}],
        "stage": {
            "steps": int(np.clip(TEXT_EPOCHS * len(material.train) // TEXT_BATCH, FEWEST_STEPS, MOST_STEPS)),
            "batch": {"own": TEXT_BATCH},
            "learning_rate": 1e-3,
            "block_rate": 0.4,
        },
    }
