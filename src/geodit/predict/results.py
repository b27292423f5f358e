"""What a model gives back."""

import io
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from geodit.boxes import BBox, Box

if TYPE_CHECKING:
    from PIL.Image import Image

    from geodit.imagery import Scene
    from geodit.imagery.area import Area
    from geodit.imagery.georeference import Georeference
    from geodit.imagery.opening import Origin
    from geodit.imagery.stretch import Stretch

Method = Literal["core", "detector", "text tower", "probe"]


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
        region: The part of the image that it is about, if not all.
        method: Whether the core wrote the text, it follows from the detector's boxes, or SigLIP-2's
            text tower or the probe for a user's own scenes chose it.
        trace: The text's tokens, where the sampler wrote them.
        notes: What the user should know about this result.
        skipped: The classes that the pixels were too coarse to look for.
        cells: Whether the boxes are the cells of a map.
        stretch: How the image's values became bytes, unless they were bytes.
        georeference: Where the image lies on the map, if that is known.
        origin: What opens the image again, for a picture of the result.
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
    skipped: tuple[str, ...] = ()
    cells: bool = False
    stretch: "Stretch | None" = None
    georeference: "Georeference | None" = field(default=None, repr=False, compare=False)
    origin: "Origin | None" = field(default=None, repr=False, compare=False)

    @classmethod
    def about(cls, scene: "Scene", area: "Area") -> Self:
        """A result with nothing in it yet."""
        region = area.bbox if area.is_part else None
        blank = cls(scene.name, scene.size, "", 0.0, region=region, stretch=scene.stretch)
        return replace(blank, georeference=scene.georeference, origin=scene.origin)

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the boxes as .gpkg, .geojson, .parquet, .csv or .json (COCO), or draw them as .png."""
        from geodit.predict.export import save_results

        save_results(self, path, overwrite=overwrite)

    def picture(self) -> "Image":
        """The image with the boxes and a legend."""
        from geodit.predict.export import draw_results

        return draw_results([self])

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        """The boxes as a GeoJSON feature collection: in WGS 84, or in pixels if the image has no CRS."""
        from geodit.predict.features import geo_interface

        return geo_interface(self)

    def _repr_png_(self) -> bytes | None:
        """What a notebook shows. Where the text is the answer, it shows that instead."""
        if self.origin is None or not self.boxes:
            return None
        stored = io.BytesIO()
        self.picture().save(stored, "PNG")
        return stored.getvalue()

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
            "skipped": list(self.skipped),
            "stretch": self.stretch and {"black": [*self.stretch.black], "span": self.stretch.span},
            "trace": trace and tokens,
        }
        return record | {key: value for key, value in rest.items() if value}
