"""Text to and from a canvas of subwords."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise, takewhile
from typing import Self

import torch
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, trainers
from torch import Tensor

END, MASK = "<|endoftext|>", "<|mdm_mask|>"
"""LLaDA's names for the token that ends and pads a text, and for the mask."""


def normalise(text: str) -> str:
    """A text as the model writes it: lower case, single spaces, no closing full stop."""
    return re.sub(r" (?=[,.;:!?])", "", " ".join(text.lower().split())).strip(" .,")


def stutters(text: str) -> bool:
    """Whether a word stands twice in a row."""
    return any(a == b for a, b in pairwise(re.findall(r"[\w-]+", text)))


class Vocabulary:
    """A tokenizer with a mask and an end token."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer
        self.tokenizer.encode_special_tokens = True  # a user's text that spells one of them stays text
        end, mask = tokenizer.token_to_id(END), tokenizer.token_to_id(MASK)
        if end is None or mask is None:
            raise ValueError(f"the tokenizer needs the tokens {END} and {MASK}")
        self.end, self.mask = end, mask

    @classmethod
    def learn(cls, texts: Iterable[str], size: int) -> Self:
        """Byte-level subwords for these texts. Any other text can be spelled with them too."""
        tokenizer = Tokenizer(models.BPE())
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
            [
                pre_tokenizers.Split(Regex(r" ?[^\s,.;:!?]+"), "isolated"),
                pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
            ]
        )
        tokenizer.decoder = decoders.ByteLevel()
        trainer = trainers.BpeTrainer(
            vocab_size=size,
            special_tokens=[END, MASK],
            initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
            show_progress=False,
        )
        tokenizer.train_from_iterator((f" {text}" for text in texts), trainer)
        return cls(tokenizer)

    @classmethod
    def with_mask(cls, tokenizer: Tokenizer) -> Self:
        """A published tokenizer that ends texts as GPT-2's does, with a mask token added."""
        tokenizer.add_special_tokens([MASK])
        return cls(tokenizer)

    def __len__(self) -> int:
        return self.tokenizer.get_vocab_size()

    def encode(self, text: str) -> list[int]:
        return self.tokenizer.encode(f" {text}", add_special_tokens=False).ids

    def decode(self, tokens: Sequence[int]) -> str:
        return self.tokenizer.decode(tokens).strip()

    def piece(self, token: int) -> str:
        """One token's text, with the space before it if it starts a word."""
        return self.tokenizer.decode([token])

    def canvas(self, texts: Sequence[str], length: int) -> Tensor:
        """Tokens [len(texts), length], cut or padded with end tokens."""
        return torch.tensor([(self.encode(text) + [self.end] * length)[:length] for text in texts])

    def written(self, canvas: Sequence[int]) -> list[int]:
        """The tokens before the first end token."""
        return list(takewhile(lambda token: token != self.end, canvas))
