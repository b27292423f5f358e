"""What every request must pass before its body is read."""

import asyncio
import json
import secrets
from collections.abc import Mapping
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from geodit.app.server.listening import is_loopback
from geodit.app.server.service import Service

MOST_JSON = 1 << 20
"""The bytes of a body that holds no file."""
STALLED = 60
"""The seconds of silence after which a body is given up."""


def refusal(status: int, cause: str, headers: Mapping[str, str] | None = None) -> Response:
    """Every failure has this form."""
    extra = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}.get(status, {})
    return Response(json.dumps({"detail": cause}), status, {**extra, **(headers or {})}, "application/json")


class Guard:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self.app, self.config, self.store = app, service.config, service.store
        self.posts = 0
        pictures = f"img-src 'self' blob: {self.config.basemap_origin}".strip()
        self.headers = {
            "Content-Security-Policy": f"default-src 'self'; {pictures}; base-uri 'none'; "
            "form-action 'none'; frame-ancestors 'none'",
            "X-Content-Type-Options": "nosniff",
            "Cross-Origin-Resource-Policy": "same-origin",
            "Referrer-Policy": "strict-origin",
            "Cache-Control": "no-store",
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(self.headers)
            await send(message)

        headers, posting = Headers(scope=scope), scope["method"] == "POST"
        limit = self.config.max_bytes if _takes_a_file(scope["path"], headers) else MOST_JSON
        try:
            self._check_site(scope, headers)
            self._check_token(scope["path"], headers)
            _check_size(int(headers.get("content-length", 0)), limit)
            if posting and self.posts + len(self.store.unfinished()) >= self.config.max_queue:
                raise HTTPException(
                    429, f"the queue is at its limit of {self.config.max_queue} (--max-queue); try again soon"
                )
        except HTTPException as error:
            return await refusal(error.status_code, error.detail)(scope, receive, send_with_headers)
        self.posts += posting
        try:
            return await self.app(scope, _Body(receive, limit), send_with_headers)
        finally:
            self.posts -= posting

    def _check_site(self, scope: Scope, headers: Headers) -> None:
        """A page of another site may neither call this server nor pose as it, by a DNS name of its own.

        With a token, which such a page doesn't have, the server may go by any name.
        """
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            name = ""
        if not (self.config.token or is_loopback(name) or name == self.config.host.lower()):
            raise HTTPException(403, f"the Host {host!r} is not this machine; other names need a token")
        foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        link = scope["path"] == "/" and headers.get("sec-fetch-mode") == "navigate"
        if (foreign and not link) or (origin and origin.lower() not in (f"http://{host}", f"https://{host}")):
            raise HTTPException(403, "requests from the pages of other sites are refused")

    def _check_token(self, path: str, headers: Headers) -> None:
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if self.config.token is None or not path.startswith("/v1"):
            return
        if scheme.lower() != "bearer" or not secrets.compare_digest(
            given.encode(), self.config.token.encode()
        ):
            raise HTTPException(401, "this server needs its token, as in Authorization: Bearer TOKEN")


class _Body:
    """Receives a body that may have no stated length, or stop coming."""

    def __init__(self, receive: Receive, limit: int) -> None:
        self.receive, self.limit, self.size, self.more = receive, limit, 0, True

    async def __call__(self) -> Message:
        try:
            async with asyncio.timeout(STALLED if self.more else None):
                message = await self.receive()
        except TimeoutError:
            raise HTTPException(408, f"nothing of the body came for {STALLED} seconds") from None
        self.size += len(message.get("body", b""))
        self.more = message.get("more_body", False)
        _check_size(self.size, self.limit)
        return message


def _takes_a_file(path: str, headers: Headers) -> bool:
    """Whether a body goes to disk. Any other is held in memory."""
    form = headers.get("content-type", "").lower().startswith("multipart/form-data")
    return path == "/v1/images" or (form and path.count("/") == 2)


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        which = "for one without a file" if limit == MOST_JSON else "(--max-gigabytes)"
        raise HTTPException(413, f"the request is larger than the limit of {limit:,} bytes {which}")
