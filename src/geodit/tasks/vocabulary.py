"""Text to and from a canvas of subwords."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise, takewhile
from typing import Self

import torch
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, trainers
from torch import Tensor

from geodit.tasks.chat import Template

END, MASK = "<|endoftext|>", "<|mdm_mask|>"
"""LLaDA's names for the token that ends and pads a text, and for the mask."""
_SPECIAL = re.compile(r"(<\|\w+\|>)")


def normalise(text: str) -> str:
    """A text as the model writes it: lower case, single spaces, no closing full stop."""
    return re.sub(r" (?=[,.;:!?])", "", " ".join(text.lower().split())).strip(" .,")


def stutters(text: str) -> bool:
    """Whether a word stands twice in a row. A special token may, since two coordinates can be equal."""
    return any(a and a == b for a, b in pairwise(re.findall(r"<\|\w+\|>|([\w-]+)", text)))


class Vocabulary:
    """A tokenizer with a mask and an end token.

    Attributes:
        stop: The token that closes an answer before its padding, if there is a chat template.
        before, after: The template's tokens before the image and after the prompt.
    """

    def __init__(self, tokenizer: Tokenizer, template: Template | None = None) -> None:
        self.tokenizer, self.template = tokenizer, template
        self.tokenizer.encode_special_tokens = True  # a user's text that spells one of them stays text
        end, mask = tokenizer.token_to_id(END), tokenizer.token_to_id(MASK)
        if end is None or mask is None:
            raise ValueError(f"the tokenizer needs the tokens {END} and {MASK}")
        self.end, self.mask = end, mask
        self.before, self.after, stop = map(self._marked_up, template or ("", "", ""))
        self.stop = stop[0] if stop else None

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        """It never changes, and a copied tokenizer would forget how to treat special tokens."""
        return self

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

    def with_words(self, texts: Iterable[str], most: int) -> Self:
        """A learned vocabulary with a token more for each of the commonest words that it spells in pieces."""
        split = self.tokenizer.pre_tokenizer.pre_tokenize_str
        content = json.loads(self.tokenizer.to_str())
        known = content["model"]["vocab"]
        counts = Counter(word for text in texts for word, _ in split(f" {text}") if word not in known)
        for word, _ in counts.most_common(most):
            known[word] = len(known)
        content["model"]["ignore_merges"] = True  # a word that has a token is not taken apart
        return type(self)(Tokenizer.from_str(json.dumps(content)))

    def __len__(self) -> int:
        return self.tokenizer.get_vocab_size()

    def encode(self, text: str) -> list[int]:
        return self.tokenizer.encode(text if self.template else f" {text}", add_special_tokens=False).ids

    def decode(self, tokens: Sequence[int]) -> str:
        return self.tokenizer.decode(tokens).strip()

    def piece(self, token: int) -> str:
        """One token's text, with the space before it if it starts a word."""
        return self.tokenizer.decode([token])

    def canvas(self, texts: Sequence[str], length: int) -> Tensor:
        """Tokens [len(texts), length], cut or padded with end tokens."""
        closing = [self.end if self.stop is None else self.stop] + [self.end] * length
        return torch.tensor([(self.encode(text) + closing)[:length] for text in texts])

    def unrepeated(self, tokens: Sequence[int]) -> list[int]:
        """The places of the tokens that are not the word before them again."""
        return [
            place
            for place, token in enumerate(tokens)
            if not (place and token == tokens[place - 1] and stutters(self.decode([token, token])))
        ]

    def written(self, canvas: Sequence[int]) -> list[int]:
        """The tokens before the first end token."""
        return list(takewhile(lambda token: token not in (self.end, self.stop), canvas))

    def _marked_up(self, text: str) -> list[int]:
        """A template's tokens, special ones included."""
        tokens = []
        for part in filter(None, _SPECIAL.split(text)):
            if not _SPECIAL.fullmatch(part):
                tokens += self.encode(part)
            elif (token := self.tokenizer.token_to_id(part)) is None:
                raise ValueError(f"the tokenizer lacks the token {part}")
            else:
                tokens.append(token)
        return tokens
