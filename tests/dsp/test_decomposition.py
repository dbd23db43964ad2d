import csv

import numpy as np
import pytest
import scipy.io
import vmdpy
from hypothesis import given
from hypothesis import strategies as st

import bearingfast as bf


def plain_vmd(x, start, alpha, tau, dc, max_iter, tol=0.0):
    """Algorithm 2 of Dragomiretskiy and Zosso, on the complex spectrum of the mirrored signal."""
    n = len(x)
    signal = np.fft.rfft(np.concatenate([x, x[::-1]]))
    f = np.fft.rfftfreq(2 * n)
    centers = np.array(start, float)
    modes = np.zeros((len(centers), n + 1), complex)
    multiplier = np.zeros(n + 1, complex)
    n_iter, change = 0, np.inf
    while n_iter < max_iter and change > tol:
        before = modes.copy()
        for k in range(len(centers)):
            others = np.delete(modes, k, axis=0).sum(0)
            modes[k] = (signal - others + multiplier / 2) / (1 + alpha * (f - centers[k]) ** 2)
            if k or not dc:
                centers[k] = np.average(f, weights=np.abs(modes[k]) ** 2)
        multiplier += tau * (signal - modes.sum(0))
        change = ((np.abs(modes - before) ** 2).sum(1) / (np.abs(modes) ** 2).sum(1)).sum()
        n_iter += 1
    order = centers.argsort()
    return np.fft.irfft(modes[order])[:, :n], centers[order], n_iter


def tones(n, frequencies, noise=0.0, seed=0):
    rng = np.random.default_rng(seed)
    phases = 2 * np.pi * (np.outer(frequencies, np.arange(n)) + rng.random((len(frequencies), 1)))
    return np.cos(phases).sum(0) + noise * rng.standard_normal(n)


