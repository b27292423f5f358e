"""Who may use a server, and how much."""

import re
from dataclasses import dataclass

from geodit.errors import GeoditError

GIGA = 10**9
TOKEN_RECIPE = 'python -c "import secrets; print(secrets.token_urlsafe())"'
_TILE_SERVER = re.compile(r"(https?://[\w.:-]+)/(?=.*\{z\})(?=.*\{x\})(?=.*\{-?y\})\S+", re.ASCII)


@dataclass(frozen=True)
class Config:
    """The flags of ``geodit serve``, in bytes, pixels and seconds."""

    host: str = "127.0.0.1"
    token: str | None = None
    max_bytes: int = 32 * GIGA
    max_pixels: int = 50 * GIGA
    max_queue: int = 64
    keep_seconds: float = 3600
    basemap: str | None = None
    basemap_credit: str = ""

    def __post_init__(self) -> None:
        if self.token is not None and not re.fullmatch("[!-~]{16,}", self.token):
            raise GeoditError(
                f"a token needs 16 or more ASCII characters and no space; make one with: {TOKEN_RECIPE}"
            )
        if self.basemap is not None and not self.basemap_origin:
            raise GeoditError(
                f"--basemap needs the form https://HOST/{{z}}/{{x}}/{{y}}.png, not {self.basemap!r}"
            )

    @property
    def basemap_origin(self) -> str:
        """The one other site that the page may load pictures from, if any."""
        match = _TILE_SERVER.fullmatch(self.basemap or "")
        return match[1] if match else ""
