"""Answers for raw windows, from a model file and without torch."""

import math
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bearingfast import _core, dsp
from bearingfast._files import StrPath
from bearingfast.deploy.graph import Graph
from bearingfast.deploy.model_file import blaming, read_model
from bearingfast.errors import BearingfastError
from bearingfast.features.pipeline import Floats, Pipeline, speeds_of
from bearingfast.features.windows import check_frame_length

FAMILIAR_SHARE = 0.4
"""Under half, since an intermittent fault leaves many of its windows untypical."""

_VERSION_1_SHARE = 0.4
_CHUNK_SAMPLES = 2**18
"""The most that go from windows to answers together: some MB of features for each thread."""
_THREAD_SAMPLES = 2**14
"""Fewer do not repay the start of a thread."""


class NeedsTorchError(BearingfastError):
    """The model file holds no graph."""


@dataclass(frozen=True)
class Assessment:
    """Per window: class probabilities (n, n_classes), and whether it is like the training data."""

    probabilities: NDArray[np.float64]
    familiar: NDArray[np.bool_]


class Runner(Protocol):
    """A `Graph`, or the torch model that it is made from."""

    feature_names: list[str]

    def __call__(
        self, features: Mapping[str, Floats]
    ) -> tuple[NDArray[Any], NDArray[np.bool_]]: ...


