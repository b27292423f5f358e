from random import Random

import pytest
import torch
from pycocoevalcap.cider.cider import Cider

from geodit.diffusion.consensus import BUCKETS, agreement, consensus, ending_table, rarity_table, strangeness

EQUAL = torch.ones(BUCKETS)


def test_agreement_is_cider_d():
    rng = Random(0)
    texts = [[rng.randrange(4) for _ in range(rng.randint(4, 12))] for _ in range(30)]
    words = [" ".join(map(str, text)) for text in texts]
    # The table counts one more document than there are, which a last, unrelated one matches here.
    references = {i: [words[i - 1]] for i in range(30)} | {30: ["x"]}
    _, wanted = Cider().compute_score(references, {i: [words[i]] for i in range(30)} | {30: ["x"]})
    scores = agreement(texts, rarity_table([text] for text in texts))
    assert [10 * scores[i, i - 1] for i in range(30)] == pytest.approx(list(wanted[:30]), abs=1e-4)


def test_the_text_that_shares_most_with_the_others_wins():
    assert consensus([[9, 8, 7], [1, 2, 3, 4], [1, 2, 3, 4, 5, 6], [3, 4, 5, 6]], EQUAL) == 2


def test_a_sounder_text_wins_over_a_more_agreeable_one():
    texts = [[1, 1, 2], [1, 1, 2], [1, 2, 3], []]
    assert consensus(texts, EQUAL, [1, 1, 0, 1]) == 2
    assert consensus(texts, EQUAL, [1] * 4) == 0


def test_empty_texts_are_no_trouble():
    assert consensus([[], []], EQUAL) == 0


def test_a_mix_of_two_known_sentences_is_strange_where_they_join():
    rarity = rarity_table([[[1, 2, 3, 4], [5, 6, 7, 8]]] * 2)
    assert strangeness([[1, 2, 3, 4], [1, 2, 7, 8], [6, 7], []], rarity) == [0, 3, 0, 0]


def test_a_token_that_almost_never_ends_a_text_is_no_ending():
    assert ending_table([[0, 1]] * 99 + [[1, 0], []], 3).tolist() == [False, True, True]
