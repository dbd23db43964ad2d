"""The verdict on what was measured, and its reason in words."""

import math
from dataclasses import dataclass

from bearingfast.physics.bearing import PARTS
from bearingfast.physics.combs import FAINT, THRESHOLD
from bearingfast.physics.measurements import MAINS
from bearingfast.physics.spectra import STRONG_IMPACTS
from bearingfast.physics.verdict.faults import Finding, are_impacts, describe
from bearingfast.physics.verdict.result import Evidence, Pattern
from bearingfast.physics.verdict.sources import Source, Sources

_CAGE_BEHIND = 3.0  # dB: eight harmonics behind five, and as much again behind another fault
_PEAKED = 5.0  # kurtosis. One glitch gives as much, so it only halves the sharpness needed
_POSSIBLE_ORDERS = 2.0, 20.0  # of damage to a race or a ball, in all usual bearings
_CAUSES: dict[str | None, str] = {
    "shaft": "a whole multiple of the shaft speed does, as blades or looseness give. A longer "
    "recording may tell them apart",
    "mains": "hum from {mains:.0f} Hz mains does. Record at another speed",
    "motor": "the motor's hum does. Record at another load",
}


@dataclass(frozen=True)
class Case:
    """The findings on one recording.

    Attributes:
        sources: Of all its combs.
        findings: One per fault that can be named, strongest first.
        patterns: The combs that no harmless cause explains, faint ones too, strongest first.
        sharpness: That of the sharpest band, in dB.
        kurtosis: The signal's.
    """

    sources: Sources
    findings: list[Finding]
    patterns: list[Pattern]
    sharpness: float
    kurtosis: float

    @property
    def named(self) -> list[Evidence]:
        """The faults whose impacts are clear, each with a source of its own."""
        named: list[Evidence] = []
        for finding in self.findings:
            entry, source = finding.evidence, finding.source
            if not (source and finding.impacts):
                continue
            # Any fault's impacts swell as the cage turns, which gives a few weaker harmonics.
            ahead = max(source.score, named[0].score - _CAGE_BEHIND if named else 0)
            if entry.fault != "cage" or entry.score > ahead - _CAGE_BEHIND:
                named.append(entry)
        # The wide spans of an unknown geometry also catch a fault's stray lines.
        bearing = self.sources.bearing
        return named if bearing and bearing.inner else named[:1]

    def accusation(self) -> str:
        """Why the faults are named."""
        return " ".join(
            f"Impacts repeat at {entry.frequency:.1f} Hz, as damage to the {PARTS[entry.fault]} "
            f"would make them, {entry.score:.0f} dB above the noise."
            for entry in self.named
        )

    def unexplained(self) -> str:
        """What keeps a bearing with no named fault from being cleared, or nothing."""
        best = self.findings[0].evidence if self.findings else None
        for finding in self.findings:
            if hidden := finding.hidden:
                entry = finding.evidence
                near = f"near the {PARTS[entry.fault]} frequency, {entry.expected:.1f} Hz"
                return _disguised(near, hidden)
        for source in self.sources.found:
            if (
                source.cause
                and source.score >= THRESHOLD
                and self._could_be_a_fault(source.frequency)
                and are_impacts(describe(self.sources, source.comb))
            ):
                return _disguised(
                    f"at {source.frequency:.1f} Hz, as damage might make them", source
                )
        clear = [pattern for pattern in self.patterns if pattern.score >= THRESHOLD]
        if clear and not (best and best.score > clear[0].score - 1.5):
            return self._foreign(clear[0])
        # Impacts in quick succession leave little quiet between them, and so less sharpness.
        if self.sharpness >= STRONG_IMPACTS / (1 + (self.kurtosis > _PEAKED)):
            return (
                f"There are strong impacts (sharpness {self.sharpness:.1f} dB), at no rate that "
                "names a part. A damaged ball, dirt or poor lubrication gives them, and so do "
                "cavitation, looseness and knocking."
            )
        if best and best.score >= THRESHOLD:
            return (
                f"There are clear lines at the {PARTS[best.fault]} frequency, "
                f"{best.frequency:.1f} Hz, but shallow ones, as sound bearings also give. "
                "Record again later, to see whether they grow."
            )
        if best and best.score >= FAINT:
            return (
                f"There is a faint pattern at the {PARTS[best.fault]} frequency ({best.score:.1f} "
                f"dB; a fault is named from {THRESHOLD:.0f} dB). Record for longer, or again later."
            )
        faint = [pattern for pattern in self.patterns if self._could_be_a_fault(pattern.frequency)]
        return self._foreign(faint[0]) if faint else ""

    def _could_be_a_fault(self, frequency: float) -> bool:
        """Of a part whose frequency is not known."""
        bearing, (low, high) = self.sources.bearing, _POSSIBLE_ORDERS
        if not bearing:
            return low <= frequency / self.sources.shaft.speed <= high
        return not bearing.ball and bool(self.sources.fits("ball", frequency))

    def _foreign(self, pattern: Pattern) -> str:
        order = pattern.frequency / self.sources.shaft.speed
        seen = (
            f"Impacts repeat at {pattern.frequency:.1f} Hz, {order:.2f} times per turn, "
            f"{pattern.score:.0f} dB above the noise"
        )
        if not self.sources.bearing:
            return f"{seen}. Give the bearing, or only its number of balls, to name the part."
        if self.sources.fits("cage", pattern.frequency):
            return (
                f"{seen}: the cage's rate, but without sharp blows. A rolling element, the cage "
                "or a belt may cause that."
            )
        if self._could_be_a_fault(pattern.frequency):
            return f"{seen}, as a damaged ball might make them. The bearing's geometry would tell."
        offsets = {
            f.evidence.fault: pattern.frequency / f.evidence.expected - 1 for f in self.findings
        }
        nearest = min(offsets, key=lambda fault: abs(offsets[fault]))
        return (
            f"{seen}, which fits no part of this bearing ({offsets[nearest]:+.1%} from the "
            f"{PARTS[nearest]}). Check the speed and the bearing's geometry, and look for another "
            "source, such as a neighbouring bearing or a valve."
        )


def _disguised(where: str, source: Source) -> str:
    mains = min(MAINS, key=lambda mains: abs(math.remainder(source.frequency, mains)))
    return f"Impacts repeat {where}, but just where {_CAUSES[source.cause].format(mains=mains)}."
