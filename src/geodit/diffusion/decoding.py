"""How a canvas is filled."""

from typing import Literal

from pydantic import Field

from geodit.errors import GeoditError
from geodit.settings import Settings

Remasking = Literal["low_confidence", "random"]


class Decoding(Settings):
    """Settings of the sampler. The defaults are GeoDiT's plain decoding.

    Attributes:
        steps: The most passes through the core.
        remasking: Which predictions are masked again after a pass.
        length: The number of tokens in a text canvas; None for the task's own.
        threshold: Tokens this probable are fixed at once, and decoding ends when all are; None for never.
        candidates: How many texts are drawn. Of several, the one that agrees best with the rest is kept.
        redraws: How many candidates are drawn instead, if a lone caption has wording that training lacked.
        temperature: 0 takes each position's most probable token; 1 draws from the model's distribution.
        ends_last: Whether end tokens are fixed after all others, which lengthens texts.
        guidance: Above 1, a caption moves away from what the model would write without the image, for a
            second pass each step. Only a model that was also trained without images can do it.
        seed: Where each image's random draws start.
    """

    steps: int = Field(8, ge=1, le=1024)
    remasking: Remasking = "low_confidence"
    length: int | None = Field(None, ge=1, le=1024)
    threshold: float | None = Field(None, gt=0, le=1)
    candidates: int = Field(1, ge=1, le=256)
    redraws: int = Field(0, ge=0, le=256)
    temperature: float = Field(0, ge=0, le=10)
    ends_last: bool = False
    guidance: float = Field(1, ge=0, le=10)
    seed: int = Field(0, ge=0, lt=2**63)

    def refuse_guidance(self) -> None:
        """For a model that can't be guided."""
        if self.guidance != 1:
            raise GeoditError(
                "guidance needs a model that was also trained without images, such as vcc-small"
            )


PLAIN = Decoding()
