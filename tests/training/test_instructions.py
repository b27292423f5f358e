import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from random import Random

import pytest
from PIL import Image

from geodit.boxes import Box
from geodit.datasets import Example, read_dataset
from geodit.errors import DataError, RecipeError
from geodit.tasks.intents import ANY, COUNT, LOOK, UNKNOWN, WHERE, number_word
from geodit.tasks.places import NOWHERE
from geodit.training.instructions import Expressions, Questions, Wording, describe_region
from geodit.training.instructions.expressions import DATA_PHRASES
from geodit.training.instructions.relations import Relation, resolve
from geodit.training.instructions.wording import bank, class_names, nouns

CLASSES = list(bank("nouns")["classes"])
TREES = "Does this picture contain trees?"


def ask(question, answer="yes", image="x.png", kind=""):
    return Example(Path(image), "ask", question, (answer,), kind=kind)


def scene(name, label, caption):
    return [
        Example(Path(name), "classify", answers=(label,)),
        Example(Path(name), "caption", answers=(caption,)),
    ]


EXAMPLES = [
    *scene("harbor.png", "harbor", "Boats float on the water."),
    *scene("apron.png", "airplane", "A white jet."),
    *scene("woods.png", "forest", "Dense trees."),
    *scene("town.png", "commercial", "Offices and trees along a road."),
    ask(TREES, "no", "town.png", "presence"),
    ask("How many red cars in the picture?", "two"),
    ask("What is the location of the boats in this picture?", "left"),
    ask("Are there more roads than parks?"),
]


def draws(part, n):
    rng, wording = Random(0), Wording(part)
    questions, expressions = Questions(EXAMPLES, CLASSES, wording), Expressions(CLASSES, wording)
    return [questions.reading(rng) for _ in range(n)], [expressions.reading(rng) for _ in range(n)]


def words(text):
    return " ".join(re.findall(r"[\w#]+", text.lower()))


@pytest.fixture(scope="module")
def training():
    return draws("train", 20_000)


@pytest.mark.parametrize("part", ["val", "test"])
def test_held_out_wordings_cover_every_intent_and_never_occur_in_training(training, part):
    for seen, held_out in zip(training, draws(part, 3000), strict=True):
        assert not {words(text) for text, _ in seen} & {words(text) for text, _ in held_out}
        assert {intent for _, intent in seen} == {intent for _, intent in held_out}


def test_draws_are_varied_finished_and_never_contradict_each_other(training):
    for pairs in training:
        intents = {}
        for text, intent in pairs:
            assert not re.search(r"[][{}|]|\b(val|test): ", text)
            assert intents.setdefault(words(text), intent) == intent, text
        assert len(intents) > 10_000


def test_shares_of_the_intents(training):
    questions, phrases = (Counter(intent.split()[0] for _, intent in pairs) for pairs in training)
    detected = questions[COUNT] + questions[ANY] + questions[WHERE]
    shares = [questions[LOOK], detected, questions[UNKNOWN], phrases[UNKNOWN]]
    assert shares == pytest.approx([6000, 6000, 8000, 7000], rel=0.05)


def test_no_unlearned_thing_is_a_learned_one():
    scenes = bank("scenes")
    lists = [*scenes["names"].values(), *(thing["names"] for thing in scenes["things"].values())]
    learned = [noun for text in [*lists, bank("nouns")["counted"]] for noun in nouns(text)]
    learned += [noun for label in CLASSES for noun in class_names(label)]
    assert not set(learned) & set(nouns(bank("nouns")["unlearned"]))


def test_draws_are_the_same_in_another_process():
    code = f"import runpy; print(runpy.run_path({__file__!r})['draws']('train', 200))"
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    output = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert output.strip() == str(draws("train", 200))


def test_answers_follow_labels_and_rsivqa():
    questions, rng = Questions(EXAMPLES, CLASSES, Wording("train")), Random(0)
    made = [questions.about_image(rng) for _ in range(4000)]

    def answers(image, kind, pattern=""):
        chosen = (e for e in made if (e.image.stem, e.kind) == (image, kind))
        return {e.answers[0] for e in chosen if re.search(pattern, e.prompt.lower())}

    assert answers("apron", "theme") == {"airport"}
    assert answers("harbor", "scene", r"\b(port|marina)\b") == {"yes"}
    assert answers("woods", "presence", r"\btree") == {"yes"}
    assert answers("town", "presence", r"\btree") == {"no"}
    counts = Counter(e.answers[0] for e in made)
    assert counts["yes"] == pytest.approx(counts["no"] + counts["zero"] + counts[NOWHERE], rel=0.1)