class TrainedModel:
    """What `Predictor` and `FaultClassifier` share: the way from raw windows to answers.

    A window's answer does not depend on its unit, gain or offset, nor on the rest of the batch.

    Attributes:
        classes_: The labels, in the order of the probabilities.
        sample_rate_: The rate of the training windows in Hz, or None if it was not given.
        pipeline_: The settings of the features.
        familiar_share_: A recording is familiar where at least this share of its windows is.
    """

    classes_: NDArray[Any]
    sample_rate_: float | None
    pipeline_: Pipeline
    familiar_share_: float
    _runner: Runner

    @property
    def n_features_in_(self) -> int:
        """The window length, in samples."""
        return self.pipeline_.frame_length

    def assess(
        self, X: ArrayLike, rpm: ArrayLike | None = None, *, clipped: ArrayLike = 0.0
    ) -> Assessment:
        """Probabilities and familiarity in one pass.

        Args:
            X: Raw windows at the training rate, shape `(n_windows, n_features_in_)`.
            rpm: The shaft speed, or one per window with NaN where it is unknown. It helps a model
                that was fitted with speeds, and changes nothing for another.
            clipped: The share of samples, overall or per window, that were clipped before
                resampling smoothed them.

        Returns:
            `.probabilities`, shape `(n_windows, n_classes)`, and `.familiar`, one flag a window.

        Raises:
            BearingfastError: `X` has another shape or is not finite, or `rpm` is not above 0 or
                has another length.
        """
        self.check_fitted()
        windows, runner = as_windows(X, self.n_features_in_), self._runner
        speeds, shares = speeds_of(rpm, len(windows)), np.full(len(windows), clipped, np.float32)

        def answer(rows: slice) -> tuple[NDArray[Any], NDArray[np.bool_]]:
            features = self.pipeline_.features(
                windows[rows], runner.feature_names, rpm=speeds[rows]
            )
            features["pinned"] = np.maximum(features["pinned"], shares[rows])
            return runner(features)

        most = _core.default_threads() if isinstance(runner, Graph) else 1
        n_threads = max(min(most, windows.size // _THREAD_SAMPLES), 1)
        n_chunks = n_threads * math.ceil(windows.size / (n_threads * _CHUNK_SAMPLES))
        step = math.ceil(len(windows) / n_chunks)
        chunks = [slice(start, start + step) for start in range(0, len(windows), step)]
        if n_threads == 1:
            parts = list(map(answer, chunks))
        else:
            with ThreadPoolExecutor(n_threads) as pool:
                parts = list(pool.map(answer, chunks))
        probabilities = np.concatenate([part[0] for part in parts], dtype=np.float64)
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        return Assessment(probabilities, np.concatenate([part[1] for part in parts]))

    def predict_proba(self, X: ArrayLike, rpm: ArrayLike | None = None) -> NDArray[np.float64]:
        """`(n_windows, n_classes)`, near uniform for foreign input. Arguments as for `assess`."""
        return self.assess(X, rpm).probabilities

    def predict(self, X: ArrayLike, rpm: ArrayLike | None = None) -> NDArray[Any]:
        """The most probable class of each window, familiar or not. Arguments as for `assess`."""
        best = self.predict_proba(X, rpm).argmax(axis=1)
        return self.classes_[best]

    def familiar(self, X: ArrayLike, rpm: ArrayLike | None = None) -> NDArray[np.bool_]:
        """Whether each window resembles its class in training. Arguments as for `assess`."""
        return self.assess(X, rpm).familiar

    def check_fitted(self) -> None:
        """Raise an error unless there is a model to answer with."""

    def graph(self) -> Graph | None:
        """The whole model in ONNX, or None if its network cannot be exported."""
        return self._runner if isinstance(self._runner, Graph) else None

    def _adopt(self, header: Mapping[str, Any]) -> None:
        """Take the facts of a model file's header, and check them."""
        self.classes_, self.sample_rate_ = np.array(header["classes"]), header["sample_rate"]
        self.pipeline_ = Pipeline(**header["pipeline"])
        self.familiar_share_ = float(header.get("familiar_share", _VERSION_1_SHARE))
        check_frame_length(self.n_features_in_)
        if self.classes_.dtype.kind not in "biufU":
            raise ValueError("its classes are neither texts nor numbers")
        if self.sample_rate_ is not None and not 0 < self.sample_rate_ < math.inf:
            raise ValueError(f"its sample rate is {self.sample_rate_}")

    def _try_out(self, runner: Runner) -> None:
        """Raise an error unless `runner` fits the header."""
        window = np.cos(np.arange(self.n_features_in_)[None] ** 2.0)
        features = self.pipeline_.features(window, {*runner.feature_names})
        probabilities, familiar = runner(features)
        if (probabilities.shape, familiar.shape) != ((1, *self.classes_.shape), (1,)):
            raise ValueError("its classes do not match its tensors")
        if "pinned" not in features or not np.isclose(probabilities.sum(), 1, atol=1e-3):
            raise ValueError("it gives no probabilities")


class Predictor(TrainedModel):
    """A model file, run without torch or scikit-learn. It starts in a fraction of a second.

    It gives the answers of the `FaultClassifier` that was saved, and goes wherever that does:
    to `Monitor`, `predict_recording` and `export_onnx`.

    Args:
        path: A file that `bearingfast train` or `FaultClassifier.save` wrote.

    Raises:
        BearingfastError: The file is damaged, foreign or newer, or it needs torch, as version 1
            does. `load` opens those that need torch.

    Examples:
        >>> import tempfile
        >>> import bearingfast as bf
        >>> from bearingfast.datasets.simulator import simulate
        >>> healthy, faulty = bf.frame(simulate()), bf.frame(simulate("outer", seed=1))
        >>> labels = ["normal"] * len(healthy) + ["outer"] * len(faulty)
        >>> clf = bf.FaultClassifier("nearest").fit([*healthy, *faulty], labels)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     clf.save(f"{folder}/pump.model")
        ...     predictor = bf.Predictor(f"{folder}/pump.model")
        >>> predictor.predict(bf.frame(simulate("outer", seed=2))[:2]).tolist()
        ['outer', 'outer']
    """

    def __init__(self, path: StrPath) -> None:
        stored = read_model(path)
        if stored.graph is None:
            raise NeedsTorchError(
                f"{path}: has format 1, which needs torch; open it with bearingfast.load, "
                "and save it again to run it without"
                if stored.version == 1
                else f"{path}: its network could not be exported, so it needs torch; "
                "open it with bearingfast.load"
            )
        with blaming(path):
            self._adopt(stored.header)
            self._runner = Graph(stored.graph)
            self._try_out(self._runner)

    @property
    def sample_rate(self) -> float | None:
        """The rate of the training windows in Hz, or None if it was not given."""
        return self.sample_rate_


def as_windows(X: ArrayLike, length: int | None = None) -> NDArray[np.floating]:
    """`X` as finite windows, of this length if one is given."""
    windows = dsp.as_real(X, name="X")
    if windows.ndim != 2 or windows.shape[1] != (length or windows.shape[1]):
        raise BearingfastError(
            f"X must have the shape (n_windows, {length or 'length'}), not {windows.shape}; "
            "cut a signal into windows with `frame`"
        )
    return windows
