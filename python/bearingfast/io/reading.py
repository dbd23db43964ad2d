"""`read`: from a file of any format to one checked signal and its sample rate."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from importlib import import_module
from numbers import Real
from pathlib import Path

import numpy as np

from bearingfast._files import StrPath
from bearingfast.errors import BearingfastError
from bearingfast.io.channel import Channel, Signal, UntidyError, choose, listing, note
from bearingfast.io.facts import Facts
from bearingfast.io.limits import MAX_SAMPLES, MAX_STREAMED_SAMPLES, check_size
from bearingfast.io.rates import Clock, Rate, check_rate, settle, words
from bearingfast.io.units import find_unit, parse_unit

FORMATS = {
    # module in formats/: (how its files start, their extensions)
    "mat": (rb"MATLAB \d|\x89HDF", (".mat", ".h5", ".hdf5")),
    "audio": (rb"(RIF[FX]|RF64)....WAVE|fLaC", (".wav", ".wave", ".flac")),
    "npy": (rb"\x93NUMPY", (".npy", ".npz")),
    "parquet": (rb"PAR1", (".parquet", ".pq")),
    "tdms": (rb"TDSm", (".tdms",)),
    "uff": (rb"\s* {4}-1 *\r?\n +(58|15|151|164)[b\s]{2,}[^-\d\s]", (".uff", ".unv", ".uff58")),
}
TEXT_EXTENSIONS = (".csv", ".tsv", ".txt", ".dat", ".asc", ".prn", ".tab", ".lvm")
_NOT_RECORDINGS = {
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|head|body|\?xml|!--)": (
        "is a web page or XML, not a recording; download the file itself, or export it as CSV"
    ),
    rb"version https://git-lfs": "is a Git LFS pointer, not a recording; run `git lfs pull`",
    rb"\xd0\xcf\x11\xe0|(?s:PK\x03\x04.*(Content_Types|xl/|docProps/|_rels/|opendocument))": (
        "is a spreadsheet workbook or an office document; save it as CSV"
    ),
    rb"\x1f\x8b|7z\xbc|Rar!": "is a compressed archive; unpack it first",
}


ALL = "all"
"""In place of a channel: every channel of vibration."""
_NO_VIBRATION = re.compile(
    r"\b(tach\w*|key ?phasor|trigger|pulses?|encoder|rpm|speed|drehzahl|temp(erat\w*)?|torque"
    r"|current|gyro\w*|absolute|magnitude)\b"
)


@dataclass(frozen=True, eq=False)
class Recording(Facts):
    """One channel of vibration, with whatever is known of it (see `Facts` for the keywords).

    Attributes:
        signal: The samples, shape (n,), in `unit` where that is known.
        sample_rate: In Hz.
        path: The file that it came from.
        channel: Its name in that file.
        tach: A tachometer's pulses, sampled like `signal`.

    Raises:
        BearingfastError: If `unit` is no acceleration or velocity.

    Examples:
        >>> Recording(np.zeros(100), 12_000, unit="m/s²", rpm=1480).unit
        'm/s2'
    """

    signal: Signal
    sample_rate: float
    path: Path | None = None
    channel: str | None = None
    tach: Signal | None = field(default=None, kw_only=True, repr=False)

    # Equal facts do not make two recordings the same.
    __eq__, __hash__ = object.__eq__, object.__hash__

    def __post_init__(self) -> None:
        if self.unit is not None:
            object.__setattr__(self, "unit", parse_unit(self.unit).name)


def read(
    path: StrPath,
    *,
    sample_rate: float | None = None,
    channel: str | int | None = None,
    decimal: str | None = None,
    unit: str | None = None,
    scale: float | None = None,
) -> Recording:
    """Read one channel of a text, workbook, MAT, WAV, FLAC, NumPy, Parquet, TDMS, UFF or LVM file.

    Args:
        path: The file.
        sample_rate: In Hz. Needed where the file states none or several. It must agree with a
            rate that the file does state.
        channel: A name, a unique part of one, or a position from 0. Needed where there are
            several. Time columns are not channels.
        decimal: "comma" or "point", for a text file whose numbers can be read both ways.
        unit: That of the samples times `scale`: "g", "mg", "m/s2", "mm/s" or "in/s", in any usual
            spelling. Without `scale`, it must agree with a unit that the file states.
        scale: The factor from the file's values, such as volts or counts, to `unit`.

    Returns:
        The recording, with its unit and time where the file states them. The signal is float32
        where the file holds float32 or audio of up to 24 bits, and otherwise float64.

    Raises:
        BearingfastError: If the file cannot be read, or can be read in two ways.

    Examples:
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     _ = Path(folder, "a.csv").write_text("t (ms),x (g)\\n0,0.5\\n0.1,-0.5\\n0.2,0.25")
        ...     recording = read(Path(folder, "a.csv"))
        >>> recording.signal.tolist(), recording.sample_rate, recording.unit
        ([0.5, -0.5, 0.25], 10000.0, 'g')
    """
    with open_channels(path, decimal=decimal) as channels:
        return _load(Path(path), [choose_one(channels, channel)], None, sample_rate, unit, scale)[0]


def read_channels(
    path: StrPath,
    channels: str | int | Sequence[str | int] | None = ALL,
    *,
    sample_rate: float | None = None,
    decimal: str | None = None,
    unit: str | None = None,
    scale: float | None = None,
    tach: str | int | None = None,
) -> list[Recording]:
    """Read several channels of one file in one pass.

    Args:
        path: The file.
        channels: "all", one channel as for `read`, or a list of them. "all" leaves out, with a
            note, what its name or unit shows to be no vibration, such as a temperature.
        sample_rate: As for `read`.
        decimal: As for `read`.
        unit: As for `read`.
        scale: As for `read`.
        tach: A tachometer's channel. Its samples, unscaled, become each recording's `tach`.

    Returns:
        One recording per channel.

    Raises:
        BearingfastError: As for `read`, or if the tachometer is not sampled like the others.

    Examples:
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     np.savez(Path(folder, "a.npz"), x=np.ones(9), y=np.zeros(9), fs=800)
        ...     [recording.channel for recording in read_channels(Path(folder, "a.npz"))]
        ['x', 'y']
    """
    with open_channels(path, decimal=decimal) as found:
        pulses = None if tach is None else choose(found, tach, "tach")
        others = [channel for channel in found if channel is not pulses]
        if not others:
            raise BearingfastError("holds only the tachometer; give a file with vibration too")
        if _is_all(channels, found):
            chosen = _vibration(others, path)
        elif isinstance(channels, Sequence) and not isinstance(channels, str):
            chosen = [choose(found, wanted) for wanted in channels]
        else:
            chosen = others if channels is None and len(others) == 1 else [choose(found, channels)]
        if any(channel is pulses for channel in chosen):
            raise BearingfastError(f"`tach` and `channel` both name {tach!r}; correct one")
        return _load(Path(path), chosen, pulses, sample_rate, unit, scale)


def _is_all(wanted: object, channels: list[Channel]) -> bool:
    named = isinstance(wanted, str) and wanted.strip().lower() == ALL
    return named and all(channel.name != wanted for channel in channels)


def choose_one(channels: list[Channel], wanted: str | int | None) -> Channel:
    """As `choose`, where "all" will do for a file that has only one."""
    return choose(channels, None if _is_all(wanted, channels) else wanted)


def _vibration(channels: list[Channel], path: StrPath) -> list[Channel]:
    kept = [c for c in channels if not _NO_VIBRATION.search(words(c.name.rpartition("/")[2]))]
    if any(find_unit(channel.unit or "") for channel in kept):
        kept = [channel for channel in kept if not channel.unit or find_unit(channel.unit)]
    if kept and (names := [repr(c.name) for c in channels if not any(c is own for own in kept)]):
        note(f"{path}: left out, as no axes of vibration: {listing(names)}")
    return kept or channels


def settle_unit(channel: Channel, unit: str | None, scale: float | None) -> str | None:
    """The canonical unit of a channel's samples times `scale`, if the file or the user says."""
    if scale is not None and not (isinstance(scale, Real) and 0 < abs(float(scale)) < np.inf):
        raise BearingfastError(f"`scale` must be a number other than 0, not {scale!r}")
    stated = find_unit(channel.unit or "") if scale in (None, 1, -1) else None
    given = None if unit is None else parse_unit(unit)
    if stated and given and stated != given and scale is None:
        raise BearingfastError(
            f"the given unit {given.name} clashes with the file's, {stated.name} for "
            f"{channel.name!r}; leave `unit` out, or give the `scale` from one to the other"
        )
    return known.name if (known := given or stated) else None


