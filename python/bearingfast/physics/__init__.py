"""Bearing geometry, measurements of a recording, and diagnosis without training data."""

from bearingfast.physics.bearing import FAULTS, PARTS, Bearing
from bearingfast.physics.diagnosis import diagnose
from bearingfast.physics.result import FAINT, THRESHOLD, Diagnosis, Evidence, Pattern, SpeedTrack

__all__ = [
    "FAINT",
    "FAULTS",
    "PARTS",
    "THRESHOLD",
    "Bearing",
    "Diagnosis",
    "Evidence",
    "Pattern",
    "SpeedTrack",
    "diagnose",
]
