"""One measuring point: its axes, speeds and conditions, each compared like with like."""

from collections.abc import Sequence

import numpy as np

from bearingfast.history import indicators as at
from bearingfast.history.axes import Axes
from bearingfast.history.measured import Measured
from bearingfast.history.reading import SAME_SPEED, Reading
from bearingfast.history.result import WARNED, Check, Rise, seconds
from bearingfast.history.track import Sample, Status, Track
from bearingfast.io import Time
from bearingfast.io.units import parse_unit
from bearingfast.physics.bearing import PARTS


class Point:
    """Takes a point's recordings in the order of time. A repair needs a new one.

    A warning belongs to the speed, condition and axis at which it was raised, and stands until
    recordings there clear it: damage does not heal while a machine runs at another speed.
    """

    def __init__(self, baseline: int, *, eager: bool = True) -> None:
        self._size, self._eager = baseline, eager
        self._axes = Axes()
        self._tracks: dict[tuple[str, str, str], list[Track]] = {}
        self._warning: dict[Track, None] = {}

    def add(self, time: Time, channels: Sequence[Measured]) -> Check:
        """Judge the channels that were recorded at one time."""
        samples, skipped, remarks, notes = [], [], [], []
        for axis, channel in zip(self._axes.name(channels), channels, strict=True):
            reading, label = channel.reading, channel.name or axis
            on = f"{label}: " * bool(label and channels[1:])
            track = None if reading.skipped else self._find(axis, reading)
            if why := reading.skipped or (track and track.is_stopped(reading)):
                skipped.append((on, why))
                continue
            if track is None:
                track = Track(
                    self._size,
                    label * bool(on or self._axes.known[1:]),
                    reading,
                    eager=self._eager,
                )
                track.origin = self._why_new(axis, reading)
                self._tracks.setdefault(_key(axis, reading), []).append(track)
            samples.append(sample := track.add(channel, seconds(time)))
            self._warning.pop(track, None)
            if track.status in WARNED:
                self._warning[track] = None
            remarks += _remarks(sample)
            notes += _notes(sample)
        path = channels[0].path
        if not samples:
            reasons = dict.fromkeys(why for _, why in skipped)
            return Check(path, time, "skipped", [], "; ".join(reasons))
        notes = list(dict.fromkeys(notes + [on + why for on, why in skipped]))
        current = [sample.track for sample in samples]
        if not self._warning:
            notes += dict.fromkeys(filter(None, (track.waiting for track in current)))
        faults = list(dict.fromkeys(f for t in [*self._warning, *current] for f in t.faults))
        status, rises, said = self._verdict(current, faults)
        reason = "; ".join(dict.fromkeys([*said, *notes, *remarks]))
        return Check(path, time, status, faults, reason, rises, tuple(notes), False, tuple(samples))

    def leading(self) -> list[tuple[Track, int]]:
        """The indicators that warn, as their track and place: one of each kind, best first."""
        found: dict[str, tuple[tuple[float, ...], Track, int]] = {}
        for track in self._warning:
            assert track.latest is not None
            assert track.latest.limits is not None
            over = np.nan_to_num(track.latest.levels - track.latest.limits.watch, nan=-99).tolist()
            for place in np.flatnonzero(track.risen).tolist():
                indicator = at.INDICATORS[place]
                unnamed = bool(indicator.fault) and indicator.fault not in track.faults
                key = (indicator.fault in track.faults, over[place] - 99 * unnamed)
                kind = indicator.name if indicator.kind == "overall" else indicator.kind
                if kind not in found or key > found[kind][0]:
                    found[kind] = key, track, place
        best = sorted(found.values(), key=lambda item: item[0], reverse=True)
        return [(track, place) for _, track, place in best]

    def _verdict(
        self, current: list[Track], faults: list[str]
    ) -> tuple[Status, tuple[Rise, ...], list[str]]:
        if not self._warning:
            if any(track.waiting for track in current):
                return "ok", (), []
            if all(track.status == "baseline" for track in current):
                return "baseline", (), [f"baseline: {current[0].seen} of {self._size}"]
            return "ok", (), ["no lasting rise over the baseline"]
        rises = tuple(filter(None, (_rise(*lead) for lead in self.leading())))
        said = [f"{_parts(faults)} damage"] * bool(faults) + [", ".join(map(str, rises))]
        if all(track.unconfirmed and not track.faults for track in self._warning):
            said.append("in one recording so far: measure again")
        if not any(track in self._warning for track in current):
            said.append(f"as last measured {_where(next(iter(self._warning)))}")
        act = any(track.status == "act" for track in self._warning)
        return "act" if act else "watch", rises, [text for text in said if text]

    def _find(self, axis: str, reading: Reading) -> Track | None:
        """The track of the nearest speed, if that is the same. No speed means as last time."""
        tracks = self._tracks.get(_key(axis, reading), [])
        if (rpm := reading.rpm) is None:
            return max(tracks, key=lambda track: track.last_time, default=None)
        offsets = [abs(rpm / track.rpm - 1) if track.rpm else SAME_SPEED for track in tracks]
        if offsets and min(offsets) <= SAME_SPEED + 1e-9:
            return tracks[offsets.index(min(offsets))]
        return None

    def _why_new(self, axis: str, reading: Reading) -> str:
        """Why a reading starts a baseline of its own, unless it is its axis's first."""
        _, quantity, condition = _key(axis, reading)
        others = [key for key in self._tracks if key[0] == axis]
        if not others:
            return ""
        if all(key[1] != quantity for key in others):
            before = self._tracks[others[0]][0].unit
            change = f"the unit is {reading.unit or 'not stated'}, and was {before or 'not stated'}"
        elif all(key[2] != condition for key in others):
            change = f"the condition {reading.condition or '(none)'} is new"
        else:
            change = f"the speed{f' {reading.rpm:g} rpm' if reading.rpm else ''} is new here"
        return f"{change}, so it has a baseline of its own"


