"""Checkpoints: folders of JSON and safetensors."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import torch
from pydantic import ValidationError
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer
from torch import Tensor, nn

from geodit.diffusion.consensus import BUCKETS
from geodit.errors import CheckpointError, NotLearnedError
from geodit.files import atomic
from geodit.models.geodit import GeoDiT, GeoDiTConfig
from geodit.models.hub import Source
from geodit.models.kinds import Encoder, Network, build_encoder, build_network
from geodit.models.manifest import FORMAT, Manifest
from geodit.models.siglip import SigLIP
from geodit.settings import explain
from geodit.tasks.vocabulary import Vocabulary

DEFAULT_MODEL = "geodit-small"
BUNDLED = Path(str(files("geodit"))) / "weights"
MANIFEST, WEIGHTS, TOKENIZER, LEXICON = "config.json", "weights.safetensors", "tokenizer.json", "lexicon.json"


@dataclass
class Checkpoint:
    """A model in memory.

    Attributes:
        rarity: The n-gram weights of consensus decoding.
        endings: Which tokens can end a caption.
        seen: The fingerprints [images, bytes] of its training images.
        own_encoder: Whether training changed the encoder, whose weights are then stored too.
    """

    name: str
    manifest: Manifest
    network: Network
    encoder: Encoder
    rarity: Tensor
    endings: Tensor
    seen: Tensor
    own_encoder: bool = False

    @property
    def geodit(self) -> GeoDiT:
        """The network, for what only GeoDiT can do."""
        if not isinstance(self.network, GeoDiT):
            raise self._only_captions()
        return self.network

    @property
    def siglip(self) -> SigLIP:
        """The encoder, for what needs SigLIP's."""
        if not isinstance(self.encoder, SigLIP):
            raise self._only_captions()
        return self.encoder

    def _only_captions(self) -> NotLearnedError:
        return NotLearnedError(f"{self.name} can only caption; use {DEFAULT_MODEL} for other tasks")

    def modules(self) -> nn.ModuleDict:
        """The parts whose weights are stored."""
        return nn.ModuleDict(
            {"network": self.network} | ({"encoder": self.encoder} if self.own_encoder else {})
        )

    def save(self, folder: Path, dtype: torch.dtype = torch.float32) -> None:
        """Write each file atomically. The manifest comes last: until then the folder is not a checkpoint."""
        tensors = self.modules().state_dict() | {"rarity": self.rarity}
        tensors = {name: tensor.to("cpu", dtype) for name, tensor in tensors.items()}
        (folder / MANIFEST).unlink(missing_ok=True)
        write_tensors(folder / WEIGHTS, tensors | {"endings": self.endings, "seen": self.seen})
        texts = {TOKENIZER: self.network.vocabulary.tokenizer.to_str()}
        if isinstance(self.network, GeoDiT) and self.network.words:
            texts[LEXICON] = self.network.words.to_str()
        texts[MANIFEST] = self.manifest.model_dump_json(indent=1) + "\n"
        for name, text in texts.items():
            with atomic(folder / name, overwrite=True) as scratch:
                scratch.write_text(text, encoding="utf-8")


def write_tensors(path: Path, tensors: Mapping[str, Tensor], metadata: dict[str, str] | None = None) -> None:
    """Replace a safetensors file atomically."""
    with atomic(path, overwrite=True) as scratch:
        scratch.touch()
        usual = scratch.stat().st_mode  # safetensors leaves a file that only its owner can read
        try:
            save_file({name: tensor.contiguous() for name, tensor in tensors.items()}, scratch, metadata)
        except SafetensorError as error:
            raise OSError(str(error)) from error
        scratch.chmod(usual)


def locate(model: str | Path) -> Source:
    """Where a bundled name, a folder or a Hub id leads. A bundled name wins over a folder of that name."""
    bundled = sorted(path.parent.name for path in BUNDLED.glob(f"*/{MANIFEST}"))
    if model in bundled:
        return Source(source=str(BUNDLED / model))
    if Path(model).is_dir():
        return Source(source=str(model))
    path = Path(model)
    if isinstance(model, str) and re.fullmatch(r"\w[\w.-]*/[\w.-]+", model) and not path.parent.exists():
        return Source(source=model)
    raise CheckpointError(f"{model}: is not a checkpoint folder, a Hub id or one of {', '.join(bundled)}")


def read_manifest(source: Source) -> Manifest:
    path = source.file(MANIFEST)
    try:
        content = json.loads(path.read_bytes())
        version = content.get("format") if isinstance(content, dict) else None
        if not isinstance(version, int):
            raise CheckpointError(f"{path}: is not a geodit checkpoint, since it has no format version")
        if version > FORMAT:
            raise CheckpointError(f"{path}: has format {version}, newer than {FORMAT}; upgrade geodit")
        return Manifest.model_validate(content)
    except ValidationError as error:
        raise CheckpointError(f"{path}: {explain(error)}") from error
    except (OSError, ValueError) as error:
        raise CheckpointError(f"{path}: can't be read as JSON: {error}") from error


def read_tokenizer(path: Path) -> Tokenizer:
    try:
        return Tokenizer.from_file(str(path))
    except Exception as error:  # tokenizers raises nothing more specific
        raise CheckpointError(f"{path}: is not a tokenizer: {error}") from error


def read_checkpoint(model: str | Path, dtype: torch.dtype) -> Checkpoint:
    """Load a model onto the CPU, ready for inference."""
    source = locate(model)
    manifest = read_manifest(source)
    config, path = manifest.model, source.file(WEIGHTS)
    try:
        tensors = load_file(path)
    except (SafetensorError, OSError) as error:
        raise CheckpointError(f"{path}: is damaged or cut short: {error}") from error
    try:
        vocabulary = Vocabulary(read_tokenizer(source.file(TOKENIZER)))
    except ValueError as error:
        raise CheckpointError(f"{source.file(TOKENIZER)}: {error}") from error
    words = (
        read_tokenizer(source.file(LEXICON)) if isinstance(config, GeoDiTConfig) and config.lexicon else None
    )
    rarity, endings, seen = (tensors.pop(name, None) for name in ("rarity", "endings", "seen"))
    if rarity is None or endings is None or seen is None or rarity.shape != (BUCKETS,):
        raise CheckpointError(f"{path}: does not hold the weights of a geodit model")

    encoder = build_encoder(config, dtype)
    with torch.device("meta"):
        network = build_network(config, encoder, vocabulary, words, len(manifest.learned.classes))
    own_encoder = any(name.startswith("encoder.") for name in tensors)
    checkpoint = Checkpoint(
        str(model), manifest, network, encoder, rarity.float(), endings, seen, own_encoder
    )
    try:
        checkpoint.modules().load_state_dict({name: t.to(dtype) for name, t in tensors.items()}, assign=True)
    except RuntimeError as error:
        cause = str(error).splitlines()[1].strip()[:300]
        raise CheckpointError(f"{path}: does not fit {MANIFEST}: {cause}") from error
    network.requires_grad_(False).eval()
    return checkpoint
