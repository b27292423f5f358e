"""BLEU, ROUGE-L and CIDEr-D, as the COCO caption benchmark defines them."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from geodit.evaluation.bootstrap import Bootstrap, Floats
from geodit.evaluation.meteor import meteor_score
from geodit.evaluation.treebank import tokenize

Words = Sequence[str]
Gram = tuple[str, ...]

ORDERS = (1, 2, 3, 4)
ROUGE_BETA = 1.2
CIDER_SIGMA = 6.0


def caption_metrics(
    captions: Sequence[str], references: Sequence[Sequence[str]], bootstrap: Bootstrap, meteor: bool
) -> dict[str, Floats]:
    """Every caption metric [samples], for one caption and several references an example."""
    pairs = [
        (tokenize(caption), [tokenize(reference) for reference in group])
        for caption, group in zip(captions, references, strict=True)
    ]
    bleu = _bleu(bootstrap.total([_bleu_counts(*pair) for pair in pairs]))
    metrics = {f"BLEU-{order}": bleu[:, order - 1] for order in ORDERS}
    if meteor:
        metrics["METEOR"] = np.array([meteor_score(pairs)])
    metrics["ROUGE-L"] = bootstrap.mean([_rouge(*pair) for pair in pairs])
    metrics["CIDEr"] = bootstrap.mean(_cider(pairs))
    metrics["Repeats"] = bootstrap.mean([any(a == b for a, b in pairwise(words)) for words, _ in pairs])
    return metrics


def _grams(words: Words, order: int) -> Counter[Gram]:
    return Counter(zip(*(words[start:] for start in range(order)), strict=False))


def _bleu_counts(words: Words, references: Sequence[Words]) -> list[int]:
    """Matched n-grams of each order, all n-grams of each order, and the closest reference's length."""
    matched = []
    for order in ORDERS:
        allowed: Counter[Gram] = Counter()
        for reference in references:
            allowed |= _grams(reference, order)
        matched.append((_grams(words, order) & allowed).total())
    closest = min(map(len, references), key=lambda length: (abs(length - len(words)), length))
    return [*matched, *(max(0, len(words) - order + 1) for order in ORDERS), closest]


def _bleu(counts: Floats) -> Floats:
    """BLEU-1 to 4 [samples, 4] from summed counts [samples, 9], with pycocoevalcap's guards against zero."""
    matched, proposed, reference_length = np.hsplit(counts, [4, 8])
    precision = ((matched + 1e-15) / (proposed + 1e-9)).cumprod(axis=1) ** (1 / np.array(ORDERS))
    shortfall = (reference_length + 1e-9) / (proposed[:, :1] + 1e-15)
    return precision * np.exp(np.minimum(0, 1 - shortfall))


def _longest_common_subsequence(first: Words, second: Words) -> int:
    row = [0] * (len(second) + 1)
    for word in first:
        above, row = row, [0]
        for column, other in enumerate(second):
            row.append(above[column] + 1 if word == other else max(row[column], above[column + 1]))
    return row[-1]


def _rouge(words: Words, references: Sequence[Words]) -> float:
    shared = [_longest_common_subsequence(words, reference) for reference in references]
    if not any(shared):
        return 0.0
    precision = max(shared) / len(words)
    recall = max(count / len(reference) for count, reference in zip(shared, references, strict=True) if count)
    return (1 + ROUGE_BETA**2) * precision * recall / (recall + ROUGE_BETA**2 * precision)


def _cider(pairs: Sequence[tuple[Words, Sequence[Words]]]) -> Floats:
    """CIDEr-D [examples]. An n-gram weighs more the fewer examples have it in a reference."""
    scores = np.zeros(len(pairs))
    for order in ORDERS:
        counted = [[_grams(reference, order) for reference in references] for _, references in pairs]
        frequency = Counter(gram for group in counted for gram in set().union(*group))
        for index, (words, references) in enumerate(pairs):
            ours = _tf_idf(_grams(words, order), frequency, len(pairs))
            for reference, grams in zip(references, counted[index], strict=True):
                similarity = _clipped_cosine(ours, _tf_idf(grams, frequency, len(pairs)))
                penalty = math.exp(-((len(words) - len(reference)) ** 2) / (2 * CIDER_SIGMA**2))
                scores[index] += similarity * penalty / len(references)
    return 10 * scores / len(ORDERS)


def _tf_idf(grams: Counter[Gram], frequency: Counter[Gram], examples: int) -> dict[Gram, float]:
    return {gram: count * math.log(examples / max(1, frequency[gram])) for gram, count in grams.items()}


def _clipped_cosine(ours: dict[Gram, float], theirs: dict[Gram, float]) -> float:
    product = sum(min(ours[gram], weight) * weight for gram, weight in theirs.items() if gram in ours)
    return product / (math.hypot(*ours.values()) * math.hypot(*theirs.values())) if product else 0.0
