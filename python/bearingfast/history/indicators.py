"""What is followed over time, and how far each thing may rise.

Every recording gives one vector of levels in dB, in the order of `INDICATORS`, with NaN for what it
does not hold. Bands are fixed in Hz, so that they mean the same at any sample rate.
"""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from bearingfast.physics.bearing import PARTS

Kind = Literal["overall", "zone", "knocks", "band", "sharpness", "impacts"]

# Octaves where the shaft's tones are few, half octaves among the resonances that damage rings.
_EDGES = (10, 31.25, 62.5, 125, *(250 * 2 ** (half / 2) for half in range(16)))
BANDS = tuple(pairwise(_EDGES))
ENVELOPE_BANDS = tuple(pairwise((500, 2000, 5000, 12500, 32000)))
"""Wide, since a band shows only impacts that repeat more slowly than it is wide."""
PARTS_BY_LINES = ("inner", "outer", "ball")
"""Belts and damaged balls also make lines at the cage's rate, so only `diagnose` names that."""


@dataclass(frozen=True)
class Margins:
    """Rises in dB: the least that warns, the least that is large, and the least to act on."""

    watch: float
    large: float
    act: float


MARGINS: dict[Kind, Margins] = {
    # 1.5 dB is a fifth more. Twice the overall level (6 dB) is most of a zone of ISO 20816.
    "overall": Margins(1.5, 6, 6),
    "zone": Margins(0, 0, 0),
    # They are cut out of a recording, but a slow bearing may strike only a few times in each.
    "knocks": Margins(3, math.inf, math.inf),
    # One band of many may have been nearly empty: four times is large, and ten times is urgent.
    "band": Margins(1.5, 12, 20),
    "sharpness": Margins(1.5, math.inf, math.inf),
    # A single line scatters more than a band does, so it has to double.
    "impacts": Margins(6, 12, 20),
}


@dataclass(frozen=True)
class Indicator:
    """One quantity that is followed.

    Attributes:
        name: Such as "RMS", "4000-5657 Hz" or "outer race lines in 2000-5000 Hz".
        kind: Which margins it has.
        band: The frequencies that it rests on, in Hz.
        fault: For the lines of one part, that part.
    """

    name: str
    kind: Kind
    band: tuple[float, float]
    fault: str | None = None

    def name_at(self, sample_rate: float) -> str:
        """Its name, with the band ending where a recording's spectrum does."""
        held = self.band[0], min(self.band[1], sample_rate / 2)
        return self.name.replace(_hertz(self.band), _hertz(held))


def _hertz(band: tuple[float, float]) -> str:
    return f"{band[0]:.0f}-{band[1]:.0f} Hz"


INDICATORS = (
    Indicator("RMS", "overall", (0, math.inf)),
    Indicator("velocity", "overall", (10, 1000)),
    Indicator("velocity over zone D's limit", "zone", (0, 0)),
    Indicator("knocks", "knocks", (0, math.inf)),
    *(Indicator(_hertz(band), "band", band) for band in BANDS + ENVELOPE_BANDS),
    *(Indicator(f"sharpness in {_hertz(band)}", "sharpness", band) for band in ENVELOPE_BANDS),
    *(
        Indicator(f"{name} in {_hertz(band)}", "impacts", band, fault)
        for band in ENVELOPE_BANDS
        for fault, name in [
            (None, "regular impacts"),
            *((fault, f"{PARTS[fault]} lines") for fault in PARTS_BY_LINES),
        ]
    ),
)
RMS, VELOCITY, ZONE, KNOCKS = range(4)


def of_kind(kind: Kind) -> NDArray[np.intp]:
    """The places of one kind's indicators."""
    return np.flatnonzero([indicator.kind == kind for indicator in INDICATORS])


ALL_BANDS, SHARPNESS, IMPACTS = of_kind("band"), of_kind("sharpness"), of_kind("impacts")
NARROW_BANDS, WIDE_BANDS = np.split(ALL_BANDS, [len(BANDS)])
LINES = IMPACTS.reshape(len(ENVELOPE_BANDS), -1)
"""(envelope bands, any impacts and then `PARTS_BY_LINES`)."""
