"""A server's life: HTTP on a thread of its own, and the model on the main thread until it is interrupted."""

import signal
import socket
import sys
import webbrowser
from contextlib import suppress
from threading import Thread

import uvicorn

from geodit.app.server.application import create_app
from geodit.app.server.config import Config
from geodit.app.server.engine import Engine
from geodit.app.server.listening import address_of
from geodit.app.server.service import Service
from geodit.app.server.store import Store, own_folder
from geodit.errors import GeoditError
from geodit.predict.model import Model

GRACE = 2
"""The seconds that requests under way get when the server stops."""


def run(model: Model, config: Config, listener: socket.socket, open_page: bool) -> None:
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), signal.default_int_handler)
    with suppress(KeyboardInterrupt), own_folder() as folder:
        engine = Engine(model)
        app = create_app(Service(config, engine, Store(folder, config)))
        server = uvicorn.Server(
            uvicorn.Config(
                app,
                ws="none",
                log_level="warning",
                access_log=False,
                proxy_headers=False,
                server_header=False,
                timeout_keep_alive=75,
                timeout_graceful_shutdown=GRACE,
            )
        )
        http = Thread(target=server.run, args=([listener],), daemon=True)
        http.start()
        try:
            _announce(model, address_of(listener), open_page)
            engine.work(while_alive=http)
            raise GeoditError("the HTTP server stopped by itself")
        finally:
            engine.close()
            server.should_exit = True
            http.join(2 * GRACE)


def _announce(model: Model, address: str, open_page: bool) -> None:
    print(f"{model.name} is ready on {model.device}. Ctrl+C stops it. The page and the API:", file=sys.stderr)
    print(address, flush=True)
    if open_page:  # without the token, since other users can see the browser's command line
        Thread(target=webbrowser.open, args=(address,), daemon=True).start()
