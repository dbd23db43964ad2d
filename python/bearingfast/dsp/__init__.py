"""The signal kernels: framing, real FFTs, angular resampling, VMD and KNN graphs.

Time is the last axis, and any leading axes are a batch. float32 stays float32; every other real
type is computed in float64. `n_threads` defaults to `OMP_NUM_THREADS`, or else to all cores, and
never changes a result.
"""

from bearingfast.dsp.angle import resample_angle
from bearingfast.dsp.checks import as_real
from bearingfast.dsp.decomposition import VMD, Decomposition, select_n_modes, vmd
from bearingfast.dsp.fourier import irfft, rfft
from bearingfast.dsp.framing import frame, spectrum
from bearingfast.dsp.graph import KnnGraph, knn_graph

__all__ = [
    "VMD",
    "Decomposition",
    "KnnGraph",
    "as_real",
    "frame",
    "irfft",
    "knn_graph",
    "resample_angle",
    "rfft",
    "select_n_modes",
    "spectrum",
    "vmd",
]
