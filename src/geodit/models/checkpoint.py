"""Checkpoints: folders of JSON and safetensors."""

import json
import re
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path

import torch
from pydantic import ValidationError
from tokenizers import Tokenizer
from torch import Tensor, nn

from geodit import __version__
from geodit.diffusion.consensus import BUCKETS, ending_table, rarity_table
from geodit.errors import CheckpointError, NotLearnedError
from geodit.files import atomic
from geodit.models.geodit import GeoDiT, GeoDiTConfig
from geodit.models.hollow import hollow
from geodit.models.hub import Source
from geodit.models.kinds import Encoder, Network, build_encoder, build_network
from geodit.models.llada import describe_llada_v, extend_vocabulary, load_backbone
from geodit.models.manifest import FORMAT, Expert, Learned, Manifest, Provenance
from geodit.models.shards import read_shards, read_tensors, write_shards, write_tensors
from geodit.models.siglip import SigLIP
from geodit.models.tables import Tables
from geodit.settings import explain
from geodit.tasks.chat import TEMPLATES
from geodit.tasks.vocabulary import Vocabulary

DEFAULT_MODEL = "geodit-small"
BUNDLED = Path(str(files("geodit"))) / "weights"
MANIFEST, WEIGHTS, TOKENIZER, LEXICON = "config.json", "weights.safetensors", "tokenizer.json", "lexicon.json"
PROBE = "probe.safetensors"


@dataclass
class Checkpoint:
    """A model in memory.

    Attributes:
        rarity: The n-gram weights of consensus decoding.
        endings: Which tokens can end a caption.
        seen: The fingerprints [images, bytes] of its training images.
        own_encoder: Whether training changed the encoder, whose weights are then stored too.
        tables: What else was measured on its training images.
        probe: A user's scene classes: weights on the encoder's features and a bias [classes, channels + 1].
        experts: Copies that were tuned on a user's data, by their task. They share its encoder.
    """

    name: str
    manifest: Manifest
    network: Network
    encoder: Encoder
    rarity: Tensor
    endings: Tensor
    seen: Tensor
    own_encoder: bool = False
    tables: Tables = field(default_factory=Tables)
    probe: Tensor | None = None
    experts: dict[Expert, "Checkpoint"] = field(default_factory=dict)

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

    def finder(self, added: bool) -> "Checkpoint":
        """The model that finds the classes that were ``added``, or the others."""
        return self.experts["detect"] if added else self

    def _only_captions(self) -> NotLearnedError:
        return NotLearnedError(f"{self.name} can only caption; use {DEFAULT_MODEL} for other tasks")

    def modules(self) -> nn.ModuleDict:
        """The parts whose weights are stored."""
        return nn.ModuleDict(
            {"network": self.network} | ({"encoder": self.encoder} if self.own_encoder else {})
        )

    def save(self, folder: Path, dtype: torch.dtype | None = None) -> None:
        """Write each file atomically. The manifest comes last: until then the folder is not a checkpoint.

        Without a ``dtype``, weights are stored in fp16 if that changes none of them, and otherwise in fp32.
        """
        tensors = self.modules().state_dict() | {"rarity": self.rarity}
        if dtype is None:
            exact = all(torch.equal(tensor.half().to(tensor.dtype), tensor) for tensor in tensors.values())
            dtype = torch.float16 if exact else torch.float32
        (folder / MANIFEST).unlink(missing_ok=True)
        tables = {name: table.half() for name, table in self.tables.tensors().items()}
        tensors |= {"endings": self.endings, "seen": self.seen, **tables}
        write_shards(folder / WEIGHTS, tensors, dtype, as_they_are=tables)
        for task, expert in self.experts.items():
            expert.save(folder / task)
        if self.probe is not None:
            write_tensors(folder / PROBE, {"probe": self.probe})
        texts = {TOKENIZER: self.network.vocabulary.tokenizer.to_str()}
        if isinstance(self.network, GeoDiT) and self.network.words:
            texts[LEXICON] = self.network.words.to_str()
        texts[MANIFEST] = self.manifest.model_dump_json(indent=1) + "\n"
        for name, text in texts.items():
            with atomic(folder / name, overwrite=True) as scratch:
                scratch.write_text(text, encoding="utf-8")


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