def _load(
    path: Path,
    chosen: list[Channel],
    pulses: Channel | None,
    rate: float | None,
    unit: str | None,
    scale: float | None,
) -> list[Recording]:
    units = [settle_unit(channel, unit, scale) for channel in chosen]
    loaded = [_whole(channel, rate, scale) for channel in chosen]
    tach = None
    if pulses:
        tach, tach_rate = _whole(pulses, rate, None)
        if any((len(signal), own) != (len(tach), tach_rate) for signal, own in loaded):
            raise BearingfastError(
                f"the tachometer {pulses.name!r} has another length or rate than the vibration; "
                "give `rpm` instead"
            )
    return [
        Recording(signal, own_rate, path, channel.name, tach=tach, unit=own, time=channel.time)
        for channel, (signal, own_rate), own in zip(chosen, loaded, units, strict=True)
    ]


def _whole(channel: Channel, rate: float | None, scale: float | None) -> tuple[Signal, float]:
    try:
        stream = Stream(replace(channel, parts=channel.quick_parts or channel.parts), rate, scale)
        signal = stream.whole()
    except UntidyError:
        stream = Stream(channel, rate, scale)
        signal = stream.whole()
    return signal, stream.sample_rate()


class Stream:
    """One pass over a channel, with every sample and time checked."""

    def __init__(
        self, channel: Channel, given_rate: float | None, scale: float | None = None
    ) -> None:
        check_rate(given_rate)
        self.channel = channel
        self.length = 0
        self._given, self._scale = given_rate, scale
        self._clock = Clock(channel.time_axis) if channel.time_axis else None

    def __iter__(self) -> Iterator[Signal]:
        check_size(self.channel.length, MAX_STREAMED_SAMPLES, "samples")
        for samples, times in self.channel.parts():
            single = samples.dtype.kind == "f" and samples.dtype.itemsize <= 4
            samples = np.ascontiguousarray(samples, np.float32 if single else np.float64)
            if self._scale not in (None, 1):
                samples = samples * samples.dtype.type(self._scale)
            if not (finite := np.isfinite(samples)).all():
                at = int(np.argmin(finite))
                raise BearingfastError(
                    f"sample {self.length + at} of {self.channel.name!r} is {samples[at]}; "
                    "save a stretch without missing values"
                )
            if self._clock and times is not None:
                self._clock.add(times)
            self.length += len(samples)
            yield samples
        if not self.length:
            raise BearingfastError("holds no samples; export the recording again")

    def whole(self) -> Signal:
        """All samples as one array."""
        check_size(self.channel.length, MAX_SAMPLES, "samples (`preprocess` takes more)")
        signal: Signal = np.empty(0)
        for part in self:
            start = self.length - len(part)
            if self.length > len(signal):
                check_size(self.length, MAX_SAMPLES, "samples or more")
                # Pages that an estimate leaves unused are never touched, and so cost nothing.
                room = max(self.length, self.channel.length) * (1 + self.channel.estimated)
                signal, earlier = np.empty(room, part.dtype), signal
                signal[:start] = earlier[:start]
            signal[start : self.length] = part
        return signal[: self.length]

    def stated_rates(self) -> tuple[Rate, ...]:
        """What the file says of its rate. A time axis has its say once it has been passed."""
        rates = self.channel.rates
        hints = [self._given] if self._given else [rate.hz for rate in rates]
        return rates + (self._clock.rates(hints) if self._clock else ())

    def sample_rate(self) -> float:
        return settle(self.stated_rates(), self._given)


