"""Live monitoring: chunks of samples in, a decision per window and channel out."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bearingfast.deploy.alarm import LASTING_SECONDS, Alarm, Reason
from bearingfast.deploy.answer import model_rate
from bearingfast.deploy.predictor import TrainedModel
from bearingfast.dsp.checks import integer
from bearingfast.dsp.windows import Cutter
from bearingfast.errors import BearingfastError
from bearingfast.features.pipeline import Floats, speeds_of
from bearingfast.io.quality import clipped_shares, has_dropout
from bearingfast.physics.labels import HEALTHY, states_named

MOST_CHANNELS = 2**14
Problem = Literal["nan", "dropout", "clipped"] | None
_BATCH_SAMPLES = 2**22


@dataclass(frozen=True, slots=True)
class Decision:
    """One window of one channel.

    Attributes:
        time: Seconds from the start of the stream to the end of the window.
        label: The most probable class; None where samples are missing.
        confidence: Its probability, or None likewise.
        familiar: Whether the window is like the training data.
        alarm: Whether the channel's alarm stands.
        channel: Its position, from 0.
        problem: What is wrong with this window's samples: "nan", "dropout", "clipped" or None.
        reason: Why the alarm stands: "fault", "unfamiliar", "level", "sensor" or None.
    """

    time: float
    label: Any
    confidence: float | None
    familiar: bool
    alarm: bool
    channel: int
    problem: Problem
    reason: Reason | None


class Monitor:
    """Classifies a stream as the offline model would, however it is cut into chunks."""

    def __init__(
        self,
        clf: TrainedModel,
        *,
        sample_rate: float | None = None,
        n_channels: int = 1,
        hop_length: int | None = None,
        healthy: Collection[Any] | None = None,
        n_agree: int = 3,
        rpm: ArrayLike | None = None,
    ) -> None:
        rate = model_rate(clf, sample_rate, "the stream")
        self._clf, self._labels = clf, clf.classes_.tolist()
        self._source_rate = sample_rate or rate
        if integer(n_channels, name="`n_channels`") > MOST_CHANNELS:
            raise BearingfastError(
                f"`n_channels` is {n_channels:,}; the limit is {MOST_CHANNELS:,}"
            )
        length = clf.n_features_in_
        hop = length if hop_length is None else integer(hop_length, name="`hop_length`")
        n_agree = integer(n_agree, name="`n_agree`")
        self.healthy = _healthy_labels(self._labels, healthy)
        self._rpm = speeds_of(rpm, n_channels, "channel")
        self._cutter = Cutter(
            length, hop, from_rate=self._source_rate, to_rate=rate, n_channels=n_channels
        )
        # One knock can touch as many windows as overlap.
        n_lasting = math.ceil(max(LASTING_SECONDS * rate, 3 * length) / hop)
        self._alarms = [Alarm(n_agree, n_lasting) for _ in range(n_channels)]
        self._ended = False

    def feed(
        self, chunk: ArrayLike, *, rpm: ArrayLike | None = None, last: bool = False
    ) -> list[Decision]:
        """Take samples of shape (n,) or (n_channels, n); return the decisions they complete."""
        if self._ended:
            raise BearingfastError("the stream has ended; make a new Monitor for another")
        samples, n_channels = np.atleast_2d(chunk), len(self._alarms)
        if not samples.size:
            samples = np.empty((n_channels, 0), np.float32)
        if samples.dtype.kind not in "iuf" or samples.shape[:-1] != (n_channels,):
            raise BearingfastError(
                f"a chunk must hold real numbers in the shape ({n_channels}, n), "
                f"not {samples.dtype} in {samples.shape}"
            )
        if rpm is not None:
            self._rpm = speeds_of(rpm, n_channels, "channel")
        self._ended = last
        windows, recorded = self._cutter.feed(samples, last=last), self._cutter.as_recorded
        times = (windows.starts + windows.length) * self._cutter.ratio / self._source_rate
        step = max(_BATCH_SAMPLES // (n_channels * recorded.length), 1)
        decisions = []
        for start in range(0, len(windows), step):
            rows = slice(start, start + step)
            batch = windows[rows].reshape(-1, windows.length)
            raw = batch if recorded is windows else recorded[rows].reshape(-1, recorded.length)
            with np.errstate(invalid="ignore", over="ignore"):
                decisions += self._decide(batch, raw, times[rows].tolist())
        return decisions

    def _decide(self, windows: Floats, raw: NDArray[Any], times: list[float]) -> list[Decision]:
        whole = np.asarray(np.isfinite(windows).all(axis=1))
        if not whole.all():
            windows = np.where(whole[:, None], windows, 0)
        clipped = clipped_shares(raw)
        found = self._clf.assess(windows, np.tile(self._rpm, len(times)), clipped=clipped)
        columns = (
            found.probabilities.argmax(axis=1),
            found.probabilities.max(axis=1),
            found.familiar,
            whole,
            has_dropout(raw),
            clipped,
        )
        decisions = []
        for row, values in enumerate(zip(*(column.tolist() for column in columns), strict=True)):
            best, confidence, familiar, finite, dropout, clips = values
            step, channel = divmod(row, len(self._alarms))
            label = self._labels[best]
            problem: Problem = None
            if not finite:
                problem, label, confidence = "nan", None, None
            elif dropout:
                problem = "dropout"
            elif clips and not familiar:  # the training data may have clipped as much
                problem = "clipped"
            concern: Reason | None = None if label in self.healthy else "fault"
            if problem or not familiar:
                concern, familiar = "sensor" if problem else "unfamiliar", False
            reason = self._alarms[channel].add(concern)
            decisions.append(
                Decision(
                    times[step], label, confidence, familiar, bool(reason), channel, problem, reason
                )
            )
        return decisions


def _healthy_labels(labels: list[Any], given: Collection[Any] | None) -> set[Any]:
    if given is None:
        return {label for label in labels if HEALTHY in states_named(label)}
    wanted = set(map(str, [given] if np.isscalar(given) else given))
    if unknown := wanted - set(map(str, labels)):
        raise BearingfastError(
            f"the model has no label {min(unknown)!r}; its labels are {', '.join(map(str, labels))}"
        )
    return {label for label in labels if str(label) in wanted}
