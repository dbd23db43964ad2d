"""`trend`: measure every recording of a route, on all cores, and follow each point."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from numbers import Integral
from os import PathLike
from pathlib import Path

from bearingfast._files import StrPath
from bearingfast._workers import work_through
from bearingfast.errors import BearingfastError
from bearingfast.history import sources as route
from bearingfast.history import timing
from bearingfast.history.measured import Measured, Source, channels_of
from bearingfast.history.reading import Reading, Shaft, measure
from bearingfast.history.result import Trend, seconds
from bearingfast.history.summary import follow, rank
from bearingfast.io import Entry, Time
from bearingfast.io.channel import note
from bearingfast.io.times import times_in_names
from bearingfast.physics import Bearing
from bearingfast.physics.catalogue import read_catalogue
from bearingfast.physics.checks import shaft_hz
from bearingfast.physics.levels import zone_limits

_NO_TIME = (
    "has no time; give it in a manifest's column time, or in the file's name, as in "
    "2024-02-01_1030.wav"
)


@dataclass(frozen=True, slots=True)
class _Job:
    source: Source
    shaft: Shaft
    ask: bool
    folder: Path  # that paths start from, since a worker may stand in another


@dataclass(frozen=True, slots=True)
class _File:
    """What a worker returns: the file's own time, and each channel's name and reading."""

    time: Time | None
    header: str  # the time as its header has it
    channels: list[tuple[str, Reading]]
    error: BearingfastError | None = None


def trend(
    data: route.Route,
    *,
    baseline: int = 10,
    sample_rate: float | None = None,
    channel: str | int | None = None,
    decimal: str | None = None,
    unit: str | None = None,
    scale: float | None = None,
    date_order: str | None = None,
    rpm: float | tuple[float, float] | None = None,
    bearing: Bearing | str | None = None,
    machine_class: str | None = None,
    catalogue: StrPath | None = None,
    pulses_per_turn: int = 1,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> list[Trend]:
    """Compare each measuring point with its own first recordings.

    A file that cannot be used is logged and listed in its point's `errors`; the rest are finished.

    Args:
        data: A manifest; a folder with one subfolder per point; or a mapping from point to
            `Recording`s with their `time`. Recordings of one point and time are its axes.
        baseline: How many recordings make a baseline.
        sample_rate: As for `read`, for the files and rows that state none.
        channel: Likewise, or "all".
        decimal: Likewise.
        unit: Likewise.
        scale: Likewise.
        date_order: "dmy", "mdy" or "ymd", where no date shows the order.
        rpm: The shaft's speed, or its lowest and highest, for recordings that state none.
        bearing: Likewise. With the speed, it lets a damaged part be named.
        machine_class: Likewise. With the unit, it gives the zone of ISO 20816-3.
        catalogue: A table of bearings, whose names the manifest uses.
        pulses_per_turn: Of the tachometers whose rows state none.
        scheduler: The address of a Dask scheduler, whose workers see the same files.
        progress: Called with the number of files done, and their total.

    Returns:
        One `Trend` per point, worst first.

    Raises:
        BearingfastError: If the manifest cannot be read, a date has two meanings, or no recording
            can be used.

    References:
        E. S. Page, "Continuous inspection schemes", Biometrika 41 (1954).

    Examples:
        >>> from bearingfast import Recording
        >>> from bearingfast.datasets.simulator import simulate
        >>> hours = [simulate("outer" if i >= 12 else (), seed=i) for i in range(16)]
        >>> facts = {"rpm": 1800, "bearing": "6205"}
        >>> fan = [Recording(x, 12000, time=3600 * i, **facts) for i, x in enumerate(hours)]
        >>> (result,) = trend({"fan": fan})
        >>> result.faults, result.since / 3600
        (['outer'], 14.0)
    """
    if isinstance(baseline, bool) or not isinstance(baseline, Integral) or baseline < 1:
        raise BearingfastError(f"`baseline` must be a whole number from 1, not {baseline!r}")
    facts = {
        "rpm_range" if isinstance(rpm, tuple | list) else "rpm": rpm,
        "machine_class": machine_class,
    }
    if isinstance(data, Mapping):
        sources, facts = route.given(data), facts | {"unit": unit}
        if [sample_rate, channel, decimal, scale] != [None] * 4:
            raise BearingfastError(
                "`sample_rate`, `channel`, `decimal` and `scale` are for files, not recordings"
            )
    elif isinstance(data, str | PathLike):
        sources = route.listed(
            data,
            sample_rate=sample_rate,
            channel=channel,
            decimal=decimal,
            unit=unit,
            scale=scale,
            date_order=date_order,
        )
    else:
        raise BearingfastError(
            "give a manifest, a folder, or a mapping from point to recordings, "
            f"not {type(data).__name__}"
        )
    sources = [source.filled(**facts) for source in sources]
    shafts = list(_shafts(sources, bearing, catalogue, pulses_per_turn))
    named = times_in_names([route.name_of(s) * (s.time is None) for s in sources], date_order)
    early, here = _early(sources, named, baseline), Path.cwd()
    jobs = [_Job(*job, i in early, here) for i, job in enumerate(zip(sources, shafts, strict=True))]
    files = (source.path for source in sources if isinstance(source, Entry))
    outcomes = list(
        work_through(_measure, jobs, scheduler=scheduler, progress=progress, files=files)
    )
    read = [
        each if isinstance(each, _File) else _File(job.source.time, "", [], each)
        for job, each in zip(jobs, outcomes, strict=True)
    ]
    times = timing.settle([f.time for f in read], [f.header for f in read], named, date_order)
    by_point = defaultdict(list)
    for job, file, time in zip(jobs, read, times, strict=True):
        if isinstance(time, BearingfastError) and not file.error:
            raise time
        if time is None and not file.error:
            file = replace(file, error=BearingfastError(_NO_TIME))
        known = None if isinstance(time, BearingfastError) else time
        by_point[str(job.source.point)].append((job, replace(file, time=known)))
    trends = [_follow(point, own, baseline) for point, own in by_point.items()]
    messages = [message for each in trends for message in each.errors]
    if len(messages) == len(jobs):
        others = f" (and none of the other {len(jobs) - 1:,} can be used)" * (len(jobs) > 1)
        raise BearingfastError(messages[0] + others)
    for message in messages:
        note(f"error: {message}")
    return rank(trends)


def _follow(point: str, files: Sequence[tuple[_Job, _File]], baseline: int) -> Trend:
    """A point's trend. A file that cannot be used is skipped, if its place in time is known."""
    usable = (file.time for _, file in files if file.time is not None and not file.error)
    kind, recorded, errors = timing.common_kind(point, usable), [], []
    for job, file in files:
        channels = file.channels
        if file.error:
            errors.append(_message(job.source, str(file.error)))
            channels = [("", Reading(f"the file cannot be used: {errors[-1]}"))]
        if file.time is not None and (kind := kind or timing.kind_of(file.time)) == timing.kind_of(
            file.time
        ):
            recorded += [
                (file.time, Measured(reading, job.source, job.shaft, place, name))
                for place, (name, reading) in enumerate(channels)
            ]
    asset = next((job.source.asset for job, _ in reversed(files) if job.source.asset), None)
    return replace(follow(point, recorded, baseline), asset=asset, errors=tuple(errors))