@contextmanager
def naming(path: StrPath) -> Iterator[None]:
    """Put the file's name before any error, and turn a library's failure into ours."""
    try:
        yield
    except BearingfastError as error:
        raise BearingfastError(f"{path}: {error}") from error.__cause__
    except FileNotFoundError as error:
        raise BearingfastError(f"{path}: no such file; check the path") from error
    except PermissionError as error:
        raise BearingfastError(f"{path}: cannot be opened; check its permissions") from error
    except MemoryError as error:
        raise BearingfastError(f"{path}: is too large for the free memory; split it") from error
    except BaseException as error:
        # Parsers fail on damaged files with any type of error, and polars also by a Rust panic.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        detail = " ".join(str(error).split())[:160] or type(error).__name__
        raise BearingfastError(
            f"{path}: is damaged, cut short or of another format ({detail}); "
            "copy or export it again"
        ) from error


@contextmanager
def open_channels(path: StrPath, *, decimal: str | None = None) -> Iterator[list[Channel]]:
    """A file's channels, at least one. Errors inside the block are blamed on the file."""
    path = Path(path)
    with naming(path):
        if decimal not in (None, "comma", "point", ",", "."):
            raise BearingfastError(f"decimal must be 'comma' or 'point', not {decimal!r}")
        if module := _format(path):
            opened = import_module(f"bearingfast.io.formats.{module}").channels(path)
        else:
            mark = {"comma": ",", "point": "."}.get(decimal or "", decimal)
            opened = import_module("bearingfast.io.text.delimited").channels(path, mark)
        with opened as channels:
            if not channels:
                raise BearingfastError("holds no signal; export the vibration samples as numbers")
            yield channels


def _format(path: Path) -> str | None:
    """The module that reads this file, by its content and then its name. None means text."""
    if path.exists() and not path.is_file():
        raise BearingfastError("is a folder or a device; give a recording's file")
    with path.open("rb") as file:
        start = file.read(512)
    if not start:
        raise BearingfastError("is empty; copy or export it again")
    for pattern, problem in _NOT_RECORDINGS.items():
        if re.match(pattern, start):
            raise BearingfastError(problem)
    for module, (pattern, _) in FORMATS.items():
        if re.match(pattern, start, re.DOTALL):
            return module
    suffix = path.suffix.lower()
    if suffix == ".mat" and re.fullmatch(rb"[-+.\deE\s]+", start):  # MATLAB's `save -ascii`
        return None
    return next((module for module, (_, own) in FORMATS.items() if suffix in own), None)
