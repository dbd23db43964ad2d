import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bearingfast import Bearing, BearingfastError

ORDERS_6205 = {"inner": 5.4152, "outer": 3.5848, "ball": 4.7135, "cage": 0.39828}


@pytest.mark.parametrize(
    "text",
    [
        "6205",
        6205,
        " 6205.0",
        "SKF 6205-2RS JEM",
        "6205zz/c3",
        "n_balls=9,ball_diameter=7.94,pitch_diameter=39.04",
        "N_Balls = 9; ball-diameter = 0,3126; pitch-diameter = 1,537; contact_angle = 0",
        "inner=5.4152 outer=3.5848 ball=4.7135 cage=0.39828",
        "BPFO=3.5848, BPFI=5.4152, BSF=2.35675, FTF=0.39828",
    ],
)
def test_every_spelling_gives_the_published_orders(text):
    assert Bearing.parse(text).orders == pytest.approx(ORDERS_6205, rel=2e-4)


@pytest.mark.parametrize(
    "text", ["bpfi=5.4152 bpfo=3.5848", "n_balls=9,outer=3.5848", "n_balls=9,ftf=0.39828"]
)
def test_the_races_and_the_cage_follow_from_each_other(text):
    bearing = Bearing.parse(text)
    assert (bearing.n_balls, bearing.ball) == (9, None)
    assert bearing.orders == pytest.approx({f: ORDERS_6205[f] for f in bearing.orders}, rel=2e-4)
    assert set(bearing.orders) == {"inner", "outer", "cage"}


@pytest.mark.parametrize("number", ["6203", "6205"])
def test_the_ball_count_alone_bounds_every_order_and_parts_the_races(number):
    true = Bearing.parse(number)
    counted = Bearing.parse(f"n_balls={true.n_balls}")
    assert (counted.orders, Bearing.parse(str(counted))) == ({}, counted)
    assert all(low < true.orders[f] < high for f, (low, high) in counted.ranges.items())
    assert counted.ranges["outer"][1] < counted.ranges["inner"][0]


@given(st.integers(5, 40), st.floats(0.51, 0.98), st.floats(0, 40))
def test_any_bearing_passes_when_rounded_and_none_with_its_spin_doubled(n, fill, angle):
    size = fill * math.sin(math.pi / n)
    b = Bearing.from_geometry(n_balls=n, ball_diameter=size, pitch_diameter=1, contact_angle=angle)
    assert Bearing(**{fault: round(x, 1) for fault, x in b.orders.items()}).n_balls == n
    with pytest.raises(BearingfastError, match="twice the spin"):
        Bearing.parse(f"bpfi={b.inner},bpfo={b.outer},bsf={b.ball}")


def test_a_thrust_bearing_has_its_cage_at_half_speed():
    bearing = Bearing.from_geometry(n_balls=10, ball_diameter=1, pitch_diameter=8, contact_angle=90)
    assert bearing.orders == pytest.approx({"inner": 5, "outer": 5, "ball": 8, "cage": 0.5})


@given(st.integers(3, 30), st.floats(0.02, 0.1), st.floats(0, 60))
def test_geometry_obeys_the_kinematics_and_survives_text(n, size, angle):
    b = Bearing.from_geometry(n_balls=n, ball_diameter=size, pitch_diameter=1, contact_angle=angle)
    assert b.inner + b.outer == pytest.approx(n)
    assert b.outer == pytest.approx(n * b.cage)
    assert Bearing.parse(str(b)).orders == pytest.approx(b.orders, rel=1e-4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("6206", "not in the catalogue.*n_balls="),
        ("62052", "not in the catalogue"),
        ("NU6205", "not in the catalogue"),
        (None, "not in the catalogue"),
        ("6309", "inner=.*pitch_diameter=.*number of balls.*`catalogue`.*no bearing"),
        ("inner=5.4", "too little"),
        ("n_balls=9,ball=4.7", "needs a race"),
        ("n_balls=9,ball_diameter=7.94", "lacks pitch_diameter"),
        ("n_balls=0", "above 0"),
        ("balls=9", "unknown name.*n_balls"),
        ("bpfi=5.415,bpfo=3.585,bsf=4.714,ftf=0.398", "at most 4.71.*give ball=4.714"),
        ("inner=5.415,outer=3.585,ball=2.357", "give bsf=2.357"),
        ("inner=5.415,outer=3.585,cage=0.602", "cage order of 0.398"),
        ("inner=5.415,outer=3.053", "add up to 8.468"),
        ("inner=162,outer=107", "not frequencies"),
        ("inner=5.415,outer=3.585,n_balls=8", r"number of balls \(8\)"),
        ("n_balls=9,outer=1.8", "too large to fit"),
        ("n_balls=9,inner=12", "too large to fit"),
        ("n_balls=9,ball_diameter=7.94,pitch_diameter=39.04,outer=3.05", "gives outer=3.585"),
        ("inner=5.4,bpfi=5.4", "twice"),
        ("inner=x,outer=3.6,ball=4.7,cage=0.4", "not a number"),
        ("inner=nan,outer=3.6,ball=4.7,cage=0.4", "finite"),
        ("inner=162,outer=107,ball=141,cage=11.9", "not frequencies"),
        ("inner=3.6,outer=5.4,ball=4.7,cage=0.4", "swap"),
        ("n_balls=9,ball_diameter=7.94,pitch_diameter=1.537", "one unit"),
        ("n_balls=8.5,ball_diameter=7.94,pitch_diameter=39", "whole number"),
        ("n_balls=9,ball_diameter=7.94,pitch_diameter=39,contact_angle=120", "0 to 90"),
    ],
)
def test_a_bad_bearing_is_refused_with_its_cause(text, message):
    with pytest.raises(BearingfastError, match=message):
        Bearing.parse(text)


@given(st.lists(st.sampled_from([*ORDERS_6205, "n_balls", "=", ",", " ", "0.4", "9", "e", "-"])))
def test_any_text_gives_a_bearing_or_our_error(pieces):
    try:
        bearing = Bearing.parse("".join(pieces))
    except BearingfastError as error:
        bearing = error
    assert isinstance(bearing, Bearing | BearingfastError)