@pytest.mark.parametrize(
    ("question", "intent"),
    [
        ("How many cars in the picture?", "<count> vehicle"),
        ("Does this picture contain an airplane?", "<any> airplane"),
        ("How many red cars in the picture?", LOOK),
        ("How many  in the picture?", LOOK),
        (TREES, LOOK),
    ],
)
def test_intent_of_real_questions(question, intent):
    assert Questions([], CLASSES, Wording("train")).intent_of(ask(question)) == intent


def test_rephrasing_keeps_the_subject_and_leaves_other_questions_alone():
    questions, rng = Questions([], CLASSES, Wording("test")), Random(0)
    for _ in range(50):
        assert "yellow " in questions.rephrase(ask("How many yellow cars in the picture?"), rng).lower()
    for question in ("How many  in the picture?", "How many parks are there?"):
        assert questions.rephrase(ask(question), rng) == question


def test_a_class_outside_the_bank_goes_by_its_own_name():
    expressions, rng = Expressions(["helicopter"], Wording("train")), Random(0)
    for text, label in (expressions.reading(rng) for _ in range(300)):
        assert label == UNKNOWN or "helicopter" in text.lower()


@pytest.mark.parametrize(
    ("relation", "expected"),
    [
        (("extreme", "left"), [0]),
        (("extreme", "top"), None),
        (("second", "right"), [1]),
        (("size", "largest"), [2]),
        (("size", "smallest"), None),
        (("corner", "bottom right"), [2]),
        (("corner", "bottom left"), []),
        (("corner", "top left"), None),
        (("half", "left"), [0, 1]),
    ],
)
def test_relations_refer_only_where_there_is_no_doubt(relation, expected):
    bboxes = [(10, 10, 30, 20), (50, 11, 70, 21), (140, 60, 190, 90)]
    assert resolve(Relation(*relation), bboxes, (200, 100)) == expected


def test_refer_words_the_relation_that_it_resolved():
    expressions, rng = Expressions(CLASSES, Wording("train")), Random(0)
    made = [
        expressions.refer([(70, 5, 90, 25), (5, 80, 15, 90)], (100, 100), rng, "ship") for _ in range(3000)
    ]
    for phrase, expected in {
        "the leftmost ship": [1],
        "the topmost ship": [0],
        "the largest ship": [0],
    }.items():
        assert {tuple(chosen) for text, chosen in made if text == phrase} == {tuple(expected)}


def test_relations_agree_with_the_real_expressions(real_data):
    scenes = {e.image: e.boxes for e in read_dataset(real_data / "vhr10" / "instances_train.json")}
    phrases = {p.format(label): (label, r) for label in CLASSES for p, r in DATA_PHRASES.items()}
    for example in read_dataset(real_data / "vhr10" / "grounding_train.jsonl"):
        label, relation = phrases[example.prompt]
        bboxes = [box.bbox for box in scenes[example.image] if box.label == label]
        with Image.open(example.image) as image:
            assert resolve(relation, bboxes, image.size) == [bboxes.index(example.boxes[0].bbox)], example


def test_region_descriptions_count_what_is_there():
    boxes = [Box(label, (0, 0, 1, 1)) for label in ("airplane", "storage tank", "storage tank")]
    assert re.fullmatch("an airplane .* two storage tanks", describe_region(boxes, Random(0)))
    assert "two storage tanks" in describe_region(boxes[1:], Random(0))


def test_number_words():
    assert [number_word(n) for n in (0, 13, 22, 40, 100)] == [
        "zero",
        "thirteen",
        "twenty-two",
        "forty",
        "100",
    ]


def test_mistakes_are_named():
    with pytest.raises(RecipeError, match="dev"):
        Wording("dev")
    with pytest.raises(DataError, match="scene labels"):
        Questions([], CLASSES, Wording("train")).about_image(Random(0))
