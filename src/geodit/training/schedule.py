"""The settings of one stage of a recipe."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from geodit.settings import Settings
from geodit.training.lora import LoRA, is_adaptable

Part = Literal["encoder", "projector", "core"]
""""core" takes in the canvases and the prompts' embedding. VCC-DiffNet's RMFE module is its projector."""

Share = Annotated[float, Field(ge=0, lt=1)]


class Stop(Settings):
    """Validate ``every`` so many steps, and go back to the best weights after ``patience`` worse results."""

    every: PositiveInt = 50
    patience: PositiveInt = 4


class Stage(Settings):
    """A stretch of AdamW with a linear warm-up and a cosine decay. The defaults are the paper's.

    Attributes:
        train: The parts that learn; the others are frozen.
        batch: How many lessons each entry of the data gives to a step, over all processes.
        block_rate: The learning rate of the core's blocks, as a multiple of the stage's.
        warm_up: The share of the steps in which the learning rate rises.
        weighted: Whether the loss has LLaDA's 1/t weight.
        feature_dropout: The share of its features' channels that each image loses.
        jumble: The share of scenes whose feature tokens are drawn anew from their own, hiding their layout.
        word_noise: The spread of the noise on a lexicon's embeddings, whose own is 1.
        stray_words: The share of questions and phrases that get meaningless words strewn in.
        epochs: In place of ``steps``: how often the source that takes longest is gone through.
        micro_batch: The most lessons in one pass. Gradients add up over a step's passes.
        recompute: Whether each block's activations are computed again for the backward pass, to save memory.
        lora: If given, the core learns through low-rank adapters.
        stop: If given, the stage ends when the validation loss no longer falls.
    """

    name: str
    train: tuple[Part, ...] = Field(min_length=1)
    batch: dict[str, PositiveInt] = Field(min_length=1)
    steps: PositiveInt = 0
    learning_rate: PositiveFloat
    block_rate: NonNegativeFloat = 1
    warm_up: Share = 0.03
    betas: tuple[Share, Share] = (0.9, 0.95)
    weight_decay: NonNegativeFloat = 0
    clip_norm: PositiveFloat = 1
    weighted: bool = False
    feature_dropout: Share = 0
    jumble: Share = 0
    word_noise: NonNegativeFloat = 0
    stray_words: Share = 0
    epochs: PositiveFloat | None = None
    micro_batch: PositiveInt | None = None
    recompute: bool = False
    lora: LoRA | None = None
    stop: Stop | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if bool(self.steps) == bool(self.epochs):
            raise ValueError("a stage needs either steps or epochs")
        if self.lora and "core" not in self.train:
            raise ValueError("lora adapts the core, which must be among the parts that train")
        return self

    def trains(self, name: str) -> bool:
        """Whether a checkpoint's parameter learns."""
        part = "encoder" if name.startswith("encoder.") else "projector" if ".projector." in name else "core"
        return part in self.train and not (self.lora and is_adaptable(name))
