"""Images that stay on the server, for tiles and for jobs."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Path, Query, Request, Response
from pydantic import BeforeValidator
from rasterio.crs import CRS
from starlette.concurrency import run_in_threadpool

from geodit.app.server.answers import Image, View, refusals
from geodit.app.server.fields import Bands, split_commas
from geodit.app.server.placing import to_web_mercator
from geodit.app.server.service import Serving
from geodit.app.server.tiles import TILE, Pyramid, levels

BINARY = {"schema": {"type": "string", "format": "binary"}}
Shown = Annotated[
    Bands | None, BeforeValidator(split_commas), Query(description="The red, green and blue bands, from 1.")
]
Index = Annotated[int, Path(ge=0, le=1 << 20)]

router = APIRouter(prefix="/images", tags=["images"], responses=refusals(404, 422))


@router.post(
    "",
    status_code=201,
    responses=refusals(400, 408, 415, 429),
    openapi_extra={"requestBody": {"required": True, "content": {"application/octet-stream": BINARY}}},
)
async def upload(
    request: Request, service: Serving, name: Annotated[str, Query(min_length=1, max_length=1000)] = "image"
) -> Image:
    """Store the body, which is the file itself. It streams to disk, so it may be far larger than memory."""
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise HTTPException(415, "send the file itself as the body, not in a form")
    service.store.require_room()
    stored = await service.store.receive(
        name, request.stream(), int(request.headers.get("content-length", 0))
    )
    service.store.keep(stored)
    return Image(id=stored.id, name=stored.name)


@router.get("/{image}")
async def keep(image: str, service: Serving) -> Image:
    """Check that an image is still there. Like any use, this puts off its deletion."""
    return Image(id=image, name=service.store.image(image).name)


@router.delete("/{image}", status_code=204)
async def delete(image: str, service: Serving) -> None:
    """Delete an image with its jobs."""
    service.store.remove(service.store.image(image))


@router.get("/{image}/view")
async def view(image: str, service: Serving, bands: Shown = None) -> View:
    """Make an image ready for tiles, which takes one pass over a file without overviews."""
    stored = service.store.image(image)
    with stored.blamed():
        pyramid = service.store.pyramids.of(stored.path, bands)
        return await run_in_threadpool(_view, pyramid, bool(service.config.basemap))


@router.get(
    "/{image}/tiles/{level}/{column}/{row}",
    response_class=Response,
    responses={200: {"content": {"image/jpeg": BINARY}}},
)
async def tile(
    image: str,
    level: Annotated[int, Path(ge=0, le=30)],
    column: Index,
    row: Index,
    service: Serving,
    bands: Shown = None,
) -> Response:
    """A square of the image, counted from its top left corner."""
    stored = service.store.image(image)
    with stored.blamed():
        jpeg = await run_in_threadpool(service.store.pyramids.of(stored.path, bands).tile, level, column, row)
    if jpeg is None:
        raise HTTPException(404, "that tile lies outside the image")
    return Response(jpeg, media_type="image/jpeg")


def _view(pyramid: Pyramid, placed: bool) -> View:
    scene, *_ = pyramid.open()
    wkt = scene.georeference.crs if scene.georeference else None
    return View(
        width=scene.width,
        height=scene.height,
        gsd=scene.gsd,
        crs=wkt and ":".join(CRS.from_wkt(wkt).to_authority() or ["custom CRS"]),
        tile=TILE,
        levels=levels(scene),
        mercator=to_web_mercator(scene) if placed else None,
    )
