"""The kinds of model that a recipe or a checkpoint can hold, and how each is built."""

from typing import Annotated, Any, Literal

import torch
from pydantic import BeforeValidator, ValidationInfo
from tokenizers import Tokenizer

from geodit.models.captioner import Captioner
from geodit.models.clipcap import ClipCap, ClipCapConfig
from geodit.models.geodit import GeoDiT, GeoDiTConfig
from geodit.models.siglip import SigLIP
from geodit.models.swin import Swin
from geodit.models.vcc.config import VCCConfig
from geodit.models.vcc.network import VCCDiffNet
from geodit.tasks.vocabulary import Vocabulary

Kind = Literal["geodit", "vcc", "clipcap"]
Config = GeoDiTConfig | VCCConfig | ClipCapConfig
Network = GeoDiT | Captioner
Encoder = SigLIP | Swin

_CONFIGS: dict[Kind, type[Config]] = {"geodit": GeoDiTConfig, "vcc": VCCConfig, "clipcap": ClipCapConfig}


def _of_its_kind(value: Any, info: ValidationInfo) -> Config:
    if "kind" not in info.data:
        raise ValueError("can't be checked without a known kind")
    return _CONFIGS[info.data["kind"]].model_validate(value)


ConfigOfKind = Annotated[Config, BeforeValidator(_of_its_kind)]
"""For a field that follows one named ``kind``."""


def build_encoder(config: Config, dtype: torch.dtype) -> Encoder:
    """The frozen, pretrained encoder."""
    if isinstance(config, GeoDiTConfig):
        return SigLIP.pretrained(config.encoder, config.views, dtype)
    return Swin.pretrained(config.encoder, config.scene, dtype)


def build_network(
    config: Config, encoder: Encoder, vocabulary: Vocabulary, words: Tokenizer | None, classes: int
) -> Network:
    """Everything after the encoder, untrained. ``words`` and ``classes`` are GeoDiT's."""
    width = encoder.patch_embedding.out_channels
    if isinstance(config, GeoDiTConfig):
        return GeoDiT(config, width, vocabulary, words, classes)
    if isinstance(config, VCCConfig):
        return VCCDiffNet(config, width, vocabulary)
    return ClipCap(config, width, vocabulary)