def distance(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


@given(
    n=st.integers(8, 400) | st.sampled_from([4097, 20_001]),
    n_modes=st.integers(1, 7),
    alpha=st.floats(1, 1e4),
    tau=st.sampled_from([0, 0.1, 1]),
    dc=st.booleans(),
    init=st.sampled_from(["uniform", "zero"]),
)
def test_each_step_follows_the_paper(n, n_modes, init, **options):
    x = tones(n, [0.03, 0.21], noise=0.5, seed=n) + 0.3
    start = np.arange(n_modes) / (2 * n_modes) * (init == "uniform")
    modes, centers, _ = plain_vmd(x, start, max_iter=8, **options)
    for kind, bound in (np.float64, 1e-10), (np.float32, 1e-3):
        result = bf.vmd(x.astype(kind), n_modes=n_modes, init=init, tol=0, max_iter=8, **options)
        assert (
            result.modes.dtype == result.residual.dtype == result.center_frequencies.dtype == kind
        )
        assert distance(result.modes, modes) < bound
        assert np.abs(result.center_frequencies - centers).max() < bound
        assert distance(result.modes.sum(0) + result.residual, x) < 20 * np.finfo(kind).eps


@pytest.mark.parametrize("tol", [1e-3, 1e-7, 1e-12])
def test_it_stops_at_the_first_iteration_within_the_tolerance(tol):
    x = tones(500, [0.03, 0.21, 0.4], noise=0.5)
    n_iter = plain_vmd(x, [0, 0.125, 0.25, 0.375], 2000, 0, False, 500, tol)[2]
    result = bf.vmd(x, tol=tol, max_iter=n_iter)
    assert (result.n_iter, result.converged) == (n_iter, True)
    assert not bf.vmd(x, tol=tol, max_iter=n_iter - 1).converged


def test_the_random_start_follows_its_seed_and_the_paper():
    x = tones(300, [0.03, 0.21], noise=0.5)
    u, _, omega = bf.VMD(x, 2000, 0, 3, False, 2, 1e-7)
    assert distance(u, plain_vmd(x, np.sort(omega[0]), 2000, 0, False, len(omega) - 1)[0]) < 1e-9
    assert ((omega[0] >= 1 / 300) & (omega[0] <= 0.5)).all()
    first, again, other = (bf.vmd(x, init="random", seed=s, max_iter=1).modes for s in (1, 1, 2))
    assert np.array_equal(first, again)
    assert distance(other, first) > 0.01


def test_real_windows_agree_with_vmdpy_and_with_full_convergence(data, dtype):
    with (data / "cwru/ten_class.csv").open() as file:
        rows = list(csv.DictReader(file))[::4]
    signals = (scipy.io.loadmat(data / "cwru" / row["path"])[row["channel"]] for row in rows)
    windows = bf.frame([signal[:1024, 0] for signal in signals], normalize="zscore")[:, 0]
    ours = bf.vmd(windows.astype(dtype)).modes
    limit = bf.vmd(windows, tol=1e-18, max_iter=5000).modes
    assert np.median(list(map(distance, ours, limit))) < 1e-3

    theirs = (vmdpy.VMD(window, 2000, 0, 4, False, 1, 1e-7) for window in windows)
    theirs = [u[omega[-1].argsort()] for u, _, omega in theirs]
    converged = bf.vmd(windows.astype(dtype), tol=1e-10).modes
    assert np.median(list(map(distance, converged, theirs))) < 5e-4


def test_vmdpy_call_gives_vmdpy_layout():
    x = tones(600, [0.02, 0.15, 0.3], noise=0.05)
    ours, theirs = (VMD(x, 2000, 0, 3, 0, 1, 1e-12) for VMD in (bf.VMD, vmdpy.VMD))
    assert [part.shape for part in ours[:2]] == [part.shape for part in theirs[:2]]
    assert distance(ours[0], theirs[0]) < 5e-4
    assert distance(ours[1], theirs[1]) < 5e-4
    np.testing.assert_allclose(ours[2][:5], theirs[2][:5], atol=1e-9)
    result = bf.vmd(x, n_modes=3, tol=1e-12)
    assert len(ours[2]) == result.n_iter + 1
    assert np.array_equal(ours[2][-1], result.center_frequencies)


@pytest.mark.parametrize("n", [59, 101, 1001])
def test_odd_lengths_stay_whole_and_aligned(n, dtype):
    parts = np.cos(np.pi * np.outer([n // 9, n // 2], np.arange(n) + 0.5) / n)
    modes = bf.vmd(parts.sum(0).astype(dtype), n_modes=2).modes
    assert modes.shape == (2, n)
    assert np.abs(modes - parts).max() < 1e-3


@pytest.mark.parametrize("scale", [1e-30, 1e-12, 1e12, 1e30])
def test_the_unit_of_the_signal_does_not_matter(scale, dtype):
    x = tones(1024, [0.02, 0.15, 0.3, 0.41], noise=0.1)
    plain, scaled = bf.vmd(x.astype(dtype)), bf.vmd((x * scale).astype(dtype))
    assert distance(scaled.modes.astype(float) / scale, plain.modes) < 1e-5
    np.testing.assert_allclose(scaled.center_frequencies, plain.center_frequencies, atol=1e-6)


@pytest.mark.parametrize("value", [0, 0.1, -3e20])
@pytest.mark.parametrize("init", ["uniform", "zero", "random"])
def test_a_constant_is_its_own_first_mode(value, init, dtype):
    x = np.full(101, value, dtype)
    result = bf.vmd(x, init=init)
    assert np.array_equal(result.modes.sum(0), x)
    assert result.converged
    assert not result.residual.any()
    assert result.center_frequencies[0] == 0
    assert (np.diff(result.center_frequencies) >= 0).all()


@pytest.mark.parametrize("init", ["uniform", "zero", "random"])
def test_two_tones_come_out_in_ascending_order(init, dtype):
    parts = np.cos(2 * np.pi * np.outer([500, 3000], np.arange(2400) / 12_000)) * [[0.5], [1]]
    result = bf.vmd(parts.sum(0).astype(dtype), n_modes=2, init=init, sample_rate=12_000)
    np.testing.assert_allclose(result.center_frequencies, [500, 3000], atol=2)
    assert np.abs(result.modes - parts)[:, 100:-100].max() < 0.02


@pytest.mark.parametrize(("n_rows", "n"), [(24, 1000), (3, 150_001)])
@pytest.mark.parametrize("tol", [1e-7, 1e-11], ids=["on the grid", "on every bin"])
def test_each_row_is_as_if_alone_on_any_threads(n_rows, n, tol, dtype):
    x = np.stack([tones(n, [0.02, 0.15, 0.3, 0.4], i % 3, seed=i) for i in range(n_rows)])
    x = x.astype(dtype)
    batch = bf.vmd(x, tol=tol, max_iter=40, n_threads=2)
    assert len(set(batch.n_iter)) > 1
    for i, row in enumerate(x):
        alone = bf.vmd(row, tol=tol, max_iter=40, n_threads=1 + i % 2)
        for field, values in vars(alone).items():
            assert np.array_equal(values, getattr(batch, field)[i])


@pytest.mark.parametrize("noise", [0, 0.1])
@pytest.mark.parametrize(
    "frequencies", [[0.1], [0.04, 0.25], [0.01, 0.05, 0.2], [0.03, 0.12, 0.21, 0.33, 0.44]]
)
def test_select_n_modes_counts_tones(frequencies, noise):
    assert bf.select_n_modes(tones(2000, frequencies, noise)) == len(frequencies)


def test_select_n_modes_finds_a_weak_tone():
    t = np.arange(1000) / 1000
    x = np.cos(2 * np.pi * np.outer(t, [2, 24, 288])) @ [1, 1 / 4, 1 / 16]
    assert bf.select_n_modes(x) == 3


def test_select_n_modes_keeps_to_its_limit_and_takes_batches():
    two, three = tones(1000, [0.04, 0.25]), tones(1000, [0.04, 0.25, 0.4])
    assert bf.select_n_modes(three, max_modes=2) == 2
    assert bf.select_n_modes([two, three, three]) == 3
    assert bf.select_n_modes(np.zeros(100)) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_modes": 10**9}, "1000000000.*200 samples"),
        ({"n_modes": 0}, "n_modes.*not 0"),
        ({"alpha": 0}, "alpha.*not 0"),
        ({"alpha": 1e30}, r"alpha.*1e\+30"),
        ({"tau": -1}, "tau.*not -1"),
        ({"tau": 1e6}, "diverged; lower tau"),
        ({"tol": np.nan}, "tol.*nan"),
        ({"max_iter": 0}, "max_iter.*not 0"),
        ({"init": 1}, "init.*not 1"),
        ({"init": "random", "seed": -1}, "seed.*not -1"),
        ({"sample_rate": "12k"}, "sample_rate.*'12k'"),
        ({"n_threads": 0}, "n_threads.*not 0"),
    ],
)
def test_bad_options_are_quoted(options, message):
    with pytest.raises(bf.BearingfastError, match=message):
        bf.vmd(tones(200, [0.1], noise=1), **options)


@pytest.mark.parametrize("n", [511, 1024, 3001, 140_001])
@pytest.mark.parametrize(
    "options",
    [{}, {"tau": 0.1}, {"dc": True}, {"alpha": 300}, {"alpha": 1e5}, {"n_modes": 3}],
    ids=str,
)
def test_the_coarse_grid_gives_the_iteration_on_every_bin(n, options, dtype):
    x = tones(n, [0.002, 0.11, 0.26, 0.499], noise=0.7).astype(dtype)
    result = bf.vmd(x, max_iter=30, **options)
    exact = bf.vmd(x.astype(float), tol=0, max_iter=int(result.n_iter), **options)
    assert max(map(distance, result.modes, exact.modes)) < 1e-4
    np.testing.assert_allclose(result.center_frequencies, exact.center_frequencies, atol=1e-5)


@pytest.mark.parametrize(
    "x",
    [tones(1024, [0.1, 0.3], noise=0.3) + 1e5, tones(1024, [0.2, 0.203], noise=0.01)],
    ids=["a huge offset", "two modes nearly on top of each other"],
)
def test_a_signal_that_the_coarse_grid_cannot_resolve_is_as_exact(x):
    modes, _, n_iter = plain_vmd(x, [0, 0.125, 0.25, 0.375], 2000, 0, False, 500, 1e-7)
    usual = tones(1024, [0.03, 0.21], noise=0.5)
    batch = bf.vmd([usual, x, usual], n_threads=1)
    assert batch.n_iter[1] == n_iter
    assert max(map(distance, batch.modes[1], modes)) < 1e-8
    assert np.array_equal(batch.modes[0], batch.modes[2])


def test_real_windows_stay_within_the_last_step_of_the_paper(data):
    with (data / "cwru/ten_class.csv").open() as file:
        rows = list(csv.DictReader(file))
    signals = (scipy.io.loadmat(data / "cwru" / row["path"])[row["channel"]] for row in rows)
    windows = bf.frame([signal[:1024, 0] for signal in signals], normalize="zscore")[:, 0]
    paper = [plain_vmd(x, np.arange(4) / 8, 2000, 0, False, 500, 1e-7)[0] for x in windows]
    errors = [max(map(distance, *pair)) for pair in zip(bf.vmd(windows).modes, paper, strict=True)]
    assert np.median(errors) < 1e-7
    assert max(errors) < 1e-7**0.5


@pytest.mark.parametrize("noise", [0, 1e-3, 0.05])
def test_spare_modes_that_share_a_tone_end_as_on_every_bin(noise, rng):
    amplitudes, frequencies, phases = rng.random((3, 300, 3, 1))
    parts = 100**-amplitudes * np.cos(np.pi * (frequencies * np.arange(1024) + 2 * phases))
    x = parts.sum(1) + noise * rng.standard_normal((300, 1024))
    result = bf.vmd(x, max_iter=100)
    for row, modes, n_iter in zip(x, result.modes, result.n_iter.tolist(), strict=True):
        exact, next_step = (bf.vmd(row, tol=0, max_iter=n_iter + more).modes for more in (0, 1))
        assert max(map(distance, modes, exact)) < 1e-7**0.5
        assert n_iter == 100 or max(map(distance, next_step, exact)) < 2 * 1e-7**0.5
