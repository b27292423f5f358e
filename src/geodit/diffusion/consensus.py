"""Consensus decoding: of several drawn texts, keep the one that agrees best with the rest.

Agreement follows CIDEr-D: the clipped cosine between TF-IDF vectors of 1- to 4-grams, lowered by a
difference in length. The draws stand in for the references that we don't have.
"""

import math
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

ORDERS = 4
BUCKETS = 1 << 18
"""N-grams are hashed into a table of this size."""
LENGTH_SIGMA = 6.0
LEAST_ENDING = 0.02
"""The share of a token's uses that must be at the end of a text."""

Text = Sequence[int]


def rarity_table(documents: Iterable[Sequence[Text]]) -> Tensor:
    """Inverse document frequencies [BUCKETS], a document being the reference texts of one image."""
    frequency, count = np.zeros(BUCKETS), 0
    for texts in documents:
        frequency[np.unique(_hashed(texts)[2])] += 1
        count += 1
    return torch.from_numpy(math.log(count + 1) - np.log(frequency.clip(min=1))).float()


def ending_table(texts: Iterable[Text], tokens: int) -> Tensor:
    """Which tokens [tokens] can end a text: "forest" can, and "the" can't, whatever a few slips say."""
    anywhere, last = np.zeros(tokens), np.zeros(tokens)
    for text in filter(None, texts):
        np.add.at(anywhere, list(text), 1)
        last[text[-1]] += 1
    return torch.from_numpy(last >= LEAST_ENDING * anywhere)


def agreement(texts: Sequence[Text], rarity: Tensor) -> NDArray[np.floating]:
    """How well each text [K] scores, from 0 to 1, with each other one [K] as its reference."""
    owners, orders, buckets = _hashed(texts)
    table = rarity.numpy()
    scores = np.zeros((len(texts), len(texts)), dtype=np.float32)
    for order in range(ORDERS):
        grams, columns = np.unique(buckets[orders == order], return_inverse=True)
        counts = np.zeros((len(texts), len(grams)), dtype=np.float32)
        np.add.at(counts, (owners[orders == order], columns), 1)
        vectors = counts * table[grams]
        norms = np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-9)
        for least in range(int(counts.max(initial=0))):  # the lesser of two counts, as a sum of products
            repeated = (counts > least).any(axis=0)
            more = counts[:, repeated] > least
            scores += (more * table[grams[repeated]] / norms) @ (more * vectors[:, repeated] / norms).T
    lengths = np.array([len(text) for text in texts], dtype=np.float32)
    return scores / ORDERS * np.exp(-((lengths[:, None] - lengths) ** 2) / (2 * LENGTH_SIGMA**2))


def consensus(texts: Sequence[Text], rarity: Tensor, faults: Sequence[int] | None = None) -> int:
    """The index of the text that agrees best with the rest, among those with the fewest faults."""
    scores = agreement(texts, rarity)
    np.fill_diagonal(scores, 0)
    return int(np.lexsort((-scores.sum(axis=1), faults or [0] * len(texts)))[0])


def strangeness(texts: Sequence[Text], rarity: Tensor) -> list[int]:
    """How many of each text's 2- and 3-grams are of the rarest kind: in one document, or in none."""
    owners, orders, buckets = _hashed(texts)
    strange = np.isin(orders, (1, 2)) & (rarity.numpy()[buckets] == float(rarity.max()))
    return np.bincount(owners[strange], minlength=len(texts)).tolist()


def _hashed(texts: Sequence[Text]) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]]:
    """The text, the order less one and the bucket of every n-gram."""
    width = max(map(len, texts), default=0)
    tokens = np.zeros((len(texts), width + ORDERS), dtype=np.uint64)
    for row, text in zip(tokens, texts, strict=True):
        row[: len(text)] = np.asarray(text, dtype=np.uint64) + 1
    hashes, whole = [], []
    mixed = np.zeros((len(texts), width), dtype=np.uint64)
    for order in range(ORDERS):
        last = tokens[:, order : order + width]
        mixed = (mixed + last) * np.uint64(0x9E3779B97F4A7C15)
        hashes.append((mixed >> np.uint64(32)) % np.uint64(BUCKETS))
        whole.append(last > 0)
    orders, owners, starts = np.nonzero(whole)
    return owners, orders, np.stack(hashes)[orders, owners, starts].astype(np.int64)
