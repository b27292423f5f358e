"""A client's file. What is said about it bears the client's name for it, never the server's path."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from fastapi import HTTPException

from geodit.app.server.vetting import TooLargeError, UnsafeFormatError
from geodit.errors import GeoditError
from geodit.predict.results import Result

_STATUS: dict[type[GeoditError], int] = {TooLargeError: 413, UnsafeFormatError: 415}


@dataclass(eq=False)
class Upload:
    id: str
    name: str
    path: Path
    pixels: int = 0
    used: float = 0

    def renamed(self, result: Result) -> Result:
        return replace(result, image=self.name)

    def cause(self, error: BaseException) -> str:
        """An error's message, with fields in place of the command line's flags."""
        text = re.sub("--aoi( or --box)?", "box", str(error))
        text = re.sub(r"--(bands|box|cell|gsd|labels|question|task)\b", r"\1", text)
        ours = f"({re.escape(str(self.path.parent))}.)?{re.escape(self.path.name)}"
        return re.sub(ours, lambda _: self.name, text)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Turn an expected failure into a 4xx answer."""
        try:
            yield
        except GeoditError as error:
            status = _STATUS.get(type(error.__cause__ or error), 422)  # type: ignore[arg-type]
            raise HTTPException(status, self.cause(error)) from None
