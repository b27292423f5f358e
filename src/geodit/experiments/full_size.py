"""geodit-8b with random weights: what training would need, and a caption's time with and without the cache.

Run it as ``python -m geodit.experiments.full_size [DEVICE]``. It downloads nothing and takes 19 GB.
"""

import resource
import sys
import time

import torch

from geodit.diffusion.consensus import ending_table, rarity_table
from geodit.models.checkpoint import Checkpoint
from geodit.models.core import Block
from geodit.models.geodit import GeoDiT, GeoDiTConfig
from geodit.models.hardware import choose_device
from geodit.models.hollow import hollow
from geodit.models.manifest import Learned, Manifest, Provenance
from geodit.models.packed import can_pack, pack
from geodit.models.siglip import Layer, Shape, SigLIP
from geodit.predict.model import Model
from geodit.samples import SAMPLES
from geodit.tasks import prompts
from geodit.tasks.chat import TEMPLATES
from geodit.tasks.vocabulary import Vocabulary
from geodit.training.memory import weights_need
from geodit.training.recipe import Recipe, find_recipe, read_recipe

SO400M = Shape(
    hidden_size=1152,
    intermediate_size=4304,
    num_hidden_layers=27,
    num_attention_heads=16,
    image_size=384,
    patch_size=14,
)
LLADA_TOKENS = 126_464
SPECIAL = ("<|startoftext|>", "<|start_header_id|>", "<|end_header_id|>", "<|eot_id|>")


def outline(recipe: Recipe) -> Checkpoint:
    """A recipe's model at LLaDA-8B's and SO400M's sizes, on the meta device."""
    assert isinstance(recipe.model, GeoDiTConfig)
    tokenizer = Vocabulary.learn([prompts.CAPTION, "\n\nuser", "\n\nassistant"], 400).tokenizer
    tokenizer.add_special_tokens([*SPECIAL])
    tokenizer.add_special_tokens(
        [f"<|spare_{row}|>" for row in range(tokenizer.get_vocab_size(), LLADA_TOKENS)]
    )
    vocabulary = Vocabulary(tokenizer, TEMPLATES["llada"])
    with hollow():
        network, encoder = GeoDiT(recipe.model, SO400M.hidden_size, vocabulary), SigLIP(SO400M)
    training = Provenance(geodit="", precision="bf16", steps=0, data=())
    manifest = Manifest(model=recipe.model, learned=Learned(skills=("caption",)), training=training)
    tables = rarity_table([]), ending_table([], len(vocabulary)), torch.zeros(0, dtype=torch.uint8)
    return Checkpoint("geodit-8b", manifest, network, encoder, *tables)


def memory_table(checkpoint: Checkpoint) -> list[str]:
    """Markdown rows of GB on each GPU for weights, gradients and moments: alone, and sharded 4 and 8 ways."""
    rows = []
    for name in ("geodit-8b", "geodit-8b-lora"):
        recipe = read_recipe(find_recipe(name))
        checkpoint.encoder.to(
            torch.float32 if any("encoder" in each.train for each in recipe.stages) else torch.bfloat16
        )
        for stage in recipe.stages:
            needs = (weights_need(checkpoint, recipe, stage, "bf16", shards) / 1e9 for shards in (1, 4, 8))
            rows.append(f"| `{name}` | {stage.name} | {' | '.join(f'{need:.1f}' for need in needs)} |")
    return rows


@torch.no_grad()
def fill(checkpoint: Checkpoint, device: torch.device) -> None:
    """Random bf16 weights, laid out as by ``load``. Drawing them all takes minutes, so they repeat."""
    pool = (0.02 * torch.randn(1 << 24, device=device)).bfloat16()
    for module in (checkpoint.network, checkpoint.encoder):
        module.to(torch.bfloat16).to_empty(device=device).requires_grad_(False).eval()
        for number, (name, tensor) in enumerate(module.state_dict().items()):
            for part in tensor.view(-1).split(len(pool) // 2):
                part.copy_(pool[997 * number :][: len(part)])
            if tensor.ndim == 1 and not name.endswith(("bias", "centre")):
                tensor += 1
        for unit in [each for each in module.modules() if isinstance(each, Block | Layer)]:
            if can_pack(device, torch.bfloat16):
                pack(unit)


def main(device_name: str | None = None) -> None:
    device, checkpoint = choose_device(device_name), outline(read_recipe(find_recipe("geodit-8b")))
    print("\n".join(memory_table(checkpoint)))
    modules = checkpoint.network, checkpoint.encoder
    print(f"Weights: {sum(each.numel() for module in modules for each in module.parameters()):,}", flush=True)
    fill(checkpoint, device)
    core, seconds = checkpoint.geodit.core, {}
    for attention in ("prefix", "full"):  # the first also bears the cost of warming up
        core.config = core.config.model_copy(update={"attention": attention})
        start, used = time.perf_counter(), time.process_time()
        Model(checkpoint).caption(SAMPLES[0], plain=True)
        seconds[attention], used = time.perf_counter() - start, time.process_time() - used
        print(
            f"A caption in 8 steps, {attention} attention: {seconds[attention]:.1f} s ({used:.1f} s of CPU)",
            flush=True,
        )
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    peak = torch.cuda.max_memory_allocated(device) if device.type == "cuda" else peak
    print(f"The cache's gain: {seconds['full'] / seconds['prefix']:.1f}x. Peak memory: {peak / 1e9:.1f} GB")


if __name__ == "__main__":
    main(*sys.argv[1:])
