import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from geodit.boxes import areas, intersections
from geodit.imagery.windows import cover
from geodit.tasks.merging import Sighting, merge, sight


def seen_by_a_perfect_detector(objects, size, sides=(352, 704)):
    sightings = []
    for window in (tuple(each) for side in sides for each in cover(size, (side, side), 0.3).tolist()):
        rows = []
        for label, bbox in objects:
            if intersections(window, bbox)[0, 0] > 0.3 * areas(bbox)[0]:
                corners = (np.array(bbox) - np.tile(window[:2], 2)) / (window[2] - window[0])
                rows.append([*corners.clip(0, 1), *(0.9 * np.eye(2)[label])])
        sightings += sight(window, size, np.array(rows, dtype=np.float32).reshape(-1, 6))
    return merge(sightings)


@given(st.integers(1, 3000), st.integers(1, 3000), st.integers(224, 800), st.floats(0, 0.6))
def test_windows_cover_every_pixel_and_overlap(width, height, side, overlap):
    windows = cover((width, height), (side, side), overlap)
    for axis, length in enumerate((width, height)):
        starts, own = np.unique(windows[:, axis]), windows[0, 2] - windows[0, 0]
        assert starts[0] == 0
        assert starts[-1] + own == max(length, own)
        assert (np.diff(starts) <= own * (1 - overlap) + 1).all()


@given(st.integers(0, 1400), st.integers(0, 900), st.integers(20, 100), st.integers(20, 100))
def test_an_object_anywhere_gets_one_box_in_the_images_own_pixels(x, y, width, height):
    bbox = (x, y, x + width, y + height)
    [found] = seen_by_a_perfect_detector([(1, bbox)], (1500, 1000))
    assert found.label == 1
    assert found.bbox == pytest.approx(bbox, abs=0.01)


def test_a_ship_across_four_windows_and_two_touching_cars_are_three_objects():
    objects = [(0, (230, 240, 370, 365)), (1, (20, 20, 40, 60)), (1, (40, 20, 60, 60))]
    found = seen_by_a_perfect_detector(objects, (590, 590))
    assert sorted((each.label, tuple(round(x) for x in each.bbox)) for each in found) == objects


def test_the_surer_class_wins_one_place_but_a_small_object_may_lie_in_a_large_one():
    field, court, rival = (
        Sighting(0, (0, 0, 200, 200), 0.9),
        Sighting(1, (50, 50, 90, 90), 0.8),
        Sighting(2, (51, 50, 90, 91), 0.4),
    )
    assert [each.label for each in merge([rival, court, field])] == [0, 1]


def test_nothing_seen_is_nothing_found():
    assert seen_by_a_perfect_detector([], (500, 400)) == []


def test_a_cut_piece_that_outranks_its_whole_object_takes_the_whole_box():
    piece, whole = Sighting(0, (0, 0, 30, 50), 0.45, cut=True), Sighting(0, (0, 0, 100, 50), 0.4)
    assert merge([piece, whole]) == [Sighting(0, pytest.approx(whole.bbox), 0.45)]
