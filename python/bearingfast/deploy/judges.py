"""The monitor's two ways from windows to decisions: a trained model, or the stream's baseline."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bearingfast.deploy.alarm import LASTING_SECONDS, Alarm, Reason
from bearingfast.deploy.predictor import TrainedModel
from bearingfast.errors import BearingfastError
from bearingfast.features.pipeline import Floats
from bearingfast.io.quality import clipped_shares, has_dropout
from bearingfast.physics.labels import HEALTHY, states_named

Problem = Literal["nan", "dropout", "clipped"] | None


@dataclass(frozen=True)
class Decision:
    """One window of one channel.

    Attributes:
        time: Seconds from the start of the stream to the end of the window.
        label: The most probable class; None where samples are missing, and without a model.
        confidence: Its probability, or None likewise.
        familiar: Whether the window is like the training data, or like the baseline.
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


@dataclass(frozen=True)
class BaselineDecision(Decision):
    """A `Decision` without a model.

    Attributes:
        status: "baseline", "ok", "watch", "act" or "skipped", as in `trend`.
        faults: The damaged parts, where the speed and the bearing were given.
        explanation: The status in words.
    """

    status: str
    faults: list[str]
    explanation: str


@dataclass(frozen=True)
class Batch:
    """Windows by time and then by channel, with the same stretches as they were recorded."""

    windows: NDArray[Any]
    recorded: NDArray[Any]
    times: list[float]
    rpm: Floats
    """One speed per channel."""


class ByModel:
    """Classifies each window, and keeps an `Alarm` per channel."""

    def __init__(
        self,
        clf: TrainedModel,
        *,
        n_channels: int,
        hop: int,
        n_agree: int,
        healthy: Collection[Any] | None,
    ) -> None:
        assert clf.sample_rate_ is not None
        self._clf, self._labels = clf, clf.classes_.tolist()
        self.healthy = _healthy_labels(self._labels, healthy)
        # One knock touches every window that overlaps it, so long windows need longer.
        n_lasting = math.ceil(max(LASTING_SECONDS * clf.sample_rate_, 3 * clf.n_features_in_) / hop)
        self._alarms = [Alarm(n_agree, n_lasting) for _ in range(n_channels)]

    def __call__(self, batch: Batch) -> list[Decision]:
        windows, whole = batch.windows, np.asarray(np.isfinite(batch.windows).all(axis=1))
        if not whole.all():
            windows = np.where(whole[:, None], windows, 0)
        with np.errstate(invalid="ignore", over="ignore"):
            clipped, stuck = clipped_shares(batch.recorded), has_dropout(batch.recorded)
        speeds = np.concatenate([batch.rpm] * len(batch.times))
        found = self._clf.assess(windows, speeds, clipped=clipped)
        best, highest = found.probabilities.argmax(axis=1), found.probabilities.max(axis=1)
        columns = (best, highest, found.familiar, whole, stuck, clipped)
        decisions = []
        for row, values in enumerate(zip(*[column.tolist() for column in columns], strict=True)):
            index, confidence, familiar, finite, dropout, clips = values
            step, channel = divmod(row, len(self._alarms))
            time, label = batch.times[step], self._labels[index]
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
                Decision(time, label, confidence, familiar, bool(reason), channel, problem, reason)
            )
        return decisions


class ByBaseline:
    """Judges each block as `trend` judges a recording. `settings` are those of its `Watcher`."""

    def __init__(self, rpm: Floats, **settings: Any) -> None:
        from bearingfast.history.stream import Watcher

        speeds = [None if math.isnan(speed) else speed for speed in rpm.tolist()]
        self._watchers = [Watcher(rpm=speed, **settings) for speed in speeds]
        self.length = self._watchers[0].length
        if any(watcher.length != self.length for watcher in self._watchers):
            raise BearingfastError(
                "these speeds need blocks of different lengths; use two monitors"
            )

    def __call__(self, batch: Batch) -> list[Decision]:
        decisions: list[Decision] = []
        for row, samples in enumerate(batch.windows):
            channel = row % len(self._watchers)
            block = self._watchers[channel].judge(samples)
            decisions.append(
                BaselineDecision(
                    time=block.time,
                    label=None,
                    confidence=None,
                    familiar=block.status in ("baseline", "ok"),
                    alarm=block.cause is not None,
                    channel=channel,
                    problem=block.problem,
                    reason=block.cause,
                    status=block.status,
                    faults=block.faults,
                    explanation=block.reason,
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
