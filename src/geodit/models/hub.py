"""Files of pretrained models, from a local folder or the Hugging Face Hub."""

from pathlib import Path

from geodit.errors import CheckpointError
from geodit.settings import Settings


class Source(Settings):
    """Where a pretrained model lies: a folder, or a Hub id with the revision to take."""

    source: str
    revision: str | None = None

    def file(self, name: str) -> Path:
        """One of the model's files. The first call downloads it, with progress; later ones work offline."""
        if Path(self.source).is_dir():
            if not (path := Path(self.source, name)).is_file():
                raise CheckpointError(f"{self.source}: has no {name}")
            return path

        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        try:
            cached = try_to_load_from_cache(self.source, name, revision=self.revision)
            if isinstance(cached, str):
                return Path(cached)
            return Path(hf_hub_download(self.source, name, revision=self.revision))
        except Exception as error:  # the client lets errors of its HTTP library through
            cause = str(error).strip().partition("\n")[0]
            raise CheckpointError(
                f"{self.source}: is not a folder, and {name} can't be downloaded from the Hub: {cause}"
            ) from error
