"""Judging short answers by the similarity of their BERT embeddings."""

import re
from collections.abc import Sequence

import numpy as np

from geodit.evaluation.answers import normalise
from geodit.evaluation.bootstrap import Floats
from geodit.models.hub import Source
from geodit.models.quiet import quiet_transformers
from geodit.tasks.intents import number_word

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
THRESHOLD = 0.8
_BATCH = 128

_NUMBERS = {number_word(n).replace("-", " "): str(n) for n in reversed(range(100))}  # longer names first
_NUMBER_WORDS = re.compile(rf"\b(?:{'|'.join(_NUMBERS)})\b")
# Embeddings put these close to their opposites. Words of one meaning share a line.
_DECISIVE = {
    word: meaning
    for meaning in (
        "yes",
        "no not cannot t",  # "isn't" is normalised to "isn t"
        "hundred",
        "thousand",
        "left",
        "right",
        "up upper top",
        "down lower bottom",
        "north",
        "south",
        "east",
        "west",
    )
    for word in meaning.split()
}


def match_by_similarity(answers: Sequence[str], references: Sequence[Sequence[str]]) -> list[bool]:
    """Whether each answer means one of its references.

    The two must state the same numbers, directions and yes or no, and have a cosine of at least
    ``THRESHOLD``; no reference of another example that states the same may be closer.
    """
    given = [_with_digits(answer) for answer in answers]
    wanted = [{_with_digits(reference) for reference in group} for group in references]
    choices: dict[frozenset[str], list[str]] = {}
    for choice in sorted(set().union(*wanted)):
        choices.setdefault(_facts(choice), []).append(choice)
    texts = sorted(set(given).union(*wanted))
    vectors = dict(zip(texts, _embed(texts), strict=True))

    stacked = {facts: np.array([vectors[choice] for choice in group]) for facts, group in choices.items()}

    def meaning(answer: str) -> str | None:
        if (facts := _facts(answer)) not in choices:
            return None
        cosines = stacked[facts] @ vectors[answer]
        return choices[facts][cosines.argmax()] if cosines.max() >= THRESHOLD else None

    meanings = {answer: meaning(answer) for answer in set(given) if answer}
    return [meanings.get(answer) in group for answer, group in zip(given, wanted, strict=True)]


def _with_digits(text: str) -> str:
    return _NUMBER_WORDS.sub(lambda found: _NUMBERS[found[0]], normalise(text))


def _facts(text: str) -> frozenset[str]:
    numbers = re.findall(r"(?<!\w)-?\d+(?:\.\d+)?", text)
    return frozenset([*numbers, *(_DECISIVE[word] for word in text.split() if word in _DECISIVE)])


def _embed(texts: list[str]) -> Floats:
    """Unit vectors [texts, width]: the mean of each text's token states."""
    import torch
    from transformers import AutoModel, AutoTokenizer

    source = Source(source=ENCODER)
    for name in ("config.json", "tokenizer_config.json", "tokenizer.json"):
        source.file(name)
    folder = source.file("model.safetensors").parent
    with quiet_transformers():
        tokenizer, model = AutoTokenizer.from_pretrained(folder), AutoModel.from_pretrained(folder)
    vectors = []
    with torch.inference_mode():
        for start in range(0, len(texts), _BATCH):
            tokens = tokenizer(
                texts[start : start + _BATCH], padding=True, truncation=True, return_tensors="pt"
            )
            summed = (model(**tokens).last_hidden_state * tokens.attention_mask[..., None]).sum(dim=1)
            vectors.append(torch.nn.functional.normalize(summed.double()).numpy())
    return np.concatenate(vectors)
