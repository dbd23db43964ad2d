import numpy as np
import pytest
import scipy.fft
from hypothesis import given
from hypothesis import strategies as st

import bearingfast as bf


@pytest.mark.parametrize(
    "lengths",
    [
        range(1, 301),
        [*range(301, 4200, 97), 1024, 61 * 17, 10_007, 65_537, 2 * 10_007, 3**9, 2**18],
    ],
    ids=["short", "long and prime"],
)
def test_both_directions_agree_with_scipy(lengths, dtype, rng, assert_near):
    for n in lengths:
        x = rng.standard_normal((2, n)).astype(dtype)
        bins = bf.rfft(x)
        assert bins.dtype == scipy.fft.rfft(x).dtype
        assert_near(bins, scipy.fft.rfft(x.astype(float)))
        bins += 1j  # The imaginary parts at 0 and at the Nyquist frequency must be ignored.
        back = bf.irfft(bins, n=n)
        assert back.dtype == dtype
        assert_near(back, scipy.fft.irfft(bins.astype(complex), n))


def test_a_signal_too_long_for_a_cached_plan_returns_to_itself(rng, assert_near):
    x = rng.standard_normal(3 * 2**21, np.float32)
    bins = bf.rfft(x)
    assert_near(bins, scipy.fft.rfft(x))
    assert_near(bf.irfft(bins), x)


@given(given_bins=st.integers(2, 40), n=st.none() | st.integers(1, 90), seed=st.integers(0, 99))
def test_irfft_cuts_and_pads_as_scipy_does(given_bins, n, seed, assert_near):
    bins = np.random.default_rng(seed).standard_normal((2, 3, 2 * given_bins)).view(complex)
    assert_near(bf.irfft(bins, n=n), scipy.fft.irfft(bins, n))


def test_irfft_takes_real_and_strided_bins(rng, assert_near):
    bins = rng.standard_normal((40, 66)).view(complex)
    for view in bins.real, np.asfortranarray(bins), bins[::-1, ::2]:
        assert_near(bf.irfft(view), scipy.fft.irfft(view))


@pytest.mark.parametrize("n", [1, 2, 7, 64, 97, 106, 243, 1021])
def test_a_bad_sample_is_found_wherever_it_lies(n, dtype):
    for index in range(n):
        x = np.ones(n, dtype)
        x[index] = np.inf if index % 2 else np.nan
        with pytest.raises(bf.BearingfastError, match=rf"x\[{index}\]"):
            bf.rfft(x)


@pytest.mark.parametrize("n", [1, 2, 7, 64, 100, 256, 281, 1331])
def test_a_bad_bin_is_found_wherever_it_lies(n, dtype):
    for index in range(2 * (n // 2 + 1)):
        parts = np.ones(2 * (n // 2 + 1), dtype)
        parts[index] = np.inf if index % 3 else np.nan
        with pytest.raises(bf.BearingfastError, match=rf"X\[{index // 2}\]"):
            bf.irfft(parts.view(parts.dtype.char.upper()), n=n)


@pytest.mark.parametrize("n", [None, 2, 20])
def test_irfft_names_a_bad_bin_even_if_it_is_cut_off(n):
    with pytest.raises(bf.BearingfastError, match=r"X\[3\]"):
        bf.irfft([1, 2, 3, complex(0, np.nan)], n=n)


def test_a_sum_that_overflows_is_an_error():
    with pytest.raises(bf.BearingfastError, match="too large"):
        bf.rfft(np.full(8, 3e38, np.float32))


def test_one_bin_needs_a_length():
    with pytest.raises(bf.BearingfastError, match="n must be given"):
        bf.irfft([1.0])


@given(
    n=st.none() | st.integers(1, 40),
    axis=st.integers(-3, 2),
    norm=st.sampled_from([None, "backward", "ortho", "forward"]),
    workers=st.sampled_from([None, 1, 2, -1]),
)
@pytest.mark.parametrize("name", ["rfft", "irfft"])
def test_scipys_arguments_mean_the_same_by_position_or_name(name, assert_near, **options):
    x = np.random.default_rng(0).standard_normal((5, 6, 20), np.float32)
    x = x if name == "rfft" else x.view(np.complex64)
    ours, expected = getattr(bf, name), getattr(scipy.fft, name)(x, **options)
    n, axis, norm, workers = (options[key] for key in ("n", "axis", "norm", "workers"))
    for result in ours(x, **options), ours(x, n, axis, norm, True, workers):
        assert result.dtype == expected.dtype
        assert_near(result, expected)


@pytest.mark.parametrize("function", [bf.rfft, bf.irfft])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n": 0}, "n must.*not 0"),
        ({"axis": 2}, r"axis is 2.*\(3, 8\)"),
        ({"axis": "time"}, "axis is 'time'"),
        ({"norm": "unit"}, "norm.*'unit'"),
        ({"workers": 0}, "workers.*not 0"),
    ],
)
def test_bad_options_are_quoted(function, options, message):
    with pytest.raises(bf.BearingfastError, match=message):
        function(np.ones((3, 8)), **options)


def test_a_bad_sample_is_named_by_its_place_in_the_input():
    x = np.ones((9, 4))
    x[7, 2] = np.nan
    with pytest.raises(bf.BearingfastError, match=r"x\[7, 2\]"):
        bf.rfft(x, n=4, axis=0)


@pytest.mark.parametrize("n", [64, 258, 1000, 1001, 1024, 4096])
def test_each_row_is_as_if_alone_on_any_threads(n, dtype, rng):
    x = rng.standard_normal((700, n)).astype(dtype)
    bins = bf.rfft(x, n_threads=2)
    assert np.array_equal(bins, bf.rfft(np.asfortranarray(x), n_threads=1))
    assert all(np.array_equal(bins[i], bf.rfft(x[i])) for i in (0, 42, 43, 699))
