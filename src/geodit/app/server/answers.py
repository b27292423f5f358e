"""What the API answers, as its OpenAPI description gives it."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from geodit.predict.results import Method

CAUSES = {
    400: "The body can't be parsed.",
    401: "The token is missing or wrong.",
    403: "The request came from another site's page.",
    404: "There is no such image, job or tile.",
    408: "The body stopped coming.",
    409: "The job has no result.",
    413: "The upload has too many bytes or pixels.",
    415: "The file is not in a self-contained image format.",
    422: "A field or the image can't be used, or the model didn't learn what was asked.",
    429: "The queue is full.",
}
FAULT = "the server failed unexpectedly; its log has the cause"


class Refusal(BaseModel):
    detail: str = Field(description="The cause, in one line.")


def refusals(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Refusal, "description": CAUSES[status]} for status in statuses}


class Box(BaseModel):
    label: str
    score: float
    bbox: list[float] = Field(description="x1, y1, x2, y2 in the image's own pixels.")


class Token(BaseModel):
    text: str
    step: int
    confidence: float


class Result(BaseModel):
    """What ``--json`` prints."""

    model_config = ConfigDict(extra="allow")

    image: str
    text: str
    score: float
    boxes: list[Box]
    method: Method
    prompt: str = ""
    region: list[float] = []
    notes: list[str] = []
    skipped: list[str] = []
    trace: list[Token] = []


class Job(BaseModel):
    id: str
    state: Literal["queued", "running", "done", "failed", "cancelled"]
    done: int = Field(description="How many windows are done.")
    total: int = Field(description="How many windows there are; 0 until the first are done.")
    error: str | None = None
    result: Result | None = None
    colours: dict[str, str] | None = Field(None, description="A colour for each label.")


class Image(BaseModel):
    id: str
    name: str


class View(BaseModel):
    width: int
    height: int
    gsd: float | None = Field(description="Metres per pixel, if the file tells.")
    crs: str | None
    tile: int = Field(description="A tile's side in pixels.")
    levels: int = Field(description="Level 0 has the raster's own pixels, and each further one half as many.")
    mercator: list[list[float]] | None = Field(description="For the page's base map.")


class Health(BaseModel):
    status: Literal["ok"] = "ok"
    calls: int = Field(description="How many calls the model has begun.")
    batches: int = Field(description="In how many batches.")


class About(BaseModel):
    version: str
    model: str
    device: str
    tasks: list[str]
    scenes: list[str]
    classes: list[str]
    questions: list[str] = Field(description="Examples that the model takes.")
    min_score: float
    box_steps: int
    remembered: int = Field(description="A repeated call of up to so many windows skips the encoder.")
    samples: list[str]
    max_bytes: int
    max_pixels: int
    max_queue: int
    keep_seconds: float
    basemap: str | None
    basemap_credit: str
