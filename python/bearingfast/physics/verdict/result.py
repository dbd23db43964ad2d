"""What a diagnosis says, and the evidence for it."""

from dataclasses import dataclass, field
from typing import Any, Literal

from bearingfast.physics.bearing import FAULTS, PARTS, Bearing, part_names
from bearingfast.physics.checks import Floats
from bearingfast.physics.combs import FAINT
from bearingfast.physics.levels import Levels
from bearingfast.physics.speed.track import SpeedTrack

Verdict = Literal["fault", "no_fault_found", "inconclusive"]

DEEP = 0.12
"""The depth from which a race's lines mean damage. Those of sound races reach 0.08."""


@dataclass(frozen=True)
class Pattern:
    """Regular impacts, as a comb of lines in an envelope spectrum.

    Frequencies are in Hz, and at the mean speed where the speed moves.

    Attributes:
        score: The mean height of the comb's lines over the noise floor, in dB.
        depth: The lines' mean amplitude in the log envelope, in the band where it is greatest.
            At 0.1, the band's power swells by about a quarter in each harmonic.
        sharpness: Of `band`, in dB; 0 for Gaussian noise.
        band: The part of the spectrum whose envelope shows the comb best.
        frequency: The rate of the impacts.
        harmonics: Where lines stand clear of the floor.
        envelope: That band's envelope spectrum as a ratio to its floor, from 0 Hz.
        step: From one value of `envelope` to the next.
        axis: The row of the signal that shows it best.
    """

    score: float
    depth: float
    sharpness: float
    band: tuple[float, float]
    frequency: float
    harmonics: tuple[float, ...]
    envelope: Floats = field(repr=False, compare=False)
    step: float = field(repr=False)
    axis: int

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
            parts = part_names(self.faults)
            said = f"{parts} fault{'s' * (len(self.faults) > 1)}"
        if not self.levels.severe:
            return said
        shaking = f"vibration too high (zone {self.levels.least_zone})"
        if self.faults:
            return f"{said}; {shaking}"
        unsure = self.verdict == "inconclusive"
        return f"{shaking}; {'bearing inconclusive' if unsure else 'no sign of bearing damage'}"

    @property
    def suspects(self) -> list[str]:
        """The four parts, likeliest first, if the bearing is known to be damaged.

        Named faults lead, then races with lines that are deeper than a sound one's. A damaged race
        is struck by every ball, but a ball's damage can face away from the races for long, so
        where no race shows, the ball comes next.
        """
        shown = [e.fault for e in self.evidence if e.score >= FAINT and e.depth >= 0.75 * DEEP]
        by_score = sorted(self.scores, key=lambda fault: -self.scores[fault])
        return list(dict.fromkeys([*self.faults, *shown, "ball", *by_score]))

    @property
    def tone(self) -> Literal["good", "unsure", "bad"]:
        """The colour of the headline: good only with no fault found, outside the zones C and D."""
        if self.faults or self.levels.least_zone == "D":
            return "bad"
        return "unsure" if self.verdict == "inconclusive" or self.levels.severe else "good"

    @property
    def urgency(self) -> tuple[float, ...]:
        """A key to sort by, higher for worse: the tone, the zone, then the clearest impacts."""
        zone = {"C": 1, "D": 2}.get(self.levels.least_zone or "", 0)
        shaking = (self.levels.velocity_rms or 0) * self.levels.severe
        clearest = max([*self.scores.values(), *(pattern.score for pattern in self.patterns)])
        return ("good", "unsure", "bad").index(self.tone), zone, shaking, clearest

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
        advice = "" if self.stopped else self.levels.advice
        lines = [self.headline, self.reason, advice, f"levels: {self.levels}"]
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