def _measure(job: _Job) -> _File:
    source = job.source
    if isinstance(source, Entry) and not source.path.is_absolute() and job.folder != Path.cwd():
        source = replace(source, path=job.folder / source.path)
    recordings = channels_of(source)
    # A file's only channel may be called anything, and differently from file to file.
    chosen = len(recordings) > 1 or job.source.channel not in (None, "all")
    channels = [
        (str(recording.channel or "") * chosen, measure(recording, job.shaft, ask=job.ask))
        for recording in recordings
    ]
    return _File(recordings[0].time, recordings[0].time_text or "", channels)


def _message(source: Source, text: str) -> str:
    if source.path and str(source.path) in text:
        return text
    return f"{source.path or f'a recording of {source.point!r}'}: {text}"


def _shafts(
    sources: Sequence[Source],
    bearing: Bearing | str | None,
    catalogue: StrPath | None,
    pulses_per_turn: int,
) -> Iterator[Shaft]:
    """Each source's shaft. A fact that makes no sense is one error, before any work."""
    table = read_catalogue(catalogue) if catalogue else None

    @cache
    def shaft(text: Bearing | str | None, pulses: int) -> Shaft:
        return Shaft(None if text is None else Bearing.parse(text, table), pulses)

    check_class, check_speed = cache(zone_limits), cache(shaft_hz)
    for source in sources:
        try:
            check_speed(source.rpm or 0)
            if source.machine_class:
                check_class(source.machine_class)
            listed = isinstance(source, Entry) and source.pulses_per_turn(pulses_per_turn)
            yield shaft(source.bearing or bearing, listed or pulses_per_turn)
        except BearingfastError as error:
            raise BearingfastError(f"{route.name_of(source) or source.point}: {error}") from None


def _early(sources: Sequence[Source], named: Sequence[timing.Found], baseline: int) -> set[int]:
    """The sources that will probably be in a baseline, which `diagnose` sees while open."""

    def when(place: int) -> float:
        time = named[place] if sources[place].time is None else sources[place].time
        return 0 if time is None or isinstance(time, BearingfastError) else seconds(time)

    counts, early = Counter[tuple[object, ...]](), set()
    for place in sorted(range(len(sources)), key=when):
        source = sources[place]
        key = source.point, source.condition, source.channel
        counts[key] = 1 if source.repaired else counts[key] + 1
        if counts[key] <= baseline:
            early.add(place)
    return early
