"""The paper's stages on a tiny backbone: in one process and in two, and at full size on the meta device."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import geodit
import miniature
import miniature_llada
from geodit.boxes import iou
from geodit.experiments import full_size
from geodit.models import shards
from geodit.models.checkpoint import read_checkpoint
from geodit.training import memory
from geodit.training.recipe import find_recipe, read_recipe
from geodit.training.team import Team

HERE = {"device": "cpu", "precision": "fp32"}


def recipe(workshop, name, steps, *edits):
    path = miniature.write_recipe(workshop, name, miniature_llada.RECIPE, steps)
    for old, new in edits:
        path.write_text(path.read_text().replace(old, new))
    return path


def weights(folder):
    return read_checkpoint(folder, torch.float32).modules().state_dict()


def test_both_stages_teach_every_task_as_text_and_save_in_shards(workshop, llama, tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_BYTES", 100_000)
    folder = geodit.train(
        recipe(workshop, "whole", 400, ("save_every = 4", ""), ("1e-2", "6e-3")), tmp_path, **HERE
    )
    assert len([*folder.glob("weights*.safetensors")]) > 3
    model = geodit.load(folder, **HERE)
    assert model.manifest.training.steps == 4 + 4 + 400
    for label, (_, caption) in miniature.SCENES.items():
        image, box = miniature.scene(label, 99), [48 * x for x in json.loads(miniature_llada.BOXES[label])]
        assert model.caption(image).text == caption
        assert model.classify(image).text == label
        assert model.ask(image, "Is it wet?").text == ("yes" if label == "sea" else "no")
        [found], [grounded] = model.detect(image).boxes, model.ground(image, "it").boxes
        assert (found.label, grounded.label) == ("ship", "it")
        assert iou(box, [found.bbox, grounded.bbox]).min() > 0.9
    assert "filled their canvas" in model.detect(image, length=5).notes[0]
    with pytest.raises(geodit.NotLearnedError, match="knows: ship"):
        model.detect(image, ["tank"])


def test_lora_changes_each_matrix_at_its_rank_and_states_leave_the_backbone_out(
    workshop, llama, tmp_path, monkeypatch
):
    path, saved = recipe(workshop, "lora", 1), []
    path.write_text(path.read_text().rpartition("[[stages]]")[0])
    monkeypatch.setattr("geodit.training.run.write_tensors", lambda _, tensors, facts: saved.extend(tensors))
    tuned = weights(geodit.train(path, tmp_path, **HERE))
    change = tuned["network.core.blocks.0.up_proj.weight"] - llama.model.layers[0].mlp.up_proj.weight
    assert torch.linalg.matrix_rank(change.detach(), atol=1e-5) == 2
    assert torch.equal(tuned["network.core.ln_f.weight"], llama.model.norm.weight)
    assert {"lora_" in name for name in saved if ".core." in name} == {True}


def launch(arguments, **settings):
    """Two processes on loopback, with the variables that a launcher sets."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    shared = (
        os.environ | settings | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "OMP_NUM_THREADS": "1"}
    )
    shared |= {
        "WORLD_SIZE": "2",
        "LOCAL_WORLD_SIZE": "2",
        "GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0",
    }
    command = [
        sys.executable,
        "-m",
        "geodit",
        "train",
        *map(str, arguments),
        "--device",
        "cpu",
        "--precision",
        "fp32",
    ]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return [subprocess.Popen(command, env=shared | {"RANK": r, "LOCAL_RANK": r}, **pipes) for r in "01"]


@pytest.mark.skipif(sys.platform == "win32", reason="gloo's loopback interface has no fixed name there")
def test_two_processes_sharded_killed_and_resumed_unsharded_reach_the_weights_of_one(
    workshop, llama, tmp_path
):
    edits = [("1e-2", "1e-3"), ('"full"', '"prefix"')]
    alone = geodit.train(recipe(workshop, "alone", 16, *edits), tmp_path / "one", micro_batch=2, **HERE)
    path = recipe(workshop, "team", 16, *edits, ("learning_rate", "recompute = true\nlearning_rate"))
    arguments = [path, "--out", tmp_path / "two", "--micro-batch", 2]
    team, said = launch(arguments, ACCELERATE_USE_FSDP="true"), ""
    for line in team[0].stderr:
        said += line
        if line.startswith("Step 12 "):
            break
    for process in team:
        process.kill()
        process.communicate()
    assert "share the weights" in said and "Step 12 " in said and "Warning" not in said, said
    assert len([*(tmp_path / "two" / "state-shards").glob("12-*/*")]) == 2

    (printed, said), (others_printed, others_said) = (process.communicate() for process in launch(arguments))
    assert "each hold the model" in said and "Continuing from step 1" in said, said + others_said
    results = [line for line in (printed + others_printed).splitlines() if not line.startswith("[Gloo]")]
    assert results == [str(tmp_path / "two")]  # older versions of torch print their connections
    assert not (tmp_path / "two" / "state-shards").exists()
    one, two = weights(alone), weights(tmp_path / "two")
    # A bias on the keys has no gradient but rounding, which AdamW takes for a direction.
    one, two = ({name: t for name, t in each.items() if "k_proj.bias" not in name} for each in (one, two))
    print(f"The largest difference is {max((one[name] - two[name]).abs().max() for name in one):.1e}")
    torch.testing.assert_close(two, one, atol=1e-4, rtol=0)


def test_the_recipe_has_the_papers_hyperparameters():
    plan = read_recipe(find_recipe("geodit-8b"))
    first, second = plan.stages
    assert (first.train, first.batch, first.learning_rate) == (("projector",), {"skyscript": 96}, 1e-3)
    assert ({*second.train}, second.batch, second.learning_rate) == (
        {"encoder", "projector", "core"},
        {"mmrs": 24},
        1e-5,
    )
    for stage in plan.stages:
        assert (stage.epochs, stage.betas, stage.warm_up, stage.weight_decay) == (1, (0.9, 0.95), 0.03, 0)
    assert plan.model.lengths.model_dump() == {"caption": 16, "detection": 32, "answer": 8}
    assert (plan.model.core.attention, plan.defaults.caption.steps, plan.defaults.boxes.temperature) == (
        "full",
        8,
        0,
    )


def test_memory_needs_are_documented_and_a_consumer_gpu_is_sent_to_lora(monkeypatch):
    whole, lora = (read_recipe(find_recipe(name)) for name in ("geodit-8b", "geodit-8b-lora"))
    model = full_size.outline(whole)
    own = (weight for name, weight in model.network.named_parameters() if not name.startswith("projector"))
    assert 2 * sum(weight.numel() for weight in own) == 16_031_162_368  # the size in LLaDA-8B's index
    page = (Path(__file__).parents[2] / "docs" / "geodit-8b.md").read_text(encoding="utf-8")
    assert "\n".join(full_size.memory_table(model)) in page
    monkeypatch.setattr(memory, "capacity", lambda device: 24e9)
    with Team.gather("cpu", "bf16") as team:
        memory.require_memory(model, lora, team)
        with pytest.raises(geodit.GeoditError, match=r"'instruction tuning' needs 1\d\d GB.*geodit-8b-lora"):
            memory.require_memory(model, whole, team)