def read_manifest(source: Source, folder: str = "") -> Manifest:
    """A checkpoint's, or that of the expert in its ``folder``. A published LLaDA-V gets one made up."""
    path = source.file(folder + MANIFEST)
    try:
        content = json.loads(path.read_bytes())
        version = content.get("format") if isinstance(content, dict) else None
        if version is None and isinstance(content, dict) and "mm_vision_tower" in content:
            return Manifest(
                model=describe_llada_v(source),
                learned=Learned(skills=("ask", "caption")),
                training=Provenance(geodit=__version__, precision="bf16", steps=0, data=()),
            )
        if version is None and isinstance(content, dict) and content.get("model_type") in ("llada", "llama"):
            raise CheckpointError(f"{path}: is a language model; train it as the model.backbone of a recipe")
        if not isinstance(version, int):
            raise CheckpointError(f"{path}: is not a geodit checkpoint, since it has no format version")
        if version > FORMAT:
            raise CheckpointError(f"{path}: has format {version}, newer than {FORMAT}; upgrade geodit")
        return Manifest.model_validate(content)
    except ValidationError as error:
        raise CheckpointError(f"{path}: {explain(error)}") from error
    except (OSError, ValueError, RecursionError) as error:
        raise CheckpointError(f"{path}: can't be read as JSON: {error}") from error


def read_tokenizer(path: Path) -> Tokenizer:
    try:
        return Tokenizer.from_file(str(path))
    except Exception as error:  # tokenizers raises nothing more specific
        raise CheckpointError(f"{path}: is not a tokenizer: {error}") from error


def read_checkpoint(model: str | Path, dtype: torch.dtype) -> Checkpoint:
    """Load a model onto the CPU, ready for inference. A published LLaDA-V is read as it is."""
    source = locate(model)
    manifest = read_manifest(source)
    encoder = build_encoder(manifest.model, dtype)
    if isinstance(manifest.model, GeoDiTConfig) and manifest.model.backbone and not manifest.training.data:
        assert isinstance(encoder, SigLIP)
        vocabulary = extend_vocabulary(manifest.model, read_tokenizer(source.file(TOKENIZER)))
        network = GeoDiT(manifest.model, encoder.shape.hidden_size, vocabulary)
        load_backbone(network, encoder, dtype)
        tables = rarity_table([]), ending_table([], len(vocabulary)), torch.zeros(0, dtype=torch.uint8)
        return Checkpoint(
            str(model), manifest, network.to(dtype).requires_grad_(False).eval(), encoder, *tables
        )
    checkpoint = _read(source, "", str(model), manifest, encoder, dtype)
    for task in manifest.added.experts:
        folder = f"{task}/"
        own = read_manifest(source, folder)
        checkpoint.experts[task] = _read(source, folder, str(model), own, encoder, dtype)
    if manifest.added.scenes:
        probe = checkpoint.probe = read_tensors(source.file(PROBE))[0].get("probe")
        assert manifest.added.view is not None
        channels = manifest.added.view.outputs * encoder.patch_embedding.out_channels
        if probe is None or probe.shape != (len(manifest.added.scenes), channels + 1):
            raise CheckpointError(f"{source.file(PROBE)}: does not fit {MANIFEST}")
    return checkpoint


def _read(
    source: Source, folder: str, name: str, manifest: Manifest, encoder: Encoder, dtype: torch.dtype
) -> Checkpoint:
    """The network in a ``folder`` of a source, which is "" or ends with a slash."""

    def file(name: str) -> Path:
        return source.file(folder + name)

    config, tensors = manifest.model, read_shards(file, WEIGHTS)
    template, words = None, None
    if isinstance(config, GeoDiTConfig):
        template = TEMPLATES[config.chat] if config.chat else None
        words = read_tokenizer(file(LEXICON)) if config.lexicon else None
    try:
        vocabulary = Vocabulary(read_tokenizer(file(TOKENIZER)), template)
    except ValueError as error:
        raise CheckpointError(f"{file(TOKENIZER)}: {error}") from error
    rarity, endings, seen = (tensors.pop(key, None) for key in ("rarity", "endings", "seen"))
    if rarity is None or endings is None or seen is None or rarity.shape != (BUCKETS,):
        raise CheckpointError(f"{file(WEIGHTS)}: does not hold the weights of a geodit model")

    with hollow():
        network = build_network(config, encoder, vocabulary, words, len(manifest.learned.classes))
    own_encoder = any(key.startswith("encoder.") for key in tensors)
    checkpoint = Checkpoint(name, manifest, network, encoder, rarity.float(), endings, seen, own_encoder)
    checkpoint.tables = Tables.take(tensors)
    try:
        checkpoint.modules().load_state_dict({key: t.to(dtype) for key, t in tensors.items()}, assign=True)
    except RuntimeError as error:
        cause = str(error).splitlines()[1].strip()[:300]
        raise CheckpointError(f"{file(WEIGHTS)}: does not fit {MANIFEST}: {cause}") from error
    network.requires_grad_(False).eval()
    return checkpoint
