"""The command that serves the page and the HTTP API."""

import os
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from typer import Option

from geodit.app.flags import Device, ModelName, Precision
from geodit.app.server.config import GIGA, Config
from geodit.app.server.listening import listen
from geodit.errors import GeoditError
from geodit.extras import require

LIBRARY_PATHS = ("PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH", "LD_PRELOAD", "DYLD_LIBRARY_PATH")
"""What a host application such as QGIS sets for itself, and hands down to the programs that it starts."""


def serve(
    port: Annotated[int, Option(help="0 takes any free one.", min=0, max=65535)] = 8000,
    host: Annotated[
        str, Option(help="The address to listen on. Any but loopback needs a token.")
    ] = "127.0.0.1",
    token: Annotated[
        str | None, Option(help="What clients must send as a bearer token.", envvar="GEODIT_TOKEN")
    ] = None,
    open_page: Annotated[bool, Option("--open", help="Open the page in a browser.")] = False,
    model: ModelName = "geodit-small",
    device: Device = None,
    precision: Precision = None,
    max_gigabytes: Annotated[float, Option(help="The largest upload.", min=1e-6, max=1e6)] = (
        Config.max_bytes / GIGA
    ),
    max_gigapixels: Annotated[float, Option(help="The largest raster.", min=1e-6, max=1e6)] = (
        Config.max_pixels / GIGA
    ),
    max_queue: Annotated[int, Option(help="The most requests and jobs under way.", min=1)] = Config.max_queue,
    keep_minutes: Annotated[float, Option(help="How long an unused upload stays.", min=0.01)] = (
        Config.keep_seconds / 60
    ),
    basemap: Annotated[
        str | None, Option(help="Show these web map tiles around a raster: https://HOST/{z}/{x}/{y}.png.")
    ] = None,
    basemap_credit: Annotated[str, Option(help="The credit that the base map's provider asks for.")] = "",
) -> None:
    """Serve a page and an HTTP API."""
    require("server", "fastapi", "uvicorn", "python_multipart")
    config = Config(
        host=host,
        token=token,
        max_bytes=round(max_gigabytes * GIGA),
        max_pixels=round(max_gigapixels * GIGA),
        max_queue=max_queue,
        keep_seconds=keep_minutes * 60,
        basemap=basemap,
        basemap_credit=basemap_credit,
    )
    with listen(config, port) as listener:
        with _naming_the_library():
            from geodit.app.server.running import run
            from geodit.predict.model import load

        run(load(model, device=device, precision=precision), config, listener, open_page)


@contextmanager
def _naming_the_library() -> Iterator[None]:
    """Report a failed import by its first cause, which libraries bury under advice of their own."""
    try:
        yield
    except Exception as error:
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        files = [frame.filename for frame in traceback.extract_tb(cause.__traceback__)]
        place = next((name for name in reversed(files) if not name.startswith("<")), "Python")
        inherited = ", ".join(name for name in LIBRARY_PATHS if os.environ.get(name))
        remedy = f"; start the server without {inherited}, which may hold another program's libraries"
        fault = f"a library failed to load: {type(cause).__name__}: {cause} (in {place})"
        raise GeoditError(fault + remedy * bool(inherited)) from error
