"""Checks of the signals and physical quantities that users give."""

import math
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bearingfast.dsp.checks import as_real
from bearingfast.errors import BearingfastError

Floats = NDArray[np.floating[Any]]


def positive(name: str, value: object) -> float:
    """Return `value` as a float, or refuse it by name."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise BearingfastError(f"{name} must be a finite number above 0, not {value!r}")
    return float(value)


def one_channel(signal: ArrayLike) -> NDArray[Any]:
    """Return `signal` as a finite 1-D float array."""
    x = as_real(signal, name="signal")
    if x.ndim != 1:
        raise BearingfastError(f"signal has shape {x.shape}; give one channel as a 1-D array")
    return x


def shaft_hz(rpm: float) -> float:
    """The shaft's turns per second. A stopped machine, 0 rpm, is allowed."""
    return 0.0 if np.isscalar(rpm) and rpm == 0 else positive("rpm", rpm) / 60