def _key(axis: str, reading: Reading) -> tuple[str, str, str]:
    quantity = parse_unit(reading.unit).quantity if reading.unit else ""
    return axis, quantity, "".join(str(reading.condition or "").casefold().split())


def _parts(faults: Sequence[str]) -> str:
    return " and ".join(PARTS[fault] for fault in faults)


def _where(track: Track) -> str:
    said = [f"{track.rpm:g} rpm" if track.rpm else "", track.condition]
    state = ", ".join(filter(None, said))
    return (
        f"at {state} " * bool(state) + f"on {track.axis}" * bool(track.axis)
    ).strip() or "earlier"


def _rise(track: Track, place: int) -> Rise | None:
    sample, indicator = track.latest, at.INDICATORS[place]
    if sample is None or sample.limits is None:
        return None
    db = float(sample.levels[place] - (0 if place == at.ZONE else sample.limits.usual[place]))
    if np.isnan(db):
        return None
    reading, frequency = sample.channel.reading, None
    if indicator.kind == "impacts" and indicator.fault not in track.faults:
        row = at.ENVELOPE_BANDS.index(indicator.band)
        frequency = None if indicator.fault else round(reading.rates[row], 2)
        indicator = at.INDICATORS[at.LINES[row, 0]]
    return Rise(indicator.name_at(reading.sample_rate), round(db, 2), track.axis, frequency)


def _notes(sample: Sample) -> list[str]:
    """What the status alone would hide."""
    track, reading, notes = sample.track, sample.channel.reading, []
    if track.baseline_faults:
        notes.append(f"the baseline already shows {_parts(track.baseline_faults)} damage")
    if track.baseline_zone >= "C":
        notes.append(f"the baseline is already in zone {track.baseline_zone}")
    if (reading.zone or "") >= "C" and reading.zone != track.baseline_zone:
        notes.append(f"the vibration is in zone {reading.zone}")
    if reading.severe and not reading.zone:
        notes.append("the velocity is too high for long-term running in any class of machine")
    if reading.clipped:
        notes.append("the signal is clipped, so it may be louder still")
    return notes


def _remarks(sample: Sample) -> list[str]:
    """How the recording was treated."""
    reading, limits, remarks = sample.channel.reading, sample.limits, []
    if sample.track.origin and sample.track.seen <= sample.track.size:
        remarks.append(sample.track.origin)
    if (
        limits
        and (margin := (limits.watch - limits.usual)[at.RMS]) > 2 * at.MARGINS["overall"].large
    ):
        remarks.append(f"the baseline scatters so much that the RMS must rise {margin:.0f} dB")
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
