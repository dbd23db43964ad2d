"""What a diagnosis says, and the evidence for it."""

from dataclasses import dataclass, field
from typing import Any, Literal

from bearingfast.physics.bearing import FAULTS, PARTS, Bearing
from bearingfast.physics.checks import Floats
from bearingfast.physics.levels import Levels

Verdict = Literal["fault", "no_fault_found", "inconclusive"]

# Under noise, five lines add up to a Gamma(5) variable. Their mean exceeds 9 dB once in 10^12
# combs, and a search tries about 10^6. Real floors are rougher, so a name takes twice that.
FAINT = 9.0
"""The score in dB that noise does not reach."""
THRESHOLD = 12.0
"""The score in dB from which a pattern is clear, and a fault is named."""


@dataclass(frozen=True)
class Pattern:
    """Regular impacts, as a comb of lines in an envelope spectrum.

    Frequencies are in Hz, and at the mean speed where the speed moves.

    Attributes:
        score: The mean height of the comb's lines over the noise floor, in dB.
        band: The part of the spectrum whose envelope shows the comb best.
        frequency: The rate of the impacts.
        harmonics: Where lines stand clear of the floor.
        envelope: That band's envelope spectrum as a ratio to its floor, from 0 Hz.
        step: From one value of `envelope` to the next.
    """

    score: float
    band: tuple[float, float]
    frequency: float
    harmonics: tuple[float, ...]
    envelope: Floats = field(repr=False, compare=False)
    step: float = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        """Everything but the spectrum, in types that JSON can hold."""
        return {key: value for key, value in vars(self).items() if key not in ("envelope", "step")}


@dataclass(frozen=True)
class Evidence(Pattern):
    """The best pattern for one fault, however weak.

    Attributes:
        fault: "inner", "outer", "ball" or "cage".
        expected: The rate that the bearing's geometry gives, in Hz.
        sidebands: Where lines stand clear of the floor beside the harmonics, in Hz.
    """

    fault: str
    expected: float
    sidebands: tuple[float, ...]

    def __str__(self) -> str:
        return (
            f"{PARTS[self.fault]}: {self.score:.1f} dB at {self.frequency:.1f} Hz "
            f"(expected {self.expected:.1f} Hz), band {self.band[0]:.0f} to {self.band[1]:.0f} Hz, "
            f"harmonics: {len(self.harmonics)}, sidebands: {len(self.sidebands)}"
        )


@dataclass(frozen=True, eq=False)
class SpeedTrack:
    """The shaft's speed over time.

    Attributes:
        times: In seconds from the first sample, ascending.
        rpm: The speed at each of them.
    """

    times: Floats
    rpm: Floats


@dataclass(frozen=True, kw_only=True)
class Diagnosis:
    """The state of a bearing, and how hard its machine shakes.

    Attributes:
        verdict: "fault", "no_fault_found" or "inconclusive". It speaks of the bearing alone.
        reason: Why the verdict is what it is, in a sentence or two.
        faults: The named faults, strongest first; empty unless the verdict is "fault".
        scores: dB over the noise floor for all four faults; 0 where nothing could be measured.
        evidence: One entry per fault whose rate is known, strongest first.
        patterns: The clear regular impacts that neither the shaft nor the mains explain,
            strongest first, whether or not they fit the bearing.
        impact_orders: Their rates, in multiples of the shaft speed.
        sharpness: How far the sharpest band's power gathers in bursts, in dB; 0 for Gaussian noise.
        levels: The overall levels, and the severity zone.
        stopped: Whether the machine was standing still.
        rpm: The mean speed: as measured if `rpm_measured`, or else as given.
        rpm_measured: Whether the recording or a tachometer showed the speed.
        rpm_source: "found in the recording", "from the tachometer" or "as given".
        likelier_rpm: A speed that explains the recording much better than the given one, if any.
        track: The speed over time, where it moved or came from a tachometer.
        axis: The row of the signal that the verdict rests on.
        bearing: As given.
    """

    verdict: Verdict
    faults: list[str] = field(default_factory=list)
    reason: str
    scores: dict[str, float] = field(default_factory=lambda: dict.fromkeys(FAULTS, 0.0))
    evidence: list[Evidence] = field(default_factory=list)
    patterns: list[Pattern] = field(default_factory=list)
    impact_orders: list[float] = field(default_factory=list)
    sharpness: float = 0.0
    levels: Levels
    stopped: bool = False
    rpm: float
    rpm_measured: bool = False
    rpm_source: str = "as given"
    likelier_rpm: float | None = None
    track: SpeedTrack | None = field(default=None, compare=False, repr=False)
    axis: int = 0
    bearing: Bearing | None

    @property
    def headline(self) -> str:
        """The verdict in a few words, such as "inner race fault", with the zone if it is C or D."""
        said = "stopped" if self.stopped else self.verdict.replace("_", " ")
        if self.faults:
            parts = " and ".join(PARTS[fault] for fault in self.faults)
            said = f"{parts} fault{'s' * (len(self.faults) > 1)}"
        if not self.levels.severe:
            return said
        shaking = f"vibration too high (zone {self.levels.zone})"
        if self.faults:
            return f"{said}; {shaking}"
        unsure = self.verdict == "inconclusive"
        return f"{shaking}; {'bearing inconclusive' if unsure else 'no sign of bearing damage'}"

    @property
    def tone(self) -> Literal["good", "unsure", "bad"]:
        """The colour of the headline: good only with no fault found, outside the zones C and D."""
        if self.faults or self.levels.zone == "D":
            return "bad"
        return "unsure" if self.verdict == "inconclusive" or self.levels.severe else "good"

    @property
    def urgency(self) -> tuple[float, ...]:
        """A key to sort by, higher for worse: the tone, then the zone, then the clearest impacts."""
        zone = {"C": 1, "D": 2}.get(self.levels.zone or "", 0)
        clearest = max([*self.scores.values(), *(pattern.score for pattern in self.patterns)])
        return ("good", "unsure", "bad").index(self.tone), zone, clearest

    def to_dict(self) -> dict[str, Any]:
        """Everything but the spectra and the speed over time, in types that JSON can hold."""
        fields = {key: value for key, value in vars(self).items() if key != "track"}
        return fields | {
            "headline": self.headline,
            "evidence": [entry.to_dict() for entry in self.evidence],
            "patterns": [pattern.to_dict() for pattern in self.patterns],
            "levels": self.levels.to_dict(),
            "rpm_range": self.track and [float(self.track.rpm.min()), float(self.track.rpm.max())],
            "bearing": self.bearing and self.bearing.orders,
        }

    def __str__(self) -> str:
        lines = [self.headline, self.reason, self.levels.advice, f"levels: {self.levels}"]
        if self.evidence or self.patterns or self.rpm_measured:
            lines.append(f"shaft: {self.rpm:.1f} rpm, {self.rpm_source}")
            if self.track:
                lines[-1] += f", from {self.track.rpm.min():.0f} to {self.track.rpm.max():.0f}"
        if self.impact_orders:
            lines.append("impacts per turn: " + ", ".join(f"{x:.3f}" for x in self.impact_orders))
        lines += [str(entry) for entry in self.evidence if entry.score >= FAINT]
        if self.evidence:
            scores = ", ".join(f"{entry.fault} {entry.score:.1f}" for entry in self.evidence)
            lines.append(f"scores (dB): {scores}")
        return "\n  ".join(filter(None, lines))
