"""GeoDiT after its encoder: projector, core and canvases (the paper's Figure 2)."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Literal, Self

import torch
from pydantic import NonNegativeInt, PositiveInt, model_validator
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from geodit.diffusion.decoding import Decoding
from geodit.errors import GeoditError
from geodit.models.canvases.choice import ChoiceCanvas
from geodit.models.canvases.geometry import Objects
from geodit.models.canvases.grid import GridCanvas
from geodit.models.canvases.sequence import SequenceCanvas
from geodit.models.canvases.tokens import TokenCanvas
from geodit.models.core import Core, CoreConfig, Prefix
from geodit.models.hollow import hollow
from geodit.models.hub import Source
from geodit.models.lexicon import Lexicon, LexiconConfig
from geodit.models.projector import Projector, ProjectorView
from geodit.models.siglip import View
from geodit.settings import Settings
from geodit.tasks.chat import Chat
from geodit.tasks.vocabulary import Vocabulary

LONGEST_PROMPT = 256
"""In tokens."""


class Lengths(Settings):
    """Tokens in a text canvas. The defaults are the paper's. ``detection`` is for boxes written as text."""

    caption: PositiveInt = 16
    answer: PositiveInt = 8
    detection: PositiveInt = 32


class BoxesConfig(Settings):
    """How objects are found.

    Attributes:
        view: How a window enters the core.
        canvas: "grid", the paper's "sequence", or that sequence's "autoregressive" twin.
        capacity: How many objects a sequence holds.
    """

    view: ProjectorView
    canvas: Literal["grid", "sequence", "autoregressive"] = "grid"
    capacity: PositiveInt = 12

    @model_validator(mode="after")
    def _one_token_a_slot(self) -> Self:
        if self.canvas == "grid" and self.view.summary:
            raise ValueError("the grid canvas has no slot for a summary token")
        return self


class GeoDiTConfig(Settings):
    """The architecture.

    Attributes:
        encoder: The SigLIP model.
        scene: How a whole image enters the core, for text.
        slots: How many places of the text canvas get a learned embedding; LLaDA has none.
        lexicon: Pretrained embeddings for prompts; None to embed them as answers are, like LLaDA.
        backbone: A published LLaDA, LLaDA-V or Llama, whose tokenizer and weights are the start.
        chat: The backbone's chat template.
        coordinates: Whether the backbone gets tokens for coordinates, to write boxes as text.
    """

    encoder: Source
    scene: ProjectorView
    core: CoreConfig
    lengths: Lengths = Lengths()
    slots: NonNegativeInt = 0
    lexicon: LexiconConfig | None = None
    boxes: BoxesConfig | None = None
    backbone: Source | None = None
    chat: Chat | None = None
    coordinates: bool = False

    @model_validator(mode="after")
    def _one_way_to_read(self) -> Self:
        if bool(self.backbone) != bool(self.chat) or (self.coordinates and not self.backbone):
            raise ValueError("a backbone and its chat template need each other, and coordinates need both")
        if self.backbone and (self.lexicon or self.slots):
            raise ValueError("a backbone has its own embeddings, so it takes no lexicon and no slots")
        if self.coordinates and self.boxes:
            raise ValueError("boxes are either written with coordinates or found on a canvas, not both")
        return self

    @property
    def views(self) -> list[View]:
        return [self.scene.view] + ([self.boxes.view.view] if self.boxes else [])

    @property
    def summary(self) -> str:
        return f"{self.core.layers} layers of width {self.core.width}, {self.core.attention} attention"


@dataclass(frozen=True)
class Found:
    """What B windows hold, in M slots each.

    Attributes:
        values: A box in the unit square and a probability for each class [B, M, 4 + C].
        full: Which canvases [B] had no room for another object.
    """

    values: Tensor
    full: Tensor


