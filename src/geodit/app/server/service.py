"""What the routes share."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request

from geodit.app.server.config import Config
from geodit.app.server.engine import Engine
from geodit.app.server.store import Store


@dataclass(frozen=True)
class Service:
    config: Config
    engine: Engine
    store: Store


async def _service(request: Request) -> Service:
    return request.app.state.service


Serving = Annotated[Service, Depends(_service)]
