"""One answer for a whole recording, from the model or from the physical evidence."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from bearingfast.deploy.evidence import weigh
from bearingfast.deploy.predictor import TrainedModel
from bearingfast.dsp.resample import LARGEST_RATIO, resample, same_rate
from bearingfast.dsp.windows import cut
from bearingfast.errors import BearingfastError
from bearingfast.features.windows import too_short
from bearingfast.io import Recording
from bearingfast.io.quality import troubles
from bearingfast.physics import Bearing, Diagnosis, diagnose
from bearingfast.physics.bearing import part_names
from bearingfast.physics.labels import HEALTHY, states_named

Basis = Literal["model", "physics"]

_MODELS_SAY = 0.55
"""Where the model and the evidence name different parts, neither is much likelier to be right."""
_WORTH_A_WARNING = 0.2
_BLOCK_SAMPLES = 2**22


@dataclass(frozen=True)
class Prediction:
    """A recording's answer.

    Attributes:
        label: The most probable class, familiar or not.
        confidence: Its probability.
        familiar: Whether the recording is like the training data.
        probabilities: For every class: the mean over the windows, or what the evidence gives.
        n_windows: How many windows cover the recording.
        familiar_share: The share of them that is like the training data of the model's answer.
        warnings: Signs of trouble, and other states that a part of the recording looks like.
        diagnosis: The physical evidence, where the speed and the bearing were given.
        basis: What `label` rests on: "model", or "physics" for an unfamiliar recording.
    """

    label: Any
    confidence: float
    familiar: bool
    probabilities: dict[Any, float]
    n_windows: int
    familiar_share: float
    warnings: list[str]
    diagnosis: Diagnosis | None = None
    basis: Basis = "model"

    @property
    def disagreement(self) -> str | None:
        """In words, where the label names a state that the physical evidence contradicts."""
        named = states_named(self.label)
        if not named or self.diagnosis is None or self.diagnosis.verdict == "inconclusive":
            return None
        if named & set(self.diagnosis.faults or [HEALTHY]):
            return None
        parts = part_names(self.diagnosis.faults)
        found = f"points to the {parts}" if parts else "shows no fault"
        if self.basis == "physics":
            return f"The envelope spectrum {found}, and the model has no label for that."
        claim = f"says {self.label}" if self.familiar else f"comes closest to {self.label}"
        return f"The two disagree: the model {claim}, but the envelope spectrum {found}."

    def to_dict(self) -> dict[str, Any]:
        """The answer in types that JSON can hold."""
        fields = vars(self).copy()
        if diagnosis := fields.pop("diagnosis"):
            fields |= {"diagnosis": diagnosis.to_dict(), "disagreement": self.disagreement}
        return fields

    @property
    def headline(self) -> str:
        """The answer for people: the label only where it can be trusted."""
        confidence = f"{min(self.confidence, 0.999):.1%} confidence"
        if self.familiar:
            return f"{self.label} ({confidence})"
        if self.basis == "model" or self.diagnosis is None or self.disagreement:
            return "unfamiliar (it is unlike any one state in the training data)"
        if self.diagnosis.verdict == "inconclusive":
            return f"unfamiliar, and inconclusive; the best guess is {self.label} ({confidence})"
        return f"{self.label} ({confidence}) by the physical evidence; unfamiliar to the model"

    def __str__(self) -> str:
        lines = [self.headline]
        if self.diagnosis:
            lines.append(f"Physical evidence: {self.diagnosis.headline}. {self.diagnosis.reason}")
        if self.disagreement:
            lines.append(self.disagreement)
        return "\n  ".join(lines)


def model_rate(clf: TrainedModel, source_rate: float | None, name: object) -> float:
    """The rate that a source must be brought to, if it can be."""
    clf.check_fitted()
    if (rate := clf.sample_rate_) is None:
        raise BearingfastError(
            f"{name}: the model has no sample rate, so it takes arrays only; "
            "fit it with FaultClassifier(sample_rate=...)"
        )
    if source_rate is None:
        return rate
    if not 0 < source_rate <= LARGEST_RATIO * rate:
        raise BearingfastError(f"{name}: {source_rate:g} Hz is no usable `sample_rate`; check it")
    if source_rate < rate and not same_rate(source_rate, rate):
        raise BearingfastError(
            f"{name}: too little bandwidth: sampled at {source_rate:g} Hz, and the model needs "
            f"{rate:g} Hz; record faster, or train a model whose rate is {source_rate:g} Hz"
        )
    return rate


def predict_recording(
    clf: TrainedModel,
    recording: Recording,
    *,
    rpm: float | None = None,
    bearing: Bearing | str | None = None,
) -> Prediction:
    """Average the model's probabilities over windows that cover the recording.

    Args:
        clf: A `Predictor`, or a `FaultClassifier` that was fitted with a sample rate.
        recording: At the model's rate or a higher one.
        rpm: The shaft speed, for a model that was fitted with speeds.
        bearing: With `rpm`, the recording is also diagnosed without the model. If it is
            unfamiliar and the labels name parts, that evidence gives the answer.

    Returns:
        The label, its confidence, and what it rests on.

    Raises:
        BearingfastError: The recording is shorter than a window or its rate is too low, or the
            speed or the bearing is impossible.

    Examples:
        >>> import bearingfast as bf
        >>> from bearingfast.datasets.simulator import simulate
        >>> healthy, faulty = bf.frame(simulate()), bf.frame(simulate("outer", seed=1))
        >>> labels = ["normal"] * len(healthy) + ["outer"] * len(faulty)
        >>> clf = bf.FaultClassifier("nearest", sample_rate=12000).fit([*healthy, *faulty], labels)
        >>> answer = predict_recording(clf, bf.Recording(simulate("outer", seed=2), 12000))
        >>> answer.label, answer.familiar, answer.basis
        ('outer', True, 'model')
    """
    name = recording.path or "the recording"
    rate, length = model_rate(clf, recording.sample_rate, name), clf.n_features_in_
    windows = cut(resample(recording.signal, from_rate=recording.sample_rate, to_rate=rate), length)
    if not windows:
        raise too_short(name, len(windows.signal), rate, length, "record for longer")
    flaws, classes = troubles(recording.signal), clf.classes_.tolist()
    clipped = sum(flaw.share for flaw in flaws if flaw.kind == "clipped")
    probabilities, shares = np.zeros((2, len(classes)))
    for start in range(0, len(windows), step := _BLOCK_SAMPLES // length):
        found = clf.assess(windows[start : start + step], rpm, clipped=clipped)
        votes = found.probabilities.argmax(axis=1)[found.familiar]
        probabilities += found.probabilities.sum(axis=0) / len(windows)
        shares += np.bincount(votes, minlength=len(classes)) / len(windows)
    best = probabilities.argmax()
    warnings = [str(flaw) for flaw in flaws] + [
        f"{shares[other]:.0%} of it looks like {classes[other]}"
        for other in np.flatnonzero(shares >= _WORTH_A_WARNING)
        if other != best
    ]
    familiar, diagnosis = bool(shares[best] >= clf.familiar_share_), None
    named, unknown = states_named(classes[best]), 1 - shares.sum()
    if familiar and named <= {HEALTHY} and unknown >= _WORTH_A_WARNING:
        warnings.append(f"{unknown:.0%} of it is unlike the training data, as a new fault would be")
    basis: Basis = "model"
    if rpm is not None and bearing is not None:
        diagnosis = diagnose(
            recording.signal,
            sample_rate=recording.sample_rate,
            rpm=rpm,
            bearing=bearing,
            unit=recording.unit,
            machine_class=recording.machine_class if recording.unit else None,
        )
        contradicted = diagnosis.faults and named and not named & set(diagnosis.faults)
        # Health that a named fault contradicts is no state that the model knows.
        familiar = familiar and not (contradicted and HEALTHY in named)
        weighed = weigh(probabilities, classes, diagnosis)
        if weighed is not None and not familiar:
            probabilities, basis = weighed, "physics"
        elif weighed is not None and contradicted:
            probabilities = _MODELS_SAY * probabilities + (1 - _MODELS_SAY) * weighed
    return Prediction(
        label=classes[probabilities.argmax()],
        confidence=float(probabilities.max()),
        familiar=familiar,
        probabilities=dict(zip(classes, probabilities.tolist(), strict=True)),
        n_windows=len(windows),
        familiar_share=float(shares[best]),
        warnings=warnings,
        diagnosis=diagnosis,
        basis=basis,
    )
