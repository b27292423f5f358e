"""Writes format-1.tar.xz. It was run once, with geodit 0.1.0 on the path; later code must not remake it."""

import json
import os
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

import huggingface_hub.constants

import geodit
from geodit.training.recipe import read_recipe
from geodit.training.run import Run

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))
import miniature  # noqa: E402

OPTIONS = {"device": "cpu", "precision": "fp32"}


def stop_at_step_20(run, *arguments, save=Run.save):
    save(run, *arguments)
    if run.step == 20:
        raise KeyboardInterrupt


with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    root = Path()
    miniature.write_backbones(root)
    miniature.write_data(root)
    narrow = ("width = 32, layers", "width = 8, layers")
    for name, template in (("model", miniature.ALL_TASKS), ("run", miniature.CAPTIONS)):
        path = miniature.write_recipe(root, name, template, 20, edit=narrow)
        text = path.read_text().replace("mlp_width = 64", "mlp_width = 8").replace("width = 16", "width = 4")
        path.write_text(
            text.replace("./siglip", "miniature/siglip").replace("format = 1", 'format = 1\nstorage = "fp16"')
        )
    # A recipe names a backbone's folder by its whole path, which the digest of a run covers. A Hub id moves.
    hub = Path("hub/models--miniature--siglip")
    shutil.copytree("siglip", hub / "snapshots" / ("0" * 40))
    (hub / "refs").mkdir()
    (hub / "refs" / "main").write_text("0" * 40)
    huggingface_hub.constants.HF_HUB_CACHE = str(Path("hub").resolve())
    model = geodit.load(geodit.train("model.toml", "model", **OPTIONS), **OPTIONS)
    image = "images/sea_19.png"
    facts = {
        "digest": read_recipe(Path("run.toml")).digest(),
        "caption": model.caption(image).text,
        "scene": [model.classify(image).text, model.classify(image).score],
        "losses": json.loads((geodit.train("run.toml", "whole", **OPTIONS) / "loss.json").read_text()),
    }
    Path("facts.json").write_text(json.dumps(facts))
    Run.save = stop_at_step_20
    try:
        geodit.train("run.toml", "run", **OPTIONS)
    except KeyboardInterrupt:
        names = ["hub", "run.toml", "run/state.safetensors", "captions.json", "facts.json"]
        names += [*map(str, Path("model").glob("[ctw]*")), "model/lexicon.json"]
        with tarfile.open(HERE / "format-1.tar.xz", "w:xz") as archive:
            for name in [*names, *(str(each) for each in Path("images").glob("*_*.png"))]:
                archive.add(name)
