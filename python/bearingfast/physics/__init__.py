"""Bearing geometry, measurements of a recording, and diagnosis without training data."""

from bearingfast.physics.bearing import FAULTS, PARTS, Bearing
from bearingfast.physics.combs import FAINT, THRESHOLD
from bearingfast.physics.speed.track import SpeedTrack
from bearingfast.physics.verdict.diagnosis import diagnose
from bearingfast.physics.verdict.result import Diagnosis, Evidence, Pattern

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
