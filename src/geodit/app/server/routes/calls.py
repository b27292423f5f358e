"""One request for one answer: the image goes with it, and is deleted after it."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated, Any, cast

from fastapi import APIRouter, Form, HTTPException, Request, Response, UploadFile
from fastapi.responses import JSONResponse
from pydantic import create_model, field_validator

from geodit.app.server.answers import Result, refusals
from geodit.app.server.engine import Call
from geodit.app.server.fields import TASKS, Options, split_commas
from geodit.app.server.service import Serving

CHUNK = 1 << 20

router = APIRouter(tags=["calls"], responses=refusals(400, 408, 409, 415, 422, 429))


class _AsForm(Options):
    """A form's values are all text."""

    _lists = field_validator("*", mode="before")(split_commas)

    image: UploadFile


def _add(task: str, fields: type[Options]) -> None:
    form_type: Any = create_model(
        f"{fields.__name__}Form", __base__=(fields, _AsForm), __config__={"strict": False}
    )

    @router.post(f"/{task}", name=task, description=fields.__doc__, response_model=Result)
    async def call(
        form: Annotated[form_type, Form(media_type="multipart/form-data")], request: Request, service: Serving
    ) -> Response:
        filled = cast(_AsForm, form)
        image = filled.image
        upload = await service.store.receive(image.filename or "image", _chunks(image), image.size or 0)
        try:
            await image.close()
            call = service.engine.submit(Call(task, str(upload.path), upload.pixels, filled.keywords()))
            await _finished_or_abandoned(call, request)
            with upload.blamed():
                return JSONResponse(upload.renamed(call.outcome.result()).to_dict(filled.trace))
        finally:
            service.store.remove(upload)


async def _chunks(file: UploadFile) -> AsyncIterator[bytes]:
    while chunk := await file.read(CHUNK):
        yield chunk


async def _finished_or_abandoned(call: Call, request: Request) -> None:
    """Wait for a call. It is cancelled if its client goes away, which is all that can follow a body."""
    gone = asyncio.ensure_future(request.receive())
    gone.add_done_callback(lambda _: call.outcome.cancel())
    try:
        await call.finished()
    finally:
        gone.cancel()
    if call.outcome.cancelled():
        raise HTTPException(409, "the call was cancelled, since the server is stopping")


for each in TASKS.items():
    _add(*each)
