"""The kernels' headline cases beside the fastest other packages, on real recordings."""

import multiprocessing
import resource
import subprocess
import sys
from functools import partial
from itertools import product
from time import perf_counter

import faiss
import fast_vmdpy
import numpy as np
import pytest
import scipy.fft
import torch
import vmdpy
import vmdrs_py
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial.distance import cdist
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits

import bearingfast as bf

VMD_PEERS = {"fast-vmdpy": fast_vmdpy.VMD, "vmdrs-py": vmdrs_py.VMD, "vmdpy": vmdpy.VMD}
VMD_ARGUMENTS = (2000, 0, 4, 0, 1, 1e-7)
VMD_ROUNDS = 10
VMD_TARGETS = {("float64", 1): 150, ("float32", 1): 350, ("float32", 2): 650}


def windows(signals, count):
    """`count` windows of 1024, spread evenly over the recordings."""
    each = count // len(signals)
    hop = (signals.shape[1] - 1024) // each
    return sliding_window_view(signals, 1024, axis=1)[:, ::hop][:, :each].reshape(count, 1024)


def distance(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


def megabytes_beyond_input(call, x, folder):
    """The peak memory that `call` adds, in a fresh process."""
    np.save(folder / "x.npy", x)
    code = f"""
import numpy as np, bearingfast as bf, bearingfast.dsp
def status(field):
    return int(next(l for l in open("/proc/self/status") if l.startswith(field)).split()[1])
x = np.load("x.npy")
before = status("VmRSS")
{call}
print((status("VmHWM") - before) * 1024 / 1e6)
"""
    return float(subprocess.check_output([sys.executable, "-c", code], cwd=folder))


def timed_rounds(name, x, rounds):
    """A peer's seconds for the rows of `x` in each round, and its modes and iterations for each."""
    seconds = []
    for _ in range(rounds):
        start = perf_counter()
        results = [VMD_PEERS[name](row, *VMD_ARGUMENTS) for row in x]
        seconds.append(perf_counter() - start)
    return seconds, [(u[omega[-1].argsort()], len(omega)) for u, _, omega in results]


@pytest.fixture(scope="module")
def vmd_case(signals):
    """80 z-scored windows, each peer's times for them, and the modes of vmdrs-py."""
    x = bf.frame(windows(signals, 80), normalize="zscore")[:, 0]
    for name in VMD_PEERS:
        timed_rounds(name, x[:1], 1)
    runs = {name: timed_rounds(name, x, VMD_ROUNDS) for name in VMD_PEERS}
    times = {name: seconds for name, (seconds, _) in runs.items()}
    return x, times, [modes for modes, _ in runs["vmdrs-py"][1]]


@pytest.mark.parametrize(("dtype", "threads"), VMD_TARGETS)
def test_vmd(dtype, threads, vmd_case, race):
    """The peers have float64 and one thread only."""
    exact, times, theirs = vmd_case
    x = exact.astype(dtype)
    ours, limit = bf.vmd(x), bf.vmd(exact, tol=1e-20, max_iter=10_000).modes
    short_of_limit = float(np.median(list(map(distance, ours.modes, limit))))
    assert short_of_limit < 1e-3
    assert np.median(list(map(distance, ours.modes, theirs))) < 1e-3
    against = "" if dtype == "float64" else " against float64"
    race(
        lambda: bf.vmd(x, n_threads=threads),
        times,
        target=VMD_TARGETS[dtype, threads],
        rounds=VMD_ROUNDS,
        label=f"VMD of 1024 samples, {dtype}{against}" if threads == 1 else None,
        rows=len(x),
        short_of_limit=short_of_limit,
        n_iter=ours.n_iter.mean(),
    )


def test_vmd_of_a_million_samples(signals, race, tmp_path):
    x, rounds = signals[4:13].ravel()[:1_000_000], 3
    finished, memory = {}, (resource.RLIMIT_AS, (16 << 30, 16 << 30))
    for name in VMD_PEERS:
        # A peer is dropped when it runs out of 16 GiB, or once it is slower than another.
        patience = min((sum(seconds) for seconds, _ in finished.values()), default=600)
        with multiprocessing.get_context("fork").Pool(1, resource.setrlimit, memory) as pool:
            try:
                finished[name] = pool.apply_async(timed_rounds, (name, [x], rounds)).get(patience)
            except (MemoryError, multiprocessing.TimeoutError):
                continue
    _, [(theirs, their_iterations)] = min(finished.values(), key=lambda run: min(run[0]))
    assert distance(bf.vmd(x, tol=1e-10, max_iter=their_iterations - 1).modes, theirs) < 1e-3

    megabytes = megabytes_beyond_input("bf.vmd(x, n_threads=2)", x, tmp_path)
    race(
        lambda: bf.vmd(x, n_threads=2),
        {name: seconds for name, (seconds, _) in finished.items()},
        target=20,
        rounds=rounds,
        megabytes=megabytes,
        n_iter=int(bf.vmd(x).n_iter),
        their_iterations=their_iterations,
    )
    assert megabytes < 150


@pytest.mark.parametrize("threads", [1, 2])
def test_rfft(threads, signals, race):
    x = windows(signals, 4000).astype(np.float32)
    ours, theirs = (
        partial(bf.rfft, x, n_threads=threads),
        partial(scipy.fft.rfft, x, workers=threads),
    )
    assert distance(ours(), theirs()) < 1e-6
    label = "Real FFT, float32" if threads == 1 else None
    race(ours, {"scipy": theirs}, target=2, budget=0.5, label=label)


@pytest.mark.parametrize("threads", [1, 2])
def test_spectrum(threads, signals, race):
    x = signals[:10, : 1024 + 399 * 256].astype(np.float32)

    def theirs(block):
        frames = sliding_window_view(x, 1024, axis=1)[:, ::256]
        out = np.empty((*frames.shape[:2], 513), np.float32)
        for first in range(0, len(x), block):
            part = frames[first : first + block]
            part = part - part.min(axis=-1, keepdims=True)
            part *= 1 / part.max(axis=-1, keepdims=True)
            bins = scipy.fft.rfft(part, overwrite_x=True, workers=threads)
            np.abs(bins, out=out[first : first + block])
        return out

    ours = partial(bf.spectrum, x, normalize="minmax", n_threads=threads)
    assert distance(ours(), theirs(1)) < 1e-6
    peers = {
        "numpy and scipy": partial(theirs, len(x)),
        "numpy and scipy in blocks": partial(theirs, 1),
    }
    race(
        ours,
        peers,
        target=3,
        budget=0.5,
        label="Normalised spectra, float32" if threads == 1 else None,
    )


def torch_knn(points):
    x = torch.from_numpy(points)
    norms = (x * x).sum(1)
    blocks = (torch.addmm(norms, block, x.T, alpha=-2) for block in x.split(1000))
    return torch.cat([block.topk(11, largest=False).indices for block in blocks])


@pytest.mark.parametrize(
    ("kind", "n", "threads"),
    [*product(["real", "random"], [4000], [1, 2]), ("real", 40_000, 2)],
)
def test_knn_graph(kind, n, threads, signals, race, tmp_path):
    if kind == "real":
        x = bf.spectrum(windows(signals, n).astype(np.float32), normalize="minmax")[
            :, 0, :512
        ].copy()
    else:
        x = np.random.default_rng(0).standard_normal((n, 512), np.float32)
    ours = partial(bf.knn_graph, x, n_threads=threads)
    rows = np.arange(0, n, n // 50)
    assert np.array_equal(ours().indices[rows], cdist(x[rows], x).argsort(kind="stable")[:, 1:11])

    peers = {
        "torch": partial(torch_knn, x),
        "faiss": partial(faiss.knn, x, x, 11),
        "scikit-learn": lambda: NearestNeighbors(n_neighbors=10).fit(x).kneighbors(),
    }
    if n > 4000:
        del peers["torch"]  # never the fastest here, and it would double the wait
    megabytes = megabytes_beyond_input("bf.knn_graph(x)", x, tmp_path)
    torch.set_num_threads(threads)
    with threadpool_limits(threads):
        label = f"KNN graph of {kind} points, float32" if threads == 1 else None
        rounds = 5 if n <= 4000 else 1
        race(ours, peers, target=2, rounds=rounds, label=label, megabytes=megabytes)
    assert megabytes < 200
