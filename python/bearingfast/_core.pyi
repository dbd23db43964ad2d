"""The compiled kernels. Call them through `bearingfast.dsp`, which checks the arguments.

Results go into `out`. `FloatingPointError` means that a NaN or an infinity was met.
"""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

__all__ = [
    "__version__",
    "add_power",
    "all_finite",
    "best_combs",
    "best_path",
    "default_threads",
    "divide_by_floor",
    "frame",
    "interpolate",
    "irfft",
    "knn",
    "log_envelopes",
    "parse_cell",
    "parse_rows",
    "rfft",
    "smear",
    "vmd",
]
__version__: str

def all_finite(x: NDArray[Any]) -> bool: ...
def default_threads() -> int: ...
def interpolate(
    x: NDArray[Any], positions: NDArray[Any], out: NDArray[Any], n_threads: int | None
) -> None: ...
def rfft(x: NDArray[Any], out: NDArray[Any], n_threads: int | None) -> None: ...
def irfft(bins: NDArray[Any], out: NDArray[Any], n_threads: int | None) -> None: ...
def frame(
    x: NDArray[Any],
    out: NDArray[Any],
    frame_length: int,
    hop_length: int,
    window: NDArray[Any] | None,
    normalize: str | None,
    spectra: bool,
    n_threads: int | None,
) -> None: ...
def vmd(
    x: NDArray[Any],
    out: Sequence[NDArray[Any]],
    start: Sequence[float],
    alpha: float,
    tau: float,
    tol: float,
    max_iter: int,
    dc: bool,
    n_threads: int | None,
) -> None:
    """`out` is the modes, the residual, the centres, the iterations and whether they converged."""

def parse_rows(
    text: bytes,
    separator: int,
    decimal_comma: bool,
    width: tuple[int, int],
    columns: Sequence[tuple[int, bool, tuple[str, str]]],
) -> tuple[list[NDArray[Any]], list[int]]:
    """Each column's values (NaN if empty, infinite if no number), and the blank lines."""

def parse_cell(cell: bytes, decimal_comma: bool) -> float: ...
def knn(
    points: NDArray[Any],
    queries: NDArray[Any] | None,
    out: Sequence[NDArray[Any]],
    bandwidth: float | None,
    n_threads: int | None,
) -> float:
    """`out` is the indices, the distances and the weights. Returns the bandwidth."""

# Envelope analysis, in float32. `rust/core/src/envelope` describes each.
def log_envelopes(
    white: NDArray[Any], bands: Sequence[tuple[int, int]], out: NDArray[Any], gaps: NDArray[Any]
) -> None: ...
def add_power(
    rows: NDArray[Any], window: NDArray[Any], padded: int, total: NDArray[Any]
) -> None: ...
def divide_by_floor(
    power: NDArray[Any], block: int, scale: float, least: Sequence[float], floors: NDArray[Any]
) -> None: ...
def smear(heights: NDArray[Any], shape: Sequence[float], out: NDArray[Any]) -> None: ...
def best_combs(
    heights: NDArray[Any],
    multiples: Sequence[float],
    needed: int,
    first: int,
    least: float,
    out: NDArray[Any],
) -> None: ...
def best_path(scores: NDArray[Any], costs: Sequence[float], path: NDArray[Any]) -> None: ...
