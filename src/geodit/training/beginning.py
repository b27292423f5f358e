"""A recipe's model before its first step."""

from itertools import chain

import torch

from geodit import __version__
from geodit.diffusion.consensus import ending_table, rarity_table
from geodit.errors import RecipeError
from geodit.models.captioner import CaptionerConfig
from geodit.models.checkpoint import TOKENIZER, Checkpoint, read_checkpoint, read_tokenizer
from geodit.models.geodit import GeoDiT, GeoDiTConfig
from geodit.models.hardware import DTYPES, Precision
from geodit.models.kinds import build_encoder, build_network
from geodit.models.lexicon import distil, lexicon_tokenizer
from geodit.models.llada import extend_vocabulary, load_backbone
from geodit.models.manifest import Learned, Manifest, Provenance, TrainingData
from geodit.models.projector import Standardising
from geodit.models.published import expecting
from geodit.models.siglip import SigLIP
from geodit.tasks import prompts
from geodit.tasks.chat import TEMPLATES
from geodit.tasks.vocabulary import Vocabulary
from geodit.training.crops import sample_crops
from geodit.training.curriculum import Curriculum
from geodit.training.features import Features
from geodit.training.inheritance import inheritance, take_core
from geodit.training.sources.captions import Captions

STANDARDISING_CROPS = 256


class Beginning:
    """Builds the model, and gives it its first weights unless a saved state brings them."""

    def __init__(
        self, curriculum: Curriculum, precision: Precision, name: str, parent: Checkpoint | None = None
    ) -> None:
        recipe, config = curriculum.recipe, curriculum.recipe.model
        self._curriculum = curriculum
        if recipe.start_from and not parent:
            parent = read_checkpoint(recipe.start_from, torch.float32)
        self._parent = parent
        sources = curriculum.train.values()
        lexicon = config.lexicon if isinstance(config, GeoDiTConfig) else None
        if parent:
            vocabulary = parent.network.vocabulary
            if vocabulary.template != (
                TEMPLATES[config.chat] if isinstance(config, GeoDiTConfig) and config.chat else None
            ):
                raise RecipeError(f"{parent.name}: has another chat template than the recipe's model")
            if recipe.new_words:
                vocabulary = vocabulary.with_words((t for s in sources for t in s.texts()), recipe.new_words)
        elif isinstance(config, GeoDiTConfig) and config.backbone:
            vocabulary = extend_vocabulary(config, read_tokenizer(config.backbone.file(TOKENIZER)))
        elif isinstance(config, CaptionerConfig) and config.gpt2:
            with expecting("GPT-2", config.gpt2):
                vocabulary = Vocabulary.with_mask(read_tokenizer(config.gpt2.file(TOKENIZER)))
        else:
            texts = [text for source in sources for text in source.texts()]
            prompted = isinstance(config, GeoDiTConfig) and not lexicon
            vocabulary = Vocabulary.learn(texts + [*prompts.ALL] * prompted, recipe.subwords)

        own_encoder = any("encoder" in stage.train for stage in recipe.stages)
        own_encoder |= bool(parent and parent.own_encoder)
        if own_encoder and recipe.int8:
            raise RecipeError(
                f"{recipe.start_from}: has an encoder of its own, and int8 needs a published one"
            )
        encoder = build_encoder(config, DTYPES["fp32" if own_encoder else precision])
        torch.manual_seed(recipe.seed)
        words = None
        if lexicon:
            inherited = (
                parent and isinstance(parent.network, GeoDiT) and parent.network.config.lexicon == lexicon
            )
            words = parent.geodit.words if parent and inherited else lexicon_tokenizer(lexicon)
        network = build_network(config, encoder, vocabulary, words, len(curriculum.classes))
        if recipe.backbone:
            assert isinstance(network, GeoDiT) and isinstance(encoder, SigLIP)
            if parent:
                take_core(network, parent)
            else:
                own_encoder |= load_backbone(network, encoder, DTYPES[precision])
        if own_encoder:
            encoder.float()
        references = (
            texts for source in sources if isinstance(source, Captions) for texts in source.references
        )
        documents = [[vocabulary.encode(text) for text in {*texts}] for texts in references]
        rarity, endings = rarity_table(documents), ending_table(chain(*documents), len(vocabulary))
        seen = torch.from_numpy(curriculum.seen())
        self.checkpoint = Checkpoint(
            name, _manifest(curriculum, precision), network, encoder, rarity, endings, seen, own_encoder
        )

    def initialise(self, features: Features) -> None:
        """Standardise the projectors, bring in a lexicon or GPT-2, and take what fits from the parent."""
        checkpoint, network = self.checkpoint, self.checkpoint.network
        given = inheritance(self._parent, checkpoint) if self._parent else {}
        projectors: list[Standardising] = [network.projector]
        if isinstance(network, GeoDiT) and network.detector:
            projectors.append(network.detector.projector)
        for windows, (projector, view) in enumerate(zip(projectors, network.config.views, strict=True)):
            crops = self._curriculum.first_crops(bool(windows))
            if crops and view.normalise and f"network.{'detector.' * windows}projector.centre" not in given:
                crops = sample_crops(crops, STANDARDISING_CROPS)
                with torch.no_grad():
                    projector.standardise(features(crops, view))
        if not isinstance(network, GeoDiT):
            if network.config.gpt2:
                network.load_pretrained(network.config.gpt2)
        elif (
            network.config.lexicon
            and network.lexicon
            and network.words
            and "network.lexicon.table" not in given
        ):
            network.lexicon.table.copy_(distil(network.config.lexicon, network.words))
        checkpoint.modules().load_state_dict(given, strict=False)


def _manifest(curriculum: Curriculum, precision: Precision) -> Manifest:
    recipe, sources = curriculum.recipe, curriculum.train
    learned = Learned(
        skills=tuple(sorted({skill for source in sources.values() for skill in source.skills})),
        scenes=tuple(sorted({label for source in sources.values() for label in source.scenes})),
        classes=curriculum.classes
        or tuple(sorted({label for each in sources.values() for label in each.classes})),
    )
    data = tuple(
        TrainingData(
            name=name,
            lessons=entry.lessons,
            split=entry.split,
            images=sources[name].images,
            credit=entry.credit,
        )
        for name, entry in recipe.data.items()
    )
    training = Provenance(geodit=__version__, precision=precision, steps=recipe.steps, data=data)
    return Manifest(
        kind=recipe.kind, model=recipe.model, learned=learned, defaults=recipe.defaults, training=training
    )
