import pytest

from geodit.tasks.closer import Closer, look_closer
from geodit.tasks.merging import Sighting
from geodit.tasks.scales import Ground, Scale, Sweep, sweeps_in_pixels, sweeps_on_ground

GROUND = Ground(
    sizes={"car": 4.8, "ship": 36},
    scales=(
        Scale(window=200, classes=("ship",), coarsest=4),
        Scale(window=60, classes=("car", "ship"), coarsest=0.4),
    ),
)


@pytest.mark.parametrize(
    ("size", "spacing", "sweeps"),
    [
        ((9000, 9000), (0.1, 0.2), [Sweep((600, 300), ("car", "ship")), Sweep((2000, 1000), ("ship",))]),
        ((9000, 9000), (0.5, 0.5), [Sweep((400, 400), ("ship",))]),
        ((300, 100), (0.5, 0.5), [Sweep((300, 300), ("ship",))]),
        ((50, 50), (0.5, 0.5), [Sweep((248, 248), ("ship",))]),
        ((9000, 9000), (3.1, 3.1), []),
    ],
)
def test_windows_are_square_on_the_ground_and_leave_out_what_is_too_small(size, spacing, sweeps):
    assert sweeps_on_ground(size, spacing, GROUND, ["car", "ship"]) == sweeps


def test_windows_in_pixels_shrink_to_a_small_image():
    assert [each.window for each in sweeps_in_pixels((300, 90), (704, 400), 224, ["car"])] == [(300, 300)]


def test_a_crowd_of_small_objects_is_replaced_by_a_closer_look_at_its_part():
    cars = [Sighting(0, (x, 110, x + 10, 120), 0.8) for x in (320, 335, 350)]
    large, other = Sighting(0, (300, 130, 400, 200), 0.9), Sighting(1, (320, 150, 330, 160), 0.9)
    window, rule = (100, 100, 400, 400), Closer()
    assert look_closer(rule, window, [*cars, large, other], frozenset([0])) == (
        [large, other],
        {(220, 100, 400, 280): {0}},
    )
    assert look_closer(rule, window, [large, other], frozenset([0])) == ([large, other], {})
    assert look_closer(Closer(fewest_pixels=200), window, cars, frozenset([0])) == (cars, {})
