"""One measuring point: its axes, speeds and conditions, each compared like with like."""

from collections.abc import Sequence

import numpy as np

from bearingfast.history import indicators as at
from bearingfast.history.axes import Axes
from bearingfast.history.measured import Measured
from bearingfast.history.notes import notes_on, remarks_on
from bearingfast.history.reading import SAME_SPEED, Reading
from bearingfast.history.result import WARNED, Check, Rise, seconds
from bearingfast.history.track import Status, Track
from bearingfast.io import Time
from bearingfast.io.units import parse_unit
from bearingfast.physics.bearing import part_names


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
                if not (track and track.is_outvoted(reading)):
                    skipped.append((on, why))
                    continue
                self._tracks[_key(axis, reading)].remove(track)
                track = None
            if track is None:
                track = Track(
                    self._size,
                    label * bool(on or self._axes.known[1:]),
                    reading,
                    eager=self._eager,
                )
                track.sibling = self._nearest(axis, reading)
                track.origin = self._why_new(axis, reading) if track.sibling else ""
                self._tracks.setdefault(_key(axis, reading), []).append(track)
            samples.append(sample := track.add(channel, seconds(time)))
            self._warning.pop(track, None)
            if track.status in WARNED:
                self._warning[track] = None
            remarks += remarks_on(sample)
            notes += notes_on(sample)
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
            learning = [track for track in current if track.status == "baseline"]
            if learning and (faults or len(learning) == len(current)):
                return "baseline", (), [f"baseline: {learning[0].seen} of {self._size}"]
            return "ok", (), ["no lasting rise over the baseline"]
        rises = tuple(filter(None, (_rise(*lead) for lead in self.leading())))
        said = [f"{part_names(faults)} damage"] * bool(faults) + [", ".join(map(str, rises))]
        if not rises and any(track.risen.any() for track in self._warning):
            said.append("the rise does not show in the latest recording")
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

    def _nearest(self, axis: str, reading: Reading) -> Track | None:
        """Of an axis's tracks, the one most like a reading that belongs to none."""
        quantity, rpm = _key(axis, reading)[1], reading.rpm or 0
        own = [(key[1], t) for key, each in self._tracks.items() if key[0] == axis for t in each]
        best = min(own, key=lambda o: (o[0] != quantity, abs((o[1].rpm or 0) - rpm)), default=None)
        return best[1] if best else None

    def _why_new(self, axis: str, reading: Reading) -> str:
        """Why a reading starts a baseline of its own, beside others of its axis."""
        _, quantity, condition = _key(axis, reading)
        others = [key for key in self._tracks if key[0] == axis and self._tracks[key]]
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
    if np.isnan(db) or sample.levels[place] < sample.limits.hold[place]:
        return None
    reading, frequency = sample.channel.reading, None
    if indicator.kind == "impacts" and indicator.fault not in track.faults:
        row = at.ENVELOPE_BANDS.index(indicator.band)
        frequency = None if indicator.fault else round(reading.rates[row], 2)
        indicator = at.INDICATORS[at.LINES[row, 0]]
    return Rise(indicator.name_at(reading.sample_rate), round(db, 2), track.axis, frequency)
