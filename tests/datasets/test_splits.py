import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from bearingfast import BearingfastError
from bearingfast.datasets.leaks import Placement
from bearingfast.datasets.noise import add_noise
from bearingfast.datasets.splits import WindowLayout, caveat, split, strictest_split
from bearingfast.io import Facts


def layout_of(recordings):
    """From (label, length, bearing, condition), with windows of 64 at a hop of 16."""
    files = [Facts(label=label, bearing_id=b, condition=c) for label, _, b, c in recordings]
    spans = np.array([span for _, span, _, _ in recordings])
    apart = Placement(np.arange(len(files)), 0 * spans, spans, {})
    return WindowLayout.of(files, [np.arange(0, span - 63, 16) for span in spans], 64, apart)


def samples(layout, rows):
    return {(layout.recording[r], layout.offset[r] + step) for r in rows for step in range(64)}


RECORDING = st.tuples(
    st.sampled_from("ab"), st.integers(64, 500), st.sampled_from("pqrs"), st.sampled_from("xy")
)


@pytest.mark.parametrize("by", ["time", "recording", "condition", "bearing"])
@given(recordings=st.lists(RECORDING, min_size=6, max_size=12))
def test_nothing_lies_on_both_sides_and_training_keeps_every_class(by, recordings):
    layout = layout_of(recordings)
    try:
        folds = split(layout, by)
    except BearingfastError:
        assume(False)
    for fold in folds:
        assert not samples(layout, fold.train) & samples(layout, fold.test)
        assert set(layout.label[fold.train]) == set(layout.label)
        held = fold.test if fold.cross is None else fold.cross
        bearings = layout.text("bearing_id")
        several = min(layout.count_per_class(bearings).values()) > 1
        units = {"recording": layout.recording, "condition": layout.text("condition")}
        if (unit := (units | ({"bearing": bearings} if several else {})).get(by)) is not None:
            assert not set(unit[fold.train]) & set(unit[held])


def test_a_class_with_one_bearing_is_held_out_as_strictly_as_it_allows_and_that_is_said():
    files = zip("aaabbbbc", "pppqqrrs", strict=True)
    layout = layout_of([(label, 500, bearing, "") for label, bearing in files])
    folds = split(layout, "bearing")
    assert [sorted(set(layout.file[f.test])) for f in folds] == [[0, 2, 3, 4, 7], [1, 5, 6, 7]]
    assert [sorted(set(layout.file[f.train])) for f in folds] == [[1, 5, 6, 7], [0, 2, 3, 4, 7]]
    said = caveat(layout, "bearing", folds)
    assert "by recording, for want of a second bearing: a." in said
    assert "by time, for want of a second bearing: c." in said


def test_a_split_by_bearing_without_a_second_bearing_claims_no_new_one():
    layout = layout_of([(label, 500, label, "") for label in "aabb"])
    assert "no test bearing is new" in caveat(layout, "bearing", split(layout, "bearing"))


@pytest.mark.parametrize(
    ("labels", "bearings", "expected"),
    [("aabb", "pqrs", "bearing"), ("aabb", "ppqr", "recording"), ("aab", "pqr", "time")],
)
def test_training_holds_out_the_largest_unit_that_every_class_can_spare(labels, bearings, expected):
    recordings = [(c, 500, b, "") for c, b in zip(labels, bearings, strict=True)]
    assert strictest_split(layout_of(recordings)) == expected


@pytest.mark.parametrize(
    ("by", "message"),
    [("bearing", "bearing_id"), ("recording", "'a' has one"), ("condition", "column condition")],
)
def test_an_impossible_split_says_what_it_lacks(by, message):
    with pytest.raises(BearingfastError, match=message):
        split(layout_of([("a", 500, "", ""), ("b", 500, "", "")]), by)


@pytest.mark.parametrize("kind", ["white", "pink", "impulsive"])
def test_noise_has_the_power_asked_for(kind):
    windows = 5 + 3 * np.tile(np.sin(np.arange(1024.0)), (400, 1))
    noise = add_noise(windows, -4, np.random.default_rng(0), kind=kind) - windows
    assert 10 * np.log10(windows.var() / noise.var()) == pytest.approx(-4, abs=0.3)
