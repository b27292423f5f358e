"""What VCC-DiffNet and its baselines share: Swin's features go in, and a GPT-2 writes a caption."""

from abc import ABC, abstractmethod

from torch import Tensor, nn

from geodit.diffusion.decoding import Decoding
from geodit.diffusion.sampler import Sample
from geodit.errors import GeoditError
from geodit.models.geodit import Lengths
from geodit.models.gpt2 import GPT2Config
from geodit.models.hub import Source
from geodit.models.projector import Standardising
from geodit.models.siglip import View
from geodit.models.swin import Pyramid
from geodit.settings import Settings
from geodit.tasks.vocabulary import Vocabulary


class CaptionerConfig(Settings):
    """The part of the architecture that they share.

    Attributes:
        encoder: The Swin model.
        scene: Which of its maps are kept.
        decoder: The size of the GPT-2.
        gpt2: A published GPT-2 of that size, whose tokenizer and weights are the start; None for neither.
    """

    encoder: Source
    scene: Pyramid
    decoder: GPT2Config = GPT2Config()
    gpt2: Source | None = None
    lengths: Lengths = Lengths(caption=20)

    @property
    def views(self) -> list[View]:
        return [self.scene]

    @property
    def summary(self) -> str:
        return f"{self.decoder.layers} GPT-2 blocks of width {self.decoder.width}"


class Captioner(nn.Module, ABC):
    """A model that only captions, after its encoder. Its parts carry the names that a recipe's stages use.

    Attributes:
        projector: Takes features [B, tokens, channels] and a share to drop to visual tokens [B, N, d].
    """

    projector: Standardising

    def __init__(self, config: CaptionerConfig, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.config, self.vocabulary = config, vocabulary

    @abstractmethod
    def load_pretrained(self, gpt2: Source) -> None:
        """Start from a published GPT-2."""

    @abstractmethod
    def loss(self, visual: Tensor, owners: Tensor, targets: Tensor, blank: Tensor) -> Tensor:
        """The loss [R] of targets [R, L] that are padded with end tokens.

        Args:
            owners: The image [R] that each belongs to.
            blank: Each one's chance [R] of being masked entirely.
        """

    @abstractmethod
    def fill(self, visual: Tensor, decoding: Decoding) -> Sample:
        """Captions for each image, padded with end tokens."""

    def room(self, decoding: Decoding) -> int:
        """The most tokens that a caption may have."""
        learned = self.config.lengths.caption
        if (decoding.length or 0) > learned:
            raise GeoditError(f"length: this model has places for {learned} tokens, not {decoding.length}")
        return decoding.length or learned
