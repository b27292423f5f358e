"""Calls on a stored image that go on without their client: progress, cancelling and downloads."""

import logging
import re
import tempfile
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, HTTPException, Query, Response
from fastapi.responses import JSONResponse
from starlette.concurrency import run_in_threadpool

from geodit.app.server import answers
from geodit.app.server.engine import Call
from geodit.app.server.fields import TASKS, Options
from geodit.app.server.routes.images import BINARY
from geodit.app.server.service import Serving
from geodit.app.server.store import Job
from geodit.errors import GeoditError
from geodit.imagery.drawing import label_colours
from geodit.predict.results import Result

Format = Literal["gpkg", "geojson", "csv", "png"]
MEDIA: dict[Format, str] = {
    "gpkg": "application/geopackage+sqlite3",
    "geojson": "application/geo+json",
    "csv": "text/csv",
    "png": "image/png",
}

router = APIRouter(tags=["jobs"], responses=answers.refusals(404, 422))


def _add(task: str, fields: type[Options]) -> None:
    body_type: Any = fields

    @router.post(
        f"/images/{{image}}/{task}",
        name=f"start_{task}",
        description=f"{fields.__doc__} This starts a job.",
        status_code=202,
        response_model=answers.Job,
        responses=answers.refusals(400, 408, 429),
    )
    async def start(image: str, body: body_type, service: Serving) -> Response:
        upload = service.store.image(image)
        call = service.engine.submit(Call(task, str(upload.path), upload.pixels, body.keywords()))
        call.outcome.add_done_callback(_log_fault)
        return await run_in_threadpool(_state, service.store.start(Job(upload, call, body.trace)), 202)


@router.get("/jobs/{job}", response_model=answers.Job)
async def follow(
    job: str,
    service: Serving,
    wait: Annotated[float, Query(ge=0, le=60, description="Wait up to so many seconds for its end.")] = 0,
) -> Response:
    """A job's progress, and its result once it is done."""
    found = service.store.job(job)
    await found.call.finished(wait)
    return await run_in_threadpool(_state, found)


@router.delete("/jobs/{job}", status_code=204)
async def cancel(job: str, service: Serving) -> None:
    """Stop a job if it is under way, and forget it."""
    service.store.cancel(service.store.job(job))


@router.get(
    "/jobs/{job}/result.{format}",
    response_class=Response,
    responses={200: {"content": dict.fromkeys(MEDIA.values(), BINARY)}, **answers.refusals(409)},
)
async def download(
    job: str,
    format: Format,
    service: Serving,
    min_score: Annotated[float, Query(ge=0, le=1, description="Leave out boxes that score lower.")] = 0,
    hide: Annotated[list[str] | None, Query(description="Leave out the boxes of this label.")] = None,
) -> Response:
    """A finished job's boxes or cells as a file."""
    found = service.store.job(job)
    outcome = found.call.outcome
    if not outcome.done() or outcome.cancelled() or outcome.exception():
        raise HTTPException(409, "the job has no result: it is unfinished, or it failed")
    result, hidden = found.upload.renamed(outcome.result()), set(hide or ())
    # Scores are compared as the client saw them.
    boxes = tuple(box for box in result.boxes if round(box.score, 4) >= min_score and box.label not in hidden)
    stem = re.sub("[^A-Za-z0-9-]+", "_", Path(found.upload.name).stem)[:80]
    name = f"{stem}-{found.call.task}.{format}"
    with found.upload.blamed():
        content = await run_in_threadpool(_saved, replace(result, boxes=boxes), name, service.store.folder)
    return Response(content, 200, {"Content-Disposition": f'attachment; filename="{name}"'}, MEDIA[format])


def _saved(result: Result, name: str, parent: Path) -> bytes:
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        result.save(Path(folder, name))
        return Path(folder, name).read_bytes()


def _state(job: Job, status: int = 200) -> Response:
    call, outcome = job.call, job.call.outcome
    state: dict[str, Any]
    if not outcome.done():
        state = {"state": "running" if call.started else "queued"}
    elif outcome.cancelled():
        state = {"state": "cancelled"}
    elif error := outcome.exception():
        cause = job.upload.cause(error) if isinstance(error, GeoditError) else answers.FAULT
        state = {"state": "failed", "error": cause}
    else:
        result = job.upload.renamed(outcome.result())
        colours = label_colours(box.label for box in result.boxes)
        state = {"state": "done", "result": result.to_dict(job.trace), "colours": colours}
    return JSONResponse({"id": job.id, "done": call.done, "total": call.total, **state}, status)


def _log_fault(outcome: Future[Result]) -> None:
    error = None if outcome.cancelled() else outcome.exception()
    if error and not isinstance(error, GeoditError):
        logging.getLogger("uvicorn.error").error("A job failed", exc_info=error)


for each in TASKS.items():
    _add(*each)
