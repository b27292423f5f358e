import json
import random
import shutil
import sys
from pathlib import Path

import pytest
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

from geodit.datasets.example import Example
from geodit.errors import GeoditError
from geodit.evaluation.scorer import Prediction, score
from geodit.evaluation.treebank import tokenize

needs_java = pytest.mark.skipif(not shutil.which("java"), reason="needs Java")


def score_captions(captions, references, **options):
    examples = [
        Example(Path(f"{i}.png"), "caption", answers=tuple(group)) for i, group in enumerate(references)
    ]
    return score(examples, [Prediction(caption) for caption in captions], **options)


def stanford(groups):
    records = {index: [{"caption": caption} for caption in group] for index, group in enumerate(groups)}
    return PTBTokenizer().tokenize(records)


def assert_equals_pycocoevalcap(ours, captions, references):
    expected = {
        f"BLEU-{n}": value for n, value in enumerate(Bleu().compute_score(references, captions)[0], 1)
    }
    expected["ROUGE-L"] = Rouge().compute_score(references, captions)[0]
    expected["CIDEr"] = Cider().compute_score(references, captions)[0]
    for name, value in expected.items():
        assert ours[name].value == pytest.approx(100 * value, abs=1e-6), name


def real_captions(folder, split=None):
    images = json.loads((folder / "captions.json").read_text(encoding="utf-8"))["images"]
    return [[s["raw"] for s in image["sentences"]] for image in images if split in (None, image["split"])]


@pytest.mark.parametrize("seed", range(20))
def test_random_captions_score_as_in_pycocoevalcap(seed):
    rng = random.Random(seed)

    def sentence(shortest):
        return " ".join(
            rng.choices(["a", "road", "two", "cars", "near", "trees"], k=rng.randint(shortest, 9))
        )

    references = [[sentence(1) for _ in range(rng.randint(1, 5))] for _ in range(seed + 1)]
    captions = [sentence(0) for _ in references]
    ours = score_captions(captions, references)
    assert_equals_pycocoevalcap(ours, {i: [c] for i, c in enumerate(captions)}, dict(enumerate(references)))


@needs_java
@pytest.mark.parametrize("name", ["ucm", "rsicd"])
def test_real_captions_score_as_in_pycocoevalcap(real_data, name):
    references = real_captions(real_data / name, "test")
    captions = [references[index - 1][index % 5] for index in range(len(references))]
    ours = score_captions(captions, references)
    assert_equals_pycocoevalcap(ours, stanford([[caption] for caption in captions]), stanford(references))


@needs_java
def test_every_real_caption_is_split_as_by_stanford(real_data):
    groups = real_captions(real_data / "ucm") + real_captions(real_data / "rsicd")
    captions = sorted({caption for group in groups for caption in group})
    assert [" ".join(tokenize(caption)) for caption in captions] == stanford([captions])[0]


@needs_java
def test_awkward_captions_are_split_as_by_stanford():
    captions = [
        "The plane's wings don't fit; it can't, cannot, won't.",
        "A (red) car [x] {y} \"quoted\" 'single' cars' roofs, an 's' bend",
        "3.5 km, 1,000 m and 10:30 a.m. in the U.S. e.g. this etc. and so on...",
        "top-left and/or bottom_right -- one - two \u2026 three \u2014 four",
        "50% of $5 & #3 a*b a+b a=b wait?! what!!",
        "It\u2019s a \u201ccaf\u00e9\u201d, north\u2013south",
        "T-shaped 2-lane 3D 10m 0.5m 10x10 1/2 gray-scale. No. 5 St. Mary vs. x",
        "Two roads.Three cars.two,three",
        "they're we've I'm he'd 1990s o'clock 0.5-meter 5. 6 .5 -3 4,5",
        " .",
    ]
    assert [" ".join(tokenize(caption)) for caption in captions] == stanford([captions])[0]


def test_an_empty_caption_scores_nothing_even_against_an_empty_reference():
    metrics = score_captions(["", ""], [[" .", "a road"], ["two cars"]])
    assert all(metric.value == 0 for metric in metrics.values())


def test_repeats_counts_captions_that_stutter():
    captions = ["a a road", "A road, road", "a road and a car", ""]
    assert score_captions(captions, [["a road"]] * 4)["Repeats"].value == 50


@needs_java
def test_meteor_gives_full_marks_to_the_references():
    captions = ["Two cars are on a road.", "A dense forest."]
    metric = score_captions(captions, [[caption, " ."] for caption in captions], meteor=True)["METEOR"]
    assert (metric.value, metric.low) == (pytest.approx(100), None)


def test_meteor_names_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(GeoditError, match="needs Java: apt install"):
        score_captions(["a road"], [["a road"]], meteor=True)
    monkeypatch.setitem(sys.modules, "pycocoevalcap", None)
    with pytest.raises(GeoditError, match=r"\[meteor\]; run: pip install .pycocoevalcap>="):
        score_captions(["a road"], [["a road"]], meteor=True)
