"""What a checkpoint may hold besides its weights: things measured on its training images."""

from dataclasses import dataclass, fields
from typing import Self

from torch import Tensor


@dataclass(frozen=True)
class Tables:
    """Each is None unless the recipe asked for it.

    Attributes:
        ranges: Of the inputs to the encoder's linear layers [3, channels], to run those in integers.
        landmarks: Unit vectors [N, d] of training scenes, which tell whether an image is like any of them.
        origin: The point [d] from which those vectors start.
        likenesses: How near each validation scene is to its nearest landmarks.
        meanings: The text tower's embedding [scenes, D] of each scene label that the core learned.
    """

    ranges: Tensor | None = None
    landmarks: Tensor | None = None
    origin: Tensor | None = None
    likenesses: Tensor | None = None
    meanings: Tensor | None = None

    @classmethod
    def take(cls, tensors: dict[str, Tensor]) -> Self:
        """Remove them from a file's tensors."""
        return cls(
            **{each.name: tensors.pop(each.name).float() for each in fields(cls) if each.name in tensors}
        )

    def tensors(self) -> dict[str, Tensor]:
        return {name: tensor for name, tensor in vars(self).items() if tensor is not None}
