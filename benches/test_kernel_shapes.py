"""The kernels away from their headline sizes, on one thread. Those that may lose are marked."""

from functools import partial
from timeit import repeat

import faiss
import numpy as np
import pytest
import scipy.fft
import torch
import vmdrs_py
from scipy.spatial import cKDTree
from threadpoolctl import threadpool_limits

import bearingfast as bf


def behind(*cases):
    """Cases in which a peer is known to be level or ahead. docs/performance.md says why."""
    mark = pytest.mark.xfail(reason="a peer is level or ahead", strict=False)
    return [pytest.param(*(c if isinstance(c, tuple) else [c]), marks=mark) for c in cases]


@pytest.fixture
def race(race):
    torch.set_num_threads(1)
    with threadpool_limits(1):
        yield partial(race, budget=0.03)


@pytest.fixture
def noise():
    return lambda *shape, dtype=np.float32: np.random.default_rng(shape).random(shape, dtype) - 0.5


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "n",
    [
        64,
        999,
        1000,
        1001,
        2000,
        4096,
        10_000,
        10_007,
        12_000,
        65_536,
        2**20,
        *behind(65, 100, 243, 500, 625, 1021, 2500, 3125),
    ],
)
def test_rfft_of_a_batch(n, dtype, noise, race):
    x = noise(max(1, 2**18 // n), n, dtype=dtype)
    race(lambda: bf.rfft(x, n_threads=1), {"scipy": lambda: scipy.fft.rfft(x)})


@pytest.mark.parametrize("dtype", behind("float32", "float64"))
def test_rfft_at_the_worst_short_length(dtype, noise, race):
    def ratio(x):
        theirs, ours = partial(scipy.fft.rfft, x), partial(bf.rfft, x, n_threads=1)
        return min(repeat(theirs, number=1)) / min(repeat(ours, number=1))

    x = min((noise(256, n, dtype=dtype) for n in range(64, 301)), key=ratio)
    race(lambda: bf.rfft(x, n_threads=1), {"scipy": lambda: scipy.fft.rfft(x)})


@pytest.mark.parametrize("n", behind(5**7, 13**5))
def test_rfft_of_long_odd_rows(n, noise, race):
    x = noise(4, n, dtype=np.float64)
    race(lambda: bf.rfft(x, n_threads=1), {"scipy": lambda: scipy.fft.rfft(x)})


@pytest.mark.parametrize("n", [64, 1001, 1024, *behind(1021)])
def test_rfft_of_one_window(n, noise, race):
    x = noise(n)
    race(lambda: bf.rfft(x), {"scipy": lambda: scipy.fft.rfft(x), "numpy": lambda: np.fft.rfft(x)})


@pytest.mark.parametrize("n", [1000, 1009, 1024, *behind(75, 100, 625, 1001, 1021)])
def test_irfft_of_a_batch(n, noise, race):
    bins = scipy.fft.rfft(noise(256, n))
    race(lambda: bf.irfft(bins, n=n, n_threads=1), {"scipy": lambda: scipy.fft.irfft(bins, n)})


@pytest.mark.parametrize("layout", ["fortran", "every other", "reversed"])
def test_rfft_of_strided_input(layout, noise, race):
    x = noise(2000, 1024)
    x = {"fortran": np.asfortranarray(x), "every other": x[:, ::2], "reversed": x[:, ::-1]}[layout]
    race(lambda: bf.rfft(x, n_threads=1), {"scipy": lambda: scipy.fft.rfft(x)})


@pytest.mark.parametrize(
    ("n", "n_modes", "tau"),
    [
        (64, 4, 0),
        (1024, 4, 0),
        (1021, 4, 0),
        (1024, 2, 0),
        (1024, 12, 0),
        (1024, 4, 0.1),
        (16_384, 4, 0),
    ],
)
def test_vmd_of_one_window(n, n_modes, tau, signals, race):
    x = signals[4, :n] / signals[4, :n].std()
    peers = {"vmdrs-py": lambda: vmdrs_py.VMD(x, 2000, tau, n_modes, 0, 1, 1e-7)}
    race(lambda: bf.vmd(x, n_modes=n_modes, tau=tau, n_threads=1), peers)


@pytest.mark.parametrize("n", [121_265, 243_938, 487_384])
def test_rfft_of_a_whole_recording(n, noise, race):
    x = noise(n)
    race(lambda: bf.rfft(x, n_threads=1), {"scipy": lambda: scipy.fft.rfft(x)})


def knn_peers(points, queries, k):
    x, q = torch.from_numpy(points), torch.from_numpy(queries)
    return {
        "faiss": lambda: faiss.knn(queries, points, k),
        "torch": lambda: torch.addmm((x * x).sum(1), q, x.T, alpha=-2).topk(k, largest=False),
    }


@pytest.mark.parametrize(
    ("n", "dim", "k"),
    [
        (3000, 32, 1),
        (3000, 32, 10),
        (3000, 32, 100),
        (2000, 512, 100),
        (1500, 2048, 10),
        *behind((100, 512, 10)),
    ],
)
def test_knn_graph(n, dim, k, noise, race):
    x = noise(n, dim)
    race(lambda: bf.knn_graph(x, n_neighbors=k, n_threads=1), knn_peers(x, x, k + 1))


@pytest.mark.parametrize("dim", [32, 512])
@pytest.mark.parametrize("kind", ["far clusters", "half identical"])
def test_knn_graph_of_points_that_products_cannot_rank(kind, dim, noise, race):
    x = noise(3000, dim)
    x[::2] = x[::2] + 1000 if kind == "far clusters" else 0
    race(lambda: bf.knn_graph(x, n_threads=1), knn_peers(x, x, 11))


@pytest.mark.parametrize("dim", [2, 3, 8])
def test_knn_graph_in_few_dimensions(dim, noise, race):
    x = noise(20_000, dim)
    race(lambda: bf.knn_graph(x, n_threads=1), {"cKDTree": lambda: cKDTree(x).query(x, 11)})


@pytest.mark.parametrize(
    ("n", "n_queries"),
    [
        (280, 512),
        (2000, 64),
        (2000, 512),
        *behind((10, 512), (280, 1), (280, 64), (2000, 1), (20_000, 1)),
    ],
)
def test_queries_against_a_bank(n, n_queries, noise, race):
    bank, queries = noise(n, 512), noise(n_queries, 512)
    ours = partial(bf.knn_graph, bank, n_neighbors=9, queries=queries, n_threads=1)
    race(ours, knn_peers(bank, queries, 9))
