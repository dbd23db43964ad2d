"""From a point's recordings to its trend, and from the points' trends to the plant's."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import takewhile

import numpy as np

from bearingfast.history import indicators as at
from bearingfast.history.measured import Measured
from bearingfast.history.point import Point
from bearingfast.history.result import WARNED, Check, Lead, Trend, seconds, time_text
from bearingfast.history.track import IN_A_ROW, Track
from bearingfast.io import Time

_MOST_IN_A_SLOPE = 100  # samples; it takes the square of that in pairs


def follow(name: str, recorded: Iterable[tuple[Time, Measured]], baseline: int) -> Trend:
    """The trend of one point. Channels with the same time are its axes."""
    by_time: dict[Time, list[Measured]] = defaultdict(list)
    for time, channel in recorded:
        by_time[time].append(channel)
    point, history, start = Point(baseline), list[Check](), 0
    for time in sorted(by_time, key=seconds):
        channels = sorted(by_time[time], key=lambda channel: channel.path or "")
        if repaired := any(channel.source.repaired for channel in channels):
            point, start = Point(baseline), len(history)
        check = point.add(time, channels)
        if repaired:
            check = replace(check, repaired=True, reason=f"repaired; {check.reason}")
        history.append(check)
    return _summarise(name, history, history[start:], point)


def _summarise(name: str, history: list[Check], current: list[Check], point: Point) -> Trend:
    judged = [check for check in current if check.status != "skipped"]
    skipped = list(takewhile(lambda check: check.status == "skipped", reversed(current)))
    last = judged[-1] if judged else Check(None, 0, "skipped", [], "no recording could be used")
    trend = Trend(
        point=name,
        status=last.status,
        since=None,
        faults=last.faults,
        reason=last.reason,
        history=history,
        rises=last.rises,
        notes=last.notes,
    )
    if skipped:
        since, why = skipped[-1].time, skipped[0].reason
        if last.status in WARNED:
            note = f"skipped since {time_text(since)}"
            trend = replace(
                trend, reason=f"{last.reason}; {note}: {why}", notes=(*last.notes, note)
            )
        else:
            reason = "; ".join([why, *last.notes])
            trend = replace(trend, status="skipped", since=since, reason=reason)
    if not judged:
        return trend
    risen = [(track, at.VELOCITY if i == at.ZONE else i) for track, i in point.leading()]
    first = risen[0][0] if risen else last.samples[0].track
    wanted = dict.fromkeys([*risen, (first, at.RMS), (first, at.VELOCITY)])
    leads = tuple(filter(None, (_lead(judged, *each) for each in wanted)))
    if last.status not in WARNED:
        return replace(trend, leads=leads)
    since = _start_of(judged, WARNED)
    return replace(
        trend,
        leads=leads,
        since=since,
        act_since=_start_of(judged, ["act"]) if last.status == "act" else None,
        db_per_day=_db_per_day(leads[0], since) if leads else None,
    )


def _start_of(checks: list[Check], statuses: Sequence[str]) -> Time:
    return list(takewhile(lambda check: check.status in statuses, reversed(checks)))[-1].time


def _lead(checks: list[Check], track: Track, indicator: int) -> Lead | None:
    own = [(c.time, sample) for c in checks for sample in c.samples if sample.track is track]
    if all(np.isnan(sample.levels[indicator]) for _, sample in own):
        return None
    return Lead(indicator, [time for time, _ in own], [sample for _, sample in own])


def _db_per_day(lead: Lead, since: Time) -> float | None:
    """Theil and Sen's slope, over the warning and the recordings that raised it."""
    days = np.array([seconds(time) for time in lead.times]) / 86400
    first = max(int(np.searchsorted(days, seconds(since) / 86400)) - (IN_A_ROW - 1), 0)
    if days.size - first <= IN_A_ROW and lead.samples[-1].track.unconfirmed:
        first = days.size - 2
    rows = np.unique(np.linspace(first, days.size - 1, _MOST_IN_A_SLOPE).round().astype(int))
    levels = np.array([lead.samples[row].levels[lead.indicator] for row in rows], float)
    i, j = np.triu_indices(rows.size, 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        slopes = (levels[j] - levels[i]) / (days[rows[j]] - days[rows[i]])
    slopes = slopes[np.isfinite(slopes)]
    return float(np.median(slopes)) if slopes.size else None


def rank(trends: Iterable[Trend]) -> list[Trend]:
    """Worst first, and with the points that moved first on each shared asset."""
    ranked = sorted(trends, key=lambda trend: trend.urgency, reverse=True)
    by_asset = defaultdict(list)
    for place, trend in enumerate(ranked):
        by_asset[trend.asset].append(place)
    for asset, places in by_asset.items():
        starts = {
            place: seconds(since)
            for place in places
            if ranked[place].status in WARNED and (since := ranked[place].since) is not None
        }
        if asset is not None and places[1:] and starts:
            earliest = min(starts.values())
            first = tuple(ranked[p].point for p, start in starts.items() if start == earliest)
            for place in starts:
                ranked[place] = replace(ranked[place], moved_first=first)
    return ranked
