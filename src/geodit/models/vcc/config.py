"""VCC-DiffNet's architecture, with the switches that give the rows of its Table 5, and DDCap."""

from typing import Self

from pydantic import Field, PositiveInt, model_validator

from geodit.diffusion.noising import D3PM
from geodit.models.captioner import CaptionerConfig


class VCCConfig(CaptionerConfig):
    """The defaults are the paper's, or DDCap's where it defers to that.

    Attributes:
        multi_scale: Whether an FPN fuses Swin's maps. Without it the last one is used alone, as in DDCap.
        fpn_width: The channels of each of the FPN's maps.
        stride: The fused map's side over that of the grid features.
        refine: Whether the feature refinement module is there; if not, a linear layer stands in.
        enhance: Whether each block of the decoder has the interactive enhancement module.
        nearby: Whether most heads of self-attention lean towards neighbouring words. The paper's don't, but
            a decoder that starts from nothing then learns its sentences sooner.
        noise: The forward process.
        image_free: The share of the images that training hides, which is what guidance needs.
    """

    multi_scale: bool = True
    fpn_width: PositiveInt = 256
    stride: PositiveInt = 1
    refine: bool = True
    enhance: bool = True
    nearby: bool = False
    noise: D3PM = D3PM()
    image_free: float = Field(0.1, ge=0, lt=1)

    @model_validator(mode="after")
    def _stride_divides_the_map(self) -> Self:
        if (side := self.scene.sides[0 if self.multi_scale else -1]) % self.stride:
            raise ValueError(f"stride must divide the fused map's side, {side}")
        return self

    @property
    def summary(self) -> str:
        parts = {"FPN": self.multi_scale, "refinement": self.refine, "enhancement": self.enhance}
        name = "VCC-DiffNet" if any(parts.values()) else "DDCap"
        present = (part for part, there in parts.items() if there)
        return ", ".join([name, super().summary, f"{self.noise.steps} timesteps", *present])
