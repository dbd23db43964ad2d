"""What is said of a recording besides its status."""

import math

import numpy as np

from bearingfast.history import indicators as at
from bearingfast.history.track import IDLING, Sample, Track
from bearingfast.io.units import parse_unit
from bearingfast.physics.bearing import part_names

_OVER_SIBLING = 12.0  # dB: four times as loud is more than a load or a condition usually does
_FROM_STANDSTILL = 24.0  # dB


def notes_on(sample: Sample) -> list[str]:
    """What the status alone would hide."""
    track, reading, notes = sample.track, sample.channel.reading, []
    if track.baseline_faults:
        notes.append(f"the baseline already shows {part_names(track.baseline_faults)} damage")
    else:
        notes += _doubts_on_baseline(track)
    if track.louder:
        notes.append(f"up to {track.louder:.0f} dB over the first two recordings: measure again")
    if sample.limits and (drop := (sample.limits.usual - sample.levels)[at.RMS]) > IDLING:
        notes.append(f"{drop:.0f} dB quieter than the baseline: check the sensor's mounting")
    if track.baseline_zone >= "C":
        notes.append(f"the baseline is already in zone {track.baseline_zone}")
    if (reading.zone or "") >= "C" and reading.zone != track.baseline_zone:
        notes.append(f"the vibration is in zone {reading.zone}")
    if reading.severe and not reading.zone:
        notes.append("the velocity is too high for long-term running in any class of machine")
    if reading.clipped:
        notes.append("the signal is clipped, so it may be louder still")
    return notes


def remarks_on(sample: Sample) -> list[str]:
    """How the recording was treated."""
    reading, limits, remarks = sample.channel.reading, sample.limits, []
    if sample.track.origin and sample.track.seen <= sample.track.size:
        remarks.append(sample.track.origin)
    if (
        limits
        and (margin := (limits.watch - limits.usual)[at.RMS]) > 2 * at.MARGINS["overall"].large
    ):
        remarks.append(f"the baseline scatters so much that the RMS must rise {margin:.0f} dB")
    rise = (sample.levels - limits.usual)[at.RMS] if limits else 0
    cut_short = len(sample.track.baseline) < sample.track.size
    if rise > _FROM_STANDSTILL and cut_short and not sample.track.risen[at.SHARPNESS].any():
        remarks.append("if the baseline was taken at a standstill, leave those recordings out")
    if rpm := sample.track.likelier_rpm:
        remarks.append(f"check the speed: {rpm:.0f} rpm fits the recording better")
    if reading.knocked:
        remarks.append("a knock was left out")
    if reading.trouble and not reading.clipped:
        remarks.append(reading.trouble)
    if limits and limits.bandwidth < np.inf:
        remarks.append(
            f"the sample rate is {reading.sample_rate:g} Hz, and not the same all through the "
            f"baseline, so levels are compared fully only up to {limits.bandwidth:.0f} Hz"
        )
    return remarks


def _doubts_on_baseline(track: Track) -> list[str]:
    """Signs of damage in a baseline for which no part is named."""
    doubts, sibling = [], track.sibling
    if track.has_odd_impacts or track.has_new_impacts:
        doubts.append(f"the baseline already shows sharp impacts, {track.impact_rate:.1f} a second")
    if sibling and len({t.unit and parse_unit(t.unit).quantity for t in (track, sibling)}) == 1:
        faster = 40 * math.log10(track.rpm / sibling.rpm) if track.rpm and sibling.rpm else 0
        over = (track.baseline.usual - sibling.baseline.usual)[at.RMS]
        if over - max(faster, 0) > _OVER_SIBLING:
            doubts.append(
                f"the baseline is {over:.0f} dB over that of the nearest speed or condition"
            )
    return doubts
