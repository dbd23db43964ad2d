"""Exact k-nearest-neighbour graphs with Gaussian weights."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bearingfast import _core
from bearingfast.dsp.checks import allocate, as_floats, integer, not_finite, number, threads
from bearingfast.errors import BearingfastError

if TYPE_CHECKING:
    from scipy.sparse import csr_array
    from torch_geometric.data import Data

# The kernel numbers points with 32 bits.
_MAX_POINTS = 2**32 - 2


@dataclass(frozen=True, eq=False)
class KnnGraph:
    """The result of `knn_graph`. Row `i` belongs to point or query `i`, nearest neighbour first.

    Attributes:
        indices: `(n, n_neighbors)`, positions among the points.
        distances: `(n, n_neighbors)`, Euclidean.
        weights: `(n, n_neighbors)`, `exp(-distance^2 / (2 bandwidth^2))`.
        bandwidth: the one that the weights use.
        n_points: the number of points searched.
        from_queries: whether the rows are queries, and not the points themselves.
    """

    indices: NDArray[np.int64]
    distances: NDArray[Any]
    weights: NDArray[Any]
    bandwidth: float
    n_points: int
    from_queries: bool

    def to_scipy(self) -> "csr_array":
        """The weights as a sparse matrix `(n, n_points)`; row `i` holds the neighbours of `i`."""
        from scipy.sparse import csr_array

        n, k = self.indices.shape
        parts = self.weights.ravel(), self.indices.ravel(), np.arange(0, n * k + 1, k)
        return csr_array(parts, shape=(n, self.n_points), copy=True).sorted_indices()

    def to_pyg(self) -> "Data":
        """A torch-geometric graph with `edge_index` and `edge_weight`; set its `x` yourself.

        Messages flow from a neighbour, `edge_index[0]`, to the node that chose it. Queries are
        nodes of their own, numbered after the points.
        """
        import torch
        from torch_geometric.data import Data

        n, k = self.indices.shape
        first = self.n_points if self.from_queries else 0
        edges = np.stack([self.indices.ravel(), np.arange(first, first + n).repeat(k)])
        weights = torch.tensor(self.weights.ravel())
        return Data(edge_index=torch.from_numpy(edges), edge_weight=weights, num_nodes=first + n)


def knn_graph(
    points: ArrayLike,
    *,
    n_neighbors: int = 10,
    bandwidth: float | None = None,
    queries: ArrayLike | None = None,
    n_threads: int | None = None,
) -> KnnGraph:
    """Find the nearest other points to each point, and weigh them by a Gaussian of their distance.

    The neighbours are exactly those that float64 differences give, with ties to the lower index.

    Args:
        points: `(n, dim)`.
        n_neighbors: how many for each point: fewer than `n`, or with `queries` at most `n`.
        bandwidth: of the Gaussian weights, in the unit of the points. By default the median
            neighbour distance, or 1 where that is 0.
        queries: `(m, dim)`. Find the nearest points to these instead; no point is excluded.
        n_threads: the most threads to use; by default `OMP_NUM_THREADS`, or else all cores.

    Returns:
        Each point's or query's neighbours, distances and weights, nearest first.

    Raises:
        BearingfastError: if an array is not a matrix of finite real numbers, the two differ in
            `dim`, or there are too few points.

    Examples:
        >>> import bearingfast as bf
        >>> graph = bf.knn_graph([[0.0], [1.0], [3.0]], n_neighbors=1)
        >>> graph.indices.ravel(), graph.distances.ravel()
        (array([1, 0, 1]), array([1., 1., 2.]))
    """
    k = integer(n_neighbors, name="n_neighbors")
    bandwidth = None if bandwidth is None else number(bandwidth, name="bandwidth")
    points = _matrix(points, name="points")
    n, dim = points.shape
    if queries is None:
        if k >= n:
            raise BearingfastError(f"n_neighbors is {k}, but must be less than the {n} points")
    else:
        queries = _matrix(queries, name="queries")
        if queries.shape[1] != dim:
            raise BearingfastError(f"queries have {queries.shape[1]} columns but points have {dim}")
        if k > n:
            raise BearingfastError(f"n_neighbors is {k}, but there are only {n} points")
        if queries.dtype != points.dtype:
            points, queries = np.asarray(points, np.float64), np.asarray(queries, np.float64)

    shape = (n if queries is None else len(queries), k)
    # Three results, and shortlists of up to twice the indices' size.
    indices = allocate(shape, np.int64, copies=5)
    out = indices, allocate(shape, points.dtype), allocate(shape, points.dtype)
    try:
        bandwidth = _core.knn(points, queries, out, bandwidth, threads(n_threads))
    except FloatingPointError:
        raise not_finite(points=points, queries=queries) from None
    return KnnGraph(*out, bandwidth, n, queries is not None)


def _matrix(x: ArrayLike, *, name: str) -> NDArray[Any]:
    array = as_floats(x, name=name)
    if array.ndim != 2:
        raise BearingfastError(f"{name} must have one row each, not the shape {array.shape}")
    if len(array) > _MAX_POINTS:
        raise BearingfastError(f"{name} has {len(array)} rows, above the limit of {_MAX_POINTS}")
    return array
