import pytest
from hypothesis import given
from hypothesis import strategies as st

from geodit.tasks.places import NOWHERE, describe_places, named_cells
from geodit.tasks.vocabulary import MASK, Vocabulary, normalise, stutters

VOCABULARY = Vocabulary.learn(["many green trees", "many boats, near trees"] * 5, 300)


@given(st.text())
def test_any_text_can_be_spelled(text):
    assert VOCABULARY.decode(VOCABULARY.encode(text)) == text.strip()


def test_frequent_words_are_single_tokens_and_a_canvas_ends_in_end_tokens():
    [row] = VOCABULARY.canvas(["many green boats"], 5).tolist()
    assert [VOCABULARY.piece(token) for token in VOCABULARY.written(row)] == [" many", " green", " boats"]
    assert row[3:] == [VOCABULARY.end] * 2


def test_a_users_text_is_never_a_special_token():
    assert VOCABULARY.mask not in VOCABULARY.encode(f"a {MASK}")


def test_a_word_that_stands_twice_is_dropped_but_not_a_double_letter():
    vocabulary = Vocabulary.learn(["cars parked in a lot"] * 9, 300)
    tokens = vocabulary.encode("cars parked parked in a zzz")
    kept = [tokens[place] for place in vocabulary.unrepeated(tokens)]
    assert vocabulary.decode(kept) == "cars parked in a zzz"


def test_normalising_and_stutter():
    assert not stutters("ship<|at_0|><|at_0|><|at_30|><|at_30|>ship")
    assert normalise(" Two  Ships , moored .\n") == "two ships, moored"
    assert [stutters(text) for text in ("in a a park", "trees, trees", "side by side")] == [True, True, False]


@pytest.mark.parametrize(
    ("points", "words"),
    [
        ([], NOWHERE),
        ([(150, 50)], "center"),
        ([(300, 100), (10, 10), (20, 20)], "upper left and lower right"),
        ([(10, 50), (150, 50), (290, 50)], "left, center and right"),
    ],
)
def test_places_in_words(points, words):
    assert describe_places([(x, y, x, y) for x, y in points], (0, 0, 300, 100)) == words


def test_words_to_places():
    assert named_cells("up, center and lower left") == {(0, -1), (0, 0), (-1, 1)}
    assert named_cells("minor diagonal") is None
