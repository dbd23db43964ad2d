"""Live monitoring: chunks of samples in, a decision per window and channel out."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bearingfast.deploy.answer import model_rate
from bearingfast.deploy.judges import Batch, ByBaseline, ByModel, Decision
from bearingfast.deploy.predictor import TrainedModel
from bearingfast.dsp.checks import integer
from bearingfast.dsp.windows import Cutter
from bearingfast.errors import BearingfastError
from bearingfast.features.pipeline import speeds_of
from bearingfast.physics import Bearing

MOST_CHANNELS = 2**14
_BATCH_SAMPLES = 2**22


class Monitor:
    """Watches a stream, with a trained model or against the stream's own first seconds.

    With a model, a channel's alarm rises after `n_agree` familiar windows in a row show a fault,
    or once most of 1.5 s, or 40% throughout 6 s, has been anything but familiar and healthy.
    Without one, it rises where `trend` would warn. The decisions do not depend on how the stream
    is cut into chunks.

    Args:
        clf: A `Predictor`, or a `FaultClassifier` that was fitted with a sample rate.
        sample_rate: The stream's rate in Hz. With a model it defaults to the model's.
        n_channels: How many channels a chunk has. Each has an alarm of its own.
        rpm: The shaft speed, or one per channel.
        hop_length: With a model: samples between decisions, at its rate; by default one window.
        healthy: With a model: the labels that raise no alarm; by default those such as "normal".
        n_agree: With a model: the windows in a row that raise or clear an alarm for a fault.
        baseline: In place of a model: the seconds of sound running with which the stream starts.
        unit: With `baseline`: the samples' unit, such as "g".
        bearing: With `baseline` and `rpm`: lets the damaged part be named.
        machine_class: With `baseline` and `unit`: makes zone D of ISO 20816-3 raise the alarm.

    Attributes:
        healthy: The labels that raise no alarm.

    Raises:
        BearingfastError: A setting is impossible or belongs to the other way of watching, or the
            stream's rate is below the model's.

    Examples:
        >>> noise = np.random.default_rng(0).standard_normal(60_000)
        >>> monitor = Monitor(sample_rate=4000, baseline=10)
        >>> monitor.feed(noise)[-1].reason, monitor.feed(3 * noise)[-1].reason
        (None, 'level')
    """

    def __init__(
        self,
        clf: TrainedModel | None = None,
        *,
        sample_rate: float | None = None,
        n_channels: int = 1,
        rpm: ArrayLike | None = None,
        hop_length: int | None = None,
        healthy: Collection[Any] | None = None,
        n_agree: int | None = None,
        baseline: float | None = None,
        unit: str | None = None,
        bearing: Bearing | str | None = None,
        machine_class: str | None = None,
    ) -> None:
        if integer(n_channels, name="`n_channels`") > MOST_CHANNELS:
            raise BearingfastError(f"`n_channels` may be {MOST_CHANNELS:,} at most: {n_channels}")
        self._rpm, self._ended = speeds_of(rpm, n_channels, "channel"), False
        for_baseline = {"unit": unit, "bearing": bearing, "machine_class": machine_class}
        self._judge: Callable[[Batch], list[Decision]]
        if clf is not None:
            _refuse("without a model", baseline=baseline, **for_baseline)
            rate, length = model_rate(clf, sample_rate, "the stream"), clf.n_features_in_
            hop = length if hop_length is None else integer(hop_length, name="`hop_length`")
            agree = 3 if n_agree is None else integer(n_agree, name="`n_agree`")
            self._judge = judge = ByModel(
                clf, n_channels=n_channels, hop=hop, n_agree=agree, healthy=healthy
            )
            self.healthy = judge.healthy
        elif baseline is None or sample_rate is None:
            raise BearingfastError("give a model, or `sample_rate` and the seconds of a `baseline`")
        else:
            _refuse("with a model", hop_length=hop_length, healthy=healthy, n_agree=n_agree)
            self._judge = watchers = ByBaseline(
                self._rpm, sample_rate=sample_rate, baseline=baseline, **for_baseline
            )
            rate, length, hop, self.healthy = sample_rate, watchers.length, watchers.length, set()
        self._rate = sample_rate or rate
        self._cutter = Cutter(
            length, hop, from_rate=self._rate, to_rate=rate, n_channels=n_channels
        )

    def feed(
        self, chunk: ArrayLike, *, rpm: ArrayLike | None = None, last: bool = False
    ) -> list[Decision]:
        """Take the stream's next samples.

        Args:
            chunk: Shape `(n,)` or `(n_channels, n)`, for any `n`. NaN marks missing samples.
            rpm: With a model: the shaft speed from now on, or one per channel.
            last: Ends the stream, and gives the decisions that the resampler still holds.

        Returns:
            The decisions that these samples complete, by time and then by channel.

        Raises:
            BearingfastError: The chunk has another shape, or the stream has ended.
        """
        if self._ended:
            raise BearingfastError("the stream has ended; make a new Monitor for another")
        samples, n_channels = np.atleast_2d(chunk), len(self._rpm)
        if not samples.size:
            samples = np.empty((n_channels, 0), np.float32)
        if samples.dtype.kind not in "iuf" or samples.shape[:-1] != (n_channels,):
            raise BearingfastError(
                f"a chunk must hold real numbers in the shape ({n_channels}, n), "
                f"not {samples.dtype} in {samples.shape}"
            )
        if rpm is not None:
            if isinstance(self._judge, ByBaseline):
                raise BearingfastError("a baseline holds for one speed; give `rpm` to Monitor")
            self._rpm = speeds_of(rpm, n_channels, "channel")
        self._ended = last
        windows, recorded = self._cutter.feed(samples, last=last), self._cutter.as_recorded
        ratio, length = self._cutter.ratio, windows.length
        step = max(_BATCH_SAMPLES // (n_channels * recorded.length), 1)
        decisions = []
        for first in range(0, len(windows), step):
            rows = slice(first, first + step)
            cut = windows[rows].reshape(-1, length)
            raw = cut if recorded is windows else recorded[rows].reshape(-1, recorded.length)
            times = [(at + length) * ratio / self._rate for at in windows.starts[rows].tolist()]
            decisions += self._judge(Batch(cut, raw, times, self._rpm))
        return decisions


def _refuse(where: str, **settings: Any) -> None:
    for name, value in settings.items():
        if value is not None:
            raise BearingfastError(f"`{name}` applies only {where}; leave it out")
