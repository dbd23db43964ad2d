"""A shaft's speed over time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bearingfast.physics.checks import Floats

_KNOTS = 8  # per value of the speed, between which the angle is taken to grow evenly


@dataclass(frozen=True, eq=False)
class SpeedTrack:
    """The shaft's speed over time, which changes evenly from one value to the next.

    Attributes:
        times: In seconds from the first sample, ascending.
        rpm: The speed at each of them.
    """

    times: Floats
    rpm: Floats

    def mean(self, duration: float) -> float:
        """The mean speed in rpm over the first `duration` seconds."""
        return float(60 * self._turns(duration)[1][-1] / duration)

    def equal_angles(self, duration: float, count: int, n: int) -> Iterator[Floats]:
        """`count` runs of `n` times, which cut the first `duration` seconds at equal angles."""
        times, turns = self._turns(duration)
        for run in range(count):
            yield np.interp((run + np.arange(n) / n) * (turns[-1] / count), turns, times)

    def _turns(self, duration: float) -> tuple[Floats, Floats]:
        times = np.linspace(0, duration, _KNOTS * self.times.size)
        speeds = np.interp(times, self.times, self.rpm / 60)
        return times, (speeds.cumsum() - (speeds + speeds[0]) / 2) * times[1]