class Detector(nn.Module):
    """A projector for windows and the box canvas that follows it."""

    def __init__(self, config: BoxesConfig, classes: int, encoder_width: int, width: int) -> None:
        super().__init__()
        self.projector = Projector(config.view, encoder_width, width)
        self.canvas: GridCanvas | SequenceCanvas = (
            GridCanvas(classes, width)
            if config.canvas == "grid"
            else SequenceCanvas(classes, width, config.capacity, config.canvas == "autoregressive")
        )

    def loss(self, core: Core, features: Tensor, truth: Objects, dropout: float, weighted: bool) -> Tensor:
        """Each window's loss [B]."""
        visual = self.projector(features, dropout)
        if isinstance(self.canvas, GridCanvas):
            return self.canvas.loss(core, visual, truth)
        return self.canvas.loss(core, core.prefix(visual), None, self.canvas.encode(truth), weighted)

    def find(self, core: Core, features: Tensor, decoding: Decoding) -> Found:
        visual = self.projector(features)
        decoding = decoding.model_copy(update={"candidates": 1})
        if isinstance(self.canvas, GridCanvas):
            filled = self.canvas.fill(core, visual, decoding)
            return Found(filled.values[:, 0], torch.zeros(len(visual), dtype=torch.bool))
        filled = self.canvas.fill(core, core.prefix(visual), self.canvas.length, decoding)
        return Found(*self.canvas.decode(filled.values[:, 0], filled.confidence[:, 0]))


class GeoDiT(nn.Module):
    """Everything but the encoder. ``words`` is the lexicon's tokenizer.

    With a backbone, the core and the text canvas take no memory until weights are assigned to them.
    """

    def __init__(
        self,
        config: GeoDiTConfig,
        encoder_width: int,
        vocabulary: Vocabulary,
        words: Tokenizer | None = None,
        classes: int = 0,
    ) -> None:
        super().__init__()
        width = config.core.width
        self.config, self.vocabulary, self.words = config, vocabulary, words
        self.projector = Projector(config.scene, encoder_width, width)
        with hollow() if config.backbone else nullcontext():
            self.core = Core(config.core)
            self.text = TokenCanvas(
                len(vocabulary), width, vocabulary.mask, vocabulary.end, config.slots, stop=vocabulary.stop
            )
        self.lexicon = (
            Lexicon(words.get_vocab_size(), config.lexicon, width) if config.lexicon and words else None
        )
        self.detector = Detector(config.boxes, classes, encoder_width, width) if config.boxes else None
        self.choice = ChoiceCanvas(width) if config.boxes else None

    def prefix(self, prompts: Sequence[str], visual: Tensor | None = None, noise: float = 0) -> Prefix:
        """Visual tokens [B, N, d], if any, then each prompt (equation 3, with the prompt that it omits).

        A chat template's tokens stand around them.
        """
        device, vocabulary = self.projector.centre.device, self.vocabulary
        lead = "\n" if vocabulary.template and visual is not None else ""
        rows = [
            torch.tensor(vocabulary.before + self._ids(lead + each) + vocabulary.after) for each in prompts
        ]
        ids = pad_sequence(rows, batch_first=True, padding_value=-1).to(device)
        valid, ids = ids >= 0, ids.clamp(min=0)
        x, gist = self.lexicon(ids, valid, noise) if self.lexicon else (self.text.wte(ids), None)
        if visual is not None:
            x, start = x.to(visual.dtype), len(vocabulary.before)
            x = torch.cat([x[:, :start], visual, x[:, start:]], dim=1)
            valid = torch.cat([valid.new_ones(visual.shape[:2]), valid], dim=1)
        return replace(self.core.prefix(x, valid), gist=gist)

    def _ids(self, prompt: str) -> list[int]:
        ids = (
            self.words.encode(prompt, add_special_tokens=False).ids
            if self.words
            else self.vocabulary.encode(prompt)
        )
        if len(ids) > LONGEST_PROMPT:
            raise GeoditError(f"{prompt[:40]!r}... has {len(ids)} tokens; the limit is {LONGEST_PROMPT}")
        return ids
