"""Files of pretrained models, from a local folder or the Hugging Face Hub."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from geodit.errors import CheckpointError
from geodit.settings import Settings

FIRST = "config.json"
"""Every model is read from this file on, so the commit that it came from is the one to keep to."""
COMPANIONS = {"model.safetensors": "tokenizer.json"}
"""What is downloaded with a file, as a later call may need it offline: an encoder's text tower does."""


class Source(Settings):
    """Where a pretrained model lies: a folder, or a Hub id with the revision to take."""

    source: str
    revision: str | None = None

    def file(self, name: str) -> Path:
        """One of the model's files. The first call downloads it, with progress; later ones work offline."""
        if (path := self.optional(name)) is None:
            raise CheckpointError(f"{self.source}: has no {name}")
        return path

    def config(self) -> Any:
        return json.loads(self.file(FIRST).read_bytes())

    def optional(self, name: str) -> Path | None:
        """Like ``file``, but None if the model has no such file."""
        if Path(self.source).is_dir():
            return path if (path := Path(self.source, name)).is_file() else None

        from huggingface_hub import try_to_load_from_cache
        from huggingface_hub.errors import RepositoryNotFoundError

        try:
            first = try_to_load_from_cache(self.source, FIRST, revision=self.revision)
            revision = Path(first).parent.name if isinstance(first, str) else self.revision
            known = try_to_load_from_cache(self.source, name, revision=revision)
            if isinstance(known, str):
                return Path(known)
            # The cache also remembers that a commit lacks a file.
            return None if known is not None and isinstance(first, str) else self._download(name, revision)
        except RepositoryNotFoundError as error:
            raise CheckpointError(
                f"{self.source}: is neither a folder nor a public model on the Hub; for a private or gated "
                "one, run: hf auth login"
            ) from error
        except Exception as error:  # the client lets errors of its HTTP library through
            cause = str(error).strip().partition("\n")[0] or type(error).__name__
            raise CheckpointError(
                f"{self.source}: is not a folder, and {name} can't be downloaded from the Hub: {cause}"
            ) from error

    def _download(self, name: str, revision: str | None) -> Path | None:
        from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
        from huggingface_hub.errors import HfHubHTTPError, RemoteEntryNotFoundError

        # Without a network this fails at once, where the download would retry aloud for 23 seconds.
        with suppress(HfHubHTTPError):
            get_hf_file_metadata(hf_hub_url(self.source, name, revision=revision))
        if name in COMPANIONS:
            with suppress(CheckpointError):  # only the call that needs it should fail
                self.optional(COMPANIONS[name])
        try:
            return Path(hf_hub_download(self.source, name, revision=revision))
        except RemoteEntryNotFoundError:
            return None
