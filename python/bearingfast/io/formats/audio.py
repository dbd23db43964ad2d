"""WAV and FLAC through libsndfile. Full scale is 1 at every bit depth, unless calibrated."""

import re
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import soundfile

from bearingfast.errors import BearingfastError
from bearingfast.io.channel import PART_LENGTH, Channel, Part, one_of
from bearingfast.io.rates import Rate
from bearingfast.io.times import find_stamp
from bearingfast.io.units import STANDARD_GRAVITY, find_unit

_CUT_SHORT = "is cut short: it holds fewer samples than its header declares; copy it again"
# A recorder that writes to a pipe cannot go back to fill in the length.
_UNKNOWN_LENGTH = 0x7FFF0000
_MOST_CHUNKS, _MOST_TEXT = 256, 4096
_NUMBER = r"(\d+(?:\.\d+)?(?:[eE][-+]?\d+)?)"


@contextmanager
def channels(path: Path) -> Iterator[list[Channel]]:
    chunks = _chunks(path)
    with soundfile.SoundFile(path) as sound:
        # A broadcast WAV has a description, two names, a date and a time, at fixed places.
        described, taken = (chunks.get(b"bext", "")[a:b] for a, b in ((0, 256), (320, 338)))
        scales = _full_scales(f"{sound.comment}\n{described}", chunks.get(b"CAL1", ""))
        dtype = "float64" if sound.subtype in ("DOUBLE", "PCM_32") else "float32"

        def full_scale(track: int) -> tuple[float, str | None]:
            return scales.get(track) or scales.get(None) or (1.0, None)

        def together(tracks: Sequence[int]) -> Iterator[list[Part]]:
            sound.seek(0)
            count = 0
            while len(block := sound.read(PART_LENGTH // sound.channels, dtype, always_2d=True)):
                count += len(block)
                yield [
                    Part(block[:, i] * full_scale(i)[0] if scales else block[:, i]) for i in tracks
                ]
            if count < sound.frames:
                raise BearingfastError(_CUT_SHORT)

        time = find_stamp(f"{taken[:10]} {taken[10:]}") or find_stamp(sound.date)
        shared = Channel(
            "", sound.frames, list, (Rate(float(sound.samplerate), "its header"),), time=time
        )
        names = {1: ["mono"], 2: ["left", "right"]}.get(sound.channels)
        yield [
            replace(one_of(shared, together, i), name=name, unit=full_scale(i)[1])
            for i, name in enumerate(names or (f"track {i + 1}" for i in range(sound.channels)))
        ]


def _chunks(path: Path) -> dict[bytes, str]:
    """The start of each of a WAV's chunks. libsndfile would read one cut short as a shorter one."""
    chunks: dict[bytes, str] = {}
    size = path.stat().st_size
    with path.open("rb") as file:
        order = {b"RIFF": "<", b"RF64": "<", b"BW64": "<", b"RIFX": ">"}.get(file.read(12)[:4])
        while order and len(chunks) < _MOST_CHUNKS and len(head := file.read(8)) == 8:
            (name, length), start = struct.unpack(f"{order}4sI", head), file.tell()
            if name in chunks or not length:
                break
            if name == b"data":
                known = length < _UNKNOWN_LENGTH or 2**31 < length < 2**32 - 2**16
                if b"ds64" in chunks:  # RF64 keeps its lengths there.
                    length, known = (
                        int.from_bytes(chunks[b"ds64"][8:16].encode("latin-1"), "little"),
                        True,
                    )
                if known and start + length > size:
                    raise BearingfastError(_CUT_SHORT)
            chunks[name] = file.read(min(length, _MOST_TEXT)).decode("latin-1")
            file.seek(start + length + length % 2)
    return chunks


def _full_scales(comment: str, sensor: str) -> dict[int | None, tuple[float, str]]:
    """What a sample of 1 stands for, by track, or under None for all."""
    # The Modal Shop's USB accelerometers: format 1, a serial number, then each track's
    # sensitivity in 24-bit counts per m/s².
    if counts := re.search(r"333D\d\d\s+1\d{6}(?!00000)(\d{5})(?!00000)(\d{5})", sensor):
        return {i: (2**23 / int(n) / STANDARD_GRAVITY, "g") for i, n in enumerate(counts.groups())}
    # Open Movement's loggers
    axes = re.findall(rf"Channel-(\d): *Accel-\w\s+Scale-\1: *{_NUMBER}", comment)
    scales: dict[int | None, tuple[float, str]] = {int(i) - 1: (float(g), "g") for i, g in axes}
    stated = re.findall(
        rf"(?i)(?:full[ _-]?scale|0 ?dBFS) *[:=]? *(?:±|\+/-)?{_NUMBER} *([^\s,;\0]+)", comment
    )
    if len(set(stated)) == 1 and find_unit(stated[0][1]) and float(stated[0][0]):
        scales[None] = (float(stated[0][0]), stated[0][1])
    return scales
