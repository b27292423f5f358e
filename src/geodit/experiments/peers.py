"""The models that speed is measured against, as transformers runs them."""

from pathlib import Path

import torch
from PIL import Image
from transformers import (
    AutoModelForImageTextToText,
    AutoProcessor,
    GPT2Config,
    GPT2LMHeadModel,
    SiglipVisionModel,
)

from geodit.models.quiet import quiet_transformers
from geodit.predict.model import Model

SMOLVLM, GPT2 = "HuggingFaceTB/SmolVLM-256M-Instruct", "openai-community/gpt2"
CLIPCAP_PREFIX = 10


class StockEncoder:
    """The whole vision tower at its own size, on pixels that are ready in memory."""

    def __init__(self, model: Model) -> None:
        folder = model.checkpoint.geodit.config.encoder.file("model.safetensors").parent
        with quiet_transformers():
            self._tower = SiglipVisionModel.from_pretrained(folder, dtype=model.dtype)
        side = self._tower.to(model.device).eval().config.image_size
        self._pixels = torch.rand(model.batch_size, 3, side, side).to(model.device, self._tower.dtype)

    def __call__(self, images: int) -> None:
        self._tower(pixel_values=self._pixels[:images]).pooler_output.cpu()


class SmolVLM:
    """File to text, without image splitting, in up to 20 new tokens."""

    def __init__(self, model: Model) -> None:
        with quiet_transformers():
            self._processor = AutoProcessor.from_pretrained(SMOLVLM, do_image_splitting=False)
            self._network = AutoModelForImageTextToText.from_pretrained(SMOLVLM, dtype=model.dtype)
        self._network.to(model.device).eval()
        content = [
            {"type": "image"},
            {"type": "text", "text": "Describe this aerial image in one short sentence."},
        ]
        self._prompt = self._processor.apply_chat_template(
            [{"role": "user", "content": content}], add_generation_prompt=True
        )

    def __call__(self, image: Path) -> str:
        with Image.open(image) as picture:
            inputs = self._processor(text=self._prompt, images=[picture.convert("RGB")], return_tensors="pt")
        inputs = inputs.to(self._network.device, self._network.dtype)
        tokens = self._network.generate(**inputs, max_new_tokens=20, do_sample=False)
        return str(self._processor.decode(tokens[0, inputs["input_ids"].size(1) :], skip_special_tokens=True))


class CachedDecoder:
    """ClipCap's greedy decoding with a KV cache: GPT-2's, or a random one's of the core's ``own_size``."""

    def __init__(self, model: Model, own_size: bool) -> None:
        core, words = model.checkpoint.geodit.config.core, len(model.checkpoint.network.vocabulary)
        inner = 3 * core.mlp_width // 2  # as many weights as the core's three matrices have
        with quiet_transformers():
            small = GPT2Config(
                vocab_size=words, n_embd=core.width, n_layer=core.layers, n_head=core.heads, n_inner=inner
            )
            network = GPT2LMHeadModel(small) if own_size else GPT2LMHeadModel.from_pretrained(GPT2)
        self._network = network.to(model.device, model.dtype).eval()
        self._prefix = self._network.transformer.wte.weight[None, :CLIPCAP_PREFIX].clone()

    def __call__(self, tokens: int) -> None:
        out = self._network(inputs_embeds=self._prefix, use_cache=True, logits_to_keep=1)
        for _ in range(tokens - 1):
            out = self._network(out.logits.argmax(dim=2), out.past_key_values, use_cache=True)
        out.logits.argmax(dim=2).cpu()
