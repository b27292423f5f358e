"""What a client may pass to each task. Nothing else reaches the model, so no path or address does."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, PositiveInt

from geodit.diffusion.decoding import Remasking
from geodit.settings import Settings

Text = Annotated[str, Field(min_length=1, max_length=2000)]
Names = Annotated[list[Annotated[str, Field(max_length=200)]], Field(min_length=1, max_length=256)]
Bands = Annotated[list[PositiveInt], Field(min_length=1, max_length=3)]
Corners = Annotated[list[float], Field(min_length=4, max_length=4)]


def split_commas(given: Any) -> Any:
    """In a form or a query, a list may be written with commas, as on the command line."""
    if not (isinstance(given, list) and all(isinstance(item, str) for item in given)):
        return given
    return [part for item in given for part in item.split(",")]


class Options(Settings):
    """Each is the Python keyword of the same name. Left out, it has the model's default."""

    model_config = ConfigDict(strict=True)

    box: Corners | None = Field(None, description="Only the region x1,y1,x2,y2, in pixels.")
    bands: Bands | None = Field(None, description="The red, green and blue bands, from 1.")
    gsd: float | None = Field(None, ge=1e-4, lt=1e6, description="Metres per pixel.")
    min_score: float | None = Field(None, ge=0, le=1, description="Leave out boxes that score lower.")
    trace: bool = Field(False, description="Add the step at which each token was fixed.")
    plain: bool | None = None
    steps: int | None = Field(None, ge=1, le=128)
    remasking: Remasking | None = None
    length: int | None = Field(None, ge=1, le=128)
    threshold: float | None = Field(None, gt=0, le=1)
    candidates: int | None = Field(None, ge=1, le=32)
    redraws: int | None = Field(None, ge=0, le=32)
    temperature: float | None = Field(None, ge=0, le=10)
    ends_last: bool | None = None
    guidance: float | None = Field(None, ge=0, le=10)
    seed: int | None = Field(None, ge=0, lt=2**53)

    def keywords(self) -> dict[str, Any]:
        return self.model_dump(exclude_none=True, exclude={"image", "trace"})


class Caption(Options):
    """Describe an image in a sentence."""


class Ask(Options):
    """Answer a question about an image."""

    question: Text = Field(examples=["Are there any trees?"])


class Classify(Options):
    """Name the kind of scene."""

    labels: Names | None = Field(None, description="Your own labels, in place of the model's.")


class Ground(Options):
    """Find what a phrase refers to."""

    phrase: Text = Field(examples=["the leftmost storage tank"])


class Detect(Options):
    """Find objects."""

    classes: Names | None = Field(None, description="Only these classes.")


class Map(Classify):
    """Give a caption, label or answer for each cell of a raster."""

    task: Literal["caption", "classify", "ask"] = "classify"
    question: Text | None = None
    cell: float | None = Field(None, gt=0, lt=1e8, description="A cell's side in metres.")


TASKS: dict[str, type[Options]] = {
    each.__name__.lower(): each for each in (Caption, Ask, Classify, Ground, Detect, Map)
}
