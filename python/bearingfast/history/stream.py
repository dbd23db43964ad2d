"""A live stream of one channel, compared with its own first seconds."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from bearingfast.errors import BearingfastError
from bearingfast.history.knocks import FEWEST_SAMPLES
from bearingfast.history.measured import Measured
from bearingfast.history.point import Point
from bearingfast.history.reading import Reading, Shaft, measure
from bearingfast.history.result import WARNED
from bearingfast.history.track import IN_A_ROW, Status
from bearingfast.io import Recording
from bearingfast.physics import Bearing
from bearingfast.physics.checks import positive
from bearingfast.physics.levels import zone_limits

_BLOCK_SECONDS, _BLOCK_TURNS = 1.0, 10  # the longer of the two
_FEWEST_BLOCKS = 10  # in a baseline, as for a route; a short one gets shorter blocks
_LONGEST_BASELINE = 86400.0  # seconds
_LONGEST_BLOCK = 2**24  # samples

Cause = Literal["fault", "level", "sensor"]


@dataclass(frozen=True, slots=True)
class Block:
    """What a `Watcher` says of one block of samples.

    Attributes:
        time: Seconds from the start of the stream to the end of the block.
        status: "baseline", "ok", "watch", "act" or "skipped", as for a recording.
        cause: Why there is an alarm, or None: a named "fault", a risen "level", or "sensor" from
            the third block in a row that was skipped. A warning stands through skipped blocks.
        faults: The damaged parts.
        reason: The status in words.
        problem: What was wrong with this block's samples: "nan", "dropout" (also silence, and a
            stopped machine), "clipped" or None.
    """

    time: float
    status: Status
    cause: Cause | None
    faults: list[str]
    reason: str
    problem: Literal["nan", "dropout", "clipped"] | None


class Watcher:
    """Judges consecutive blocks of a stream as `trend` judges recordings, in bounded memory.

    Args:
        sample_rate: In Hz.
        baseline: The seconds of running that make the baseline.
        unit: The samples' unit, if it is known.
        rpm: The shaft's steady speed.
        bearing: With `rpm`, it lets a damaged part be named.
        machine_class: With `unit`, it makes zone D of ISO 20816-3 warn.

    Attributes:
        length: The samples in a block: a second's, or a tenth of a baseline under 10 s.

    Raises:
        BearingfastError: If the baseline holds too few samples or is over a day long.

    Examples:
        >>> noise = np.random.default_rng(0).standard_normal((20, 4000))
        >>> watcher = Watcher(sample_rate=4000, baseline=10)
        >>> [watcher.judge(x).cause for x in [*noise[:11], *(3 * noise[11:14])]][-4:]
        [None, None, None, 'level']
    """

    def __init__(
        self,
        *,
        sample_rate: float,
        baseline: float,
        unit: str | None = None,
        rpm: float | None = None,
        bearing: Bearing | str | None = None,
        machine_class: str | None = None,
    ) -> None:
        rate, baseline = positive("`sample_rate`", sample_rate), positive("`baseline`", baseline)
        least = _FEWEST_BLOCKS * FEWEST_SAMPLES / rate
        if not least <= baseline <= _LONGEST_BASELINE:
            raise BearingfastError(
                f"`baseline` must be from {least:.3g} to {_LONGEST_BASELINE:g} seconds at "
                f"{rate:g} Hz, not {baseline:g}"
            )
        turns = 0 if rpm is None else _BLOCK_TURNS * 60 / positive("`rpm`", rpm)
        duration = min(max(_BLOCK_SECONDS, turns), baseline / _FEWEST_BLOCKS)
        self.length = min(max(int(duration * rate), FEWEST_SAMPLES), _LONGEST_BLOCK)
        if machine_class is not None:
            zone_limits(machine_class)
        self._like = Recording(np.empty(0), rate, unit=unit, rpm=rpm, machine_class=machine_class)
        self._shaft = Shaft(None if bearing is None else Bearing.parse(bearing))
        # One loud block is a passing truck or a spanner: the next two are only seconds away.
        self._point = Point(round(baseline * rate / self.length), eager=False)
        self._count = self._skipped = 0
        self._cause: Cause | None = None
        self._faults: list[str] = []

    def judge(self, samples: ArrayLike) -> Block:
        """Take the next `length` samples, of shape (length,), and judge them."""
        x = np.asarray(samples)
        if x.shape != (self.length,):
            raise BearingfastError(f"a block must have the shape ({self.length},), not {x.shape}")
        self._count += 1
        time = self._count * self.length / self._like.sample_rate
        recording = Recording(x, self._like.sample_rate, **self._like.stated())
        whole = bool(np.isfinite(x).all())
        reading = measure(recording, self._shaft) if whole else Reading("samples are missing")
        check = self._point.add(time, [Measured(reading, recording, self._shaft)])

        problem: Literal["nan", "dropout", "clipped"] | None = None
        if check.status == "skipped":
            self._skipped += 1
            problem = "dropout" if whole else "nan"
        else:
            self._skipped, self._faults = 0, check.faults
            named: Cause = "fault" if check.faults else "level"
            self._cause = named if check.status in WARNED else None
            if reading.trouble:
                problem = "clipped" if reading.clipped else "dropout"
        cause = "sensor" if self._skipped >= IN_A_ROW else self._cause
        return Block(time, check.status, cause, self._faults, check.reason, problem)
