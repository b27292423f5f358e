"""The routes, the page and the guard as one ASGI application."""

import asyncio
import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from geodit import __version__
from geodit.app.server.answers import FAULT, Health, refusals
from geodit.app.server.guard import Guard, refusal
from geodit.app.server.routes import about, calls, images, jobs
from geodit.app.server.service import Service

PAGE = Path(__file__).with_name("page")


def create_app(service: Service) -> FastAPI:
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say otherwise
    app = FastAPI(
        title="geodit",
        summary="Caption, question, classify, ground and detect in aerial and satellite imagery.",
        version=__version__,
        docs_url=None,  # both would load their scripts from a CDN
        redoc_url=None,
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        form_limits={"max_files": 1, "max_fields": 512, "max_part_size": 1 << 16},
        responses=refusals(403, 413),
        lifespan=_expiring,
        exception_handlers={
            HTTPException: _refused,
            RequestValidationError: _invalid,
            ClientDisconnect: _abandoned,
            Exception: _failed,
        },
    )
    app.state.service, app.state.about = service, about.describe(service)
    app.add_middleware(Guard, service=service)
    # The guard checks the token. This only tells of it in the OpenAPI description.
    secured = [Depends(HTTPBearer(auto_error=False))] if service.config.token else []
    for module in (calls, images, jobs, about):
        app.include_router(module.router, prefix="/v1", dependencies=secured, responses=refusals(401))
    app.mount("/page", StaticFiles(directory=PAGE))

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(PAGE / "index.html")

    @app.get("/health")
    async def health() -> Health:
        """Whether the model is loaded. It needs no token, and never waits in the queue."""
        return Health(calls=service.engine.calls, batches=service.engine.batches)

    return app


@asynccontextmanager
async def _expiring(app: FastAPI) -> AsyncIterator[None]:
    async def expire(service: Service) -> None:
        while True:
            await asyncio.sleep(min(service.config.keep_seconds / 4, 15))
            service.store.expire()

    task = asyncio.create_task(expire(app.state.service))
    yield
    task.cancel()


async def _refused(_: Request, error: HTTPException) -> Response:
    return refusal(error.status_code, error.detail, error.headers)


async def _invalid(_: Request, error: RequestValidationError) -> Response:
    faults = []
    for fault in error.errors()[:5]:
        key = ".".join(map(str, fault["loc"][1:] or fault["loc"]))
        cause = "unknown field" if fault["type"] == "extra_forbidden" else fault["msg"]
        if key == "image":
            cause = "send the file itself as multipart/form-data; paths and URLs are not read"
        faults.append(f"{key}: {cause}")
    return refusal(422, "; ".join(faults))


async def _abandoned(_: Request, error: ClientDisconnect) -> Response:
    return refusal(400, "the client went away")


async def _failed(_: Request, error: Exception) -> Response:
    """Starlette raises it again afterwards, for the log."""
    return refusal(500, FAULT)
