"""`read`: from a file of any format to checked signals, and errors that name the file."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import BinaryIO

from bearingfast._files import StrPath
from bearingfast.errors import BearingfastError
from bearingfast.io.channel import ALL, Channel, choose, choose_one, is_all, vibration_among
from bearingfast.io.recording import Recording, load_recordings
from bearingfast.io.stream import Given

FORMATS = {
    # module in formats/: (how its files start, their extensions)
    "mat": (rb"MATLAB \d|\x89HDF", (".mat", ".h5", ".hdf5")),
    "audio": (rb"(RIF[FX]|RF64)....WAVE|fLaC", (".wav", ".wave", ".flac")),
    "workbook": (
        rb"\xd0\xcf\x11\xe0|PK\x03\x04.*(Content_Types|xl/|docProps/|_rels/|opendocument)",
        (".xlsx", ".xlsm", ".xlsb", ".ods"),
    ),
    "npy": (rb"\x93NUMPY", (".npy", ".npz")),
    "parquet": (rb"PAR1", (".parquet", ".pq")),
    "tdms": (rb"TDSm", (".tdms",)),
    "uff": (rb"\s* {4}-1 *\r?\n +(58|15|151|164)[b\s]{2,}[^-\d\s]", (".uff", ".unv", ".uff58")),
}
# Many instruments write text under the name .xls; a real one is known by how it starts.
TEXT_EXTENSIONS = (".csv", ".tsv", ".txt", ".dat", ".asc", ".prn", ".tab", ".lvm", ".xls")
_NOT_RECORDINGS = {
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|head|body|\?xml|!--)": (
        "is a web page or XML, not a recording; download the file itself, or export it as CSV"
    ),
    rb"version https://git-lfs": "is a Git LFS pointer, not a recording; run `git lfs pull`",
    rb"\x1f\x8b|7z\xbc|Rar!": "is a compressed archive; unpack it first",
}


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
        return load_recordings(
            Path(path), [choose_one(channels, channel)], None, Given(sample_rate, unit, scale)
        )[0]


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
        >>> import tempfile, numpy as np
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
        if is_all(channels, found):
            chosen = vibration_among(others, path)
        elif isinstance(channels, Sequence) and not isinstance(channels, str):
            chosen = [choose(found, wanted) for wanted in channels]
        else:
            chosen = [choose(others if channels is None else found, channels)]
        if any(channel is pulses for channel in chosen):
            raise BearingfastError(f"`tach` and `channel` both name {tach!r}; correct one")
        return load_recordings(Path(path), chosen, pulses, Given(sample_rate, unit, scale))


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
            raise BearingfastError(f"`decimal` must be 'comma' or 'point', not {decimal!r}")
        kind, mark = format_of(path), {"comma": ",", "point": "."}.get(decimal or "", decimal)
        module = import_module(f"bearingfast.io.{f'formats.{kind}' if kind else 'text.delimited'}")
        options = [mark] if kind in (None, "workbook") else []
        with module.channels(path, *options) as channels:
            if not channels:
                raise BearingfastError("holds no signal; export the vibration samples as numbers")
            yield channels


def format_of(path: Path) -> str | None:
    """The module that reads this file, by its content and then its name. None means text."""
    if path.exists() and not path.is_file():
        raise BearingfastError("is a folder or a device; give a recording's file")
    with path.open("rb") as file:
        start = file.read(512)
        if not start.startswith(b"MATLAB") and has_hdf5_signature(file):
            return "mat"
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


def has_hdf5_signature(file: BinaryIO) -> bool:
    """It stands at the start, or behind a user block whose size is a power of two from 512."""
    size = file.seek(0, 2)
    places = (0, *(2**power for power in range(9, size.bit_length())))
    return any(file.seek(at) == at and file.read(8) == b"\x89HDF\r\n\x1a\n" for at in places)
