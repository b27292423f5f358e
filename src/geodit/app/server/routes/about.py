"""What the model knows, the server's limits, and the samples."""

from enum import StrEnum
from pathlib import Path

import torch
from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse

from geodit import __version__
from geodit.app.server.answers import About, refusals
from geodit.app.server.routes.images import BINARY
from geodit.app.server.service import Service
from geodit.predict.eyes import REMEMBERED
from geodit.predict.reading import read_each, read_question
from geodit.samples import SAMPLES

QUESTIONS = (
    "Are there any trees?",
    "Is there a road?",
    "Is this area urban or rural?",
    "Is there any water?",
    "How many buildings are there?",
)
SampleName = StrEnum("SampleName", {path.name: path.name for path in SAMPLES})  # type: ignore[misc]

router = APIRouter(tags=["about"])


@torch.inference_mode()
def describe(service: Service) -> About:
    model, config = service.engine.model, service.config
    learned, defaults = model.manifest.learned, model.manifest.defaults
    offered = QUESTIONS if "ask" in learned.skills else ()
    taken = read_each(model.checkpoint, offered, "question", read_question, on_error=lambda _: None)
    return About(
        version=__version__,
        model=Path(model.name).name,
        device=str(model.device),
        tasks=learned.tasks,
        scenes=[*model.manifest.scenes],
        classes=[*model.manifest.classes],
        questions=[question for question, _ in taken],
        min_score=defaults.min_score,
        box_steps=defaults.boxes.steps,
        remembered=REMEMBERED,
        samples=[path.name for path in SAMPLES],
        max_bytes=config.max_bytes,
        max_pixels=config.max_pixels,
        max_queue=config.max_queue,
        keep_seconds=config.keep_seconds,
        basemap=config.basemap,
        basemap_credit=config.basemap_credit,
    )


@router.get("/info")
async def info(request: Request) -> About:
    """What the model knows, and the server's limits."""
    return request.app.state.about


@router.get(
    "/samples/{name}",
    response_class=Response,
    responses={200: {"content": {"application/octet-stream": BINARY}}, **refusals(404, 422)},
)
async def sample(name: SampleName) -> Response:
    """A sample image."""
    return FileResponse(SAMPLES[0].with_name(name.value), media_type="application/octet-stream")
