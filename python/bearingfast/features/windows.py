"""Choosing one sample rate and window length for a set of recordings."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

from bearingfast.dsp.resample import LARGEST_RATIO, PASSBAND, same_rate
from bearingfast.errors import BearingfastError
from bearingfast.features.pipeline import Pipeline

FRAME_LENGTH = 1024
FRAME_LENGTHS = range(64, 65536 + 1)
SHORTEST_WINDOW_S = 0.05
"""A shorter window can fall between two impacts of a slow bearing."""


@dataclass(frozen=True)
class Framing:
    """The common rate in Hz, the window length, and whether any recording changes its rate."""

    sample_rate: float
    frame_length: int
    resampled: bool

    def adapt(self, pipeline: Pipeline) -> Pipeline:
        """`pipeline` for these windows. After resampling, all of them pass the same low-pass."""
        bandwidth = min(pipeline.bandwidth, PASSBAND if self.resampled else 1.0)
        return replace(pipeline, frame_length=self.frame_length, bandwidth=bandwidth)


def check_frame_length(length: int) -> None:
    if length not in FRAME_LENGTHS:
        raise BearingfastError(
            f"a window must have {FRAME_LENGTHS[0]} to {FRAME_LENGTHS[-1]} samples, not {length}"
        )


def choose_framing(
    rates: Iterable[float], *, model_rate: float | None = None, frame_length: int | None = None
) -> Framing:
    """The lowest of `rates`, halved until 1024 samples last 50 ms, unless told otherwise."""
    present = set(rates)
    lowest = min(present)
    if model_rate is None:
        model_rate = lowest
        while FRAME_LENGTH / model_rate < SHORTEST_WINDOW_S:
            model_rate /= 2
    elif not (lowest / LARGEST_RATIO <= model_rate <= lowest or same_rate(model_rate, lowest)):
        raise BearingfastError(
            f"`model_rate` must lie between {lowest / LARGEST_RATIO:g} Hz and the lowest rate "
            f"present, {lowest:g} Hz, not {model_rate:g}"
        )
    if frame_length is None:
        frame_length = max(FRAME_LENGTH, 2 ** math.ceil(math.log2(SHORTEST_WINDOW_S * model_rate)))
    check_frame_length(frame_length)
    resampled = not all(same_rate(rate, model_rate) for rate in present)
    return Framing(float(model_rate), frame_length, resampled)


def too_short(
    name: object, n_samples: int, sample_rate: float, frame_length: int, remedy: str
) -> BearingfastError:
    return BearingfastError(
        f"{name}: too short: {n_samples} samples at {sample_rate:g} Hz, and one window needs "
        f"{frame_length} ({frame_length / sample_rate:.3g} s); {remedy}"
    )
