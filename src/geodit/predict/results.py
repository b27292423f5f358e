"""What a model gives back."""

from dataclasses import dataclass
from typing import Any, Literal

from geodit.boxes import BBox, Box

Method = Literal["core", "detector", "text tower"]


@dataclass(frozen=True)
class Token:
    """A piece of text, with the space before it, and the step from 1 at which it was fixed."""

    text: str
    step: int
    confidence: float


@dataclass(frozen=True)
class Result:
    """One answer about one image.

    Attributes:
        image: The path as it was given, or "<image>" or "<array>".
        size: The image's width and height.
        text: The caption, answer or label, or a count of the boxes.
        score: From 0 to 1.
        boxes: Best first.
        prompt: The question or phrase.
        region: The box that was captioned.
        method: Whether the core wrote the text, it follows from the detector's boxes, or SigLIP-2's
            text tower chose it.
        trace: The text's tokens, where the sampler wrote them.
        notes: What the user should know about this result.
    """

    image: str
    size: tuple[int, int]
    text: str
    score: float
    boxes: tuple[Box, ...] = ()
    prompt: str = ""
    region: BBox | None = None
    method: Method = "core"
    trace: tuple[Token, ...] = ()
    notes: tuple[str, ...] = ()

    def calibration_key(self, task: str) -> str:
        """Which fit its score belongs to. The detector is far surer of a yes or a no than of a count."""
        presence = self.method == "detector" and self.text in ("yes", "no")
        return f"{task}/{'presence' if presence else self.method}"

    def to_dict(self, trace: bool = False) -> dict[str, Any]:
        """The result as ``--json`` prints it."""
        boxes = [
            {"label": box.label, "score": round(box.score, 4), "bbox": [round(x, 2) for x in box.bbox]}
            for box in self.boxes
        ]
        record = {"image": self.image, "text": self.text, "score": round(self.score, 4), "boxes": boxes}
        tokens = [{"text": t.text, "step": t.step, "confidence": round(t.confidence, 4)} for t in self.trace]
        rest = {
            "prompt": self.prompt,
            "region": self.region and list(self.region),
            "method": self.method,
            "notes": list(self.notes),
            "trace": trace and tokens,
        }
        return record | {key: value for key, value in rest.items() if value}
