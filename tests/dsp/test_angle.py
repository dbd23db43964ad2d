import numpy as np
import pytest

from bearingfast import BearingfastError
from bearingfast.dsp import resample_angle

RATE = 4000
TIME = np.linspace(0, 3, 3 * RATE + 1)
TURNS = 10 * TIME + 5 / 3 * TIME**2  # from 600 to 1,200 rpm: 400 to 200 samples per turn


def run(x, samples_per_turn=64, **options):
    options = {"sample_rate": RATE, "rpm": [600, 1200], **options}
    return resample_angle(x, samples_per_turn=samples_per_turn, **options)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("samples_per_turn", "order"), [(16, 6.4), (64, 1), (64, 27.3), (300, 85.5), (1000, 85.5)]
)
def test_an_order_becomes_a_tone_of_the_same_amplitude_and_phase(dtype, samples_per_turn, order):
    y = run(np.sin(2 * np.pi * order * TURNS).astype(dtype), samples_per_turn)
    assert (y.dtype, y.size) == (dtype, 45 * samples_per_turn + 1)
    expected = np.sin(2 * np.pi * order * np.arange(y.size) / samples_per_turn)
    assert np.abs(y - expected)[100:-100].max() < 1e-3


@pytest.mark.parametrize("order", [37, 64.5, 90])
def test_orders_beyond_the_new_range_do_not_alias(order):
    assert np.abs(run(np.sin(2 * np.pi * order * TURNS))[20:-20]).max() < 1e-3


def test_a_steady_speed_at_the_same_rate_changes_nothing():
    x = np.random.default_rng(0).standard_normal(1000)
    assert run(x, 400, rpm=600) == pytest.approx(x, abs=1e-6)


def test_rows_are_as_if_alone_at_any_thread_count():
    x = np.random.default_rng(0).standard_normal((2, 3, TIME.size))
    assert np.array_equal(run(x, n_threads=2)[1, 2], run(x[1, 2], n_threads=1))


def test_an_offset_holds_to_the_ends():
    assert run(np.full(TIME.size, 7.0)) == pytest.approx(7, rel=1e-12)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rpm": [600, 0]}, "above 0"),
        ({"rpm": [600, np.nan]}, r"rpm\[1\]"),
        ({"rpm": [[600]]}, "shape"),
        ({"samples_per_turn": 0}, "samples_per_turn"),
        ({"samples_per_turn": 1e-9}, "would have 1 samples"),
        ({"samples_per_turn": 1e12}, "more memory"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(BearingfastError, match=message):
        run(TIME, **options)
