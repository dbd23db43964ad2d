"""Universal File Format, data sets 58 and 58b, through pyuff."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from bearingfast.errors import BearingfastError, import_extra
from bearingfast.io.channel import Channel, Part
from bearingfast.io.columns import SPECTRUM, is_other_axis
from bearingfast.io.limits import MAX_LOADED_BYTES, check_size
from bearingfast.io.rates import TimeAxis, rate_from_step, time_unit
from bearingfast.io.times import find_stamp

_GENERAL_OR_TIME_RESPONSE, _REAL, _UNKNOWN_OR_TIME_AXIS = (0, 1), (2, 4), (0, 1, 17)


@contextmanager
def channels(path: Path) -> Iterator[list[Channel]]:
    # pyuff holds each value as a Python float, at many times its size in the file.
    check_size(path.stat().st_size, MAX_LOADED_BYTES // 8, "bytes")
    file = import_extra("pyuff", extra="formats").UFF(str(path))
    places = [place for place, kind in enumerate(file.get_set_types()) if kind == 58]
    with path.open("rb") as raw:
        raw.seek(max(0, path.stat().st_size - 1024))
        closed = raw.read().rstrip(b" \r\n\0\x1a").endswith(b"    -1")
    if not places or not closed:
        raise BearingfastError("is cut short, or holds no UFF data set 58; copy or export it again")
    found = []
    for place in places:
        record = file.read_sets(place)
        if (
            record["func_type"] in _GENERAL_OR_TIME_RESPONSE
            and record["ord_data_type"] in _REAL
            and record["abscissa_spec_data_type"] in _UNKNOWN_OR_TIME_AXIS
            and not is_other_axis(
                f"{record['abscissa_axis_lab']} {record['abscissa_axis_units_lab']}"
            )
        ):
            unit = time_unit(record["abscissa_axis_units_lab"]) or 1.0
            even = record["abscissa_spacing"] == 1
            names = [record[key] for key in ("id1", "rsp_ent_name", "ordinate_axis_lab")]
            names = [name for name in names if name not in ("", "NONE")] or [f"set {place + 1}"]
            found.append(
                Channel(
                    names[0],
                    record["num_pts"],
                    partial(_parts, record),
                    rate_from_step(record["abscissa_inc"] * unit, "its header") if even else (),
                    None if even else TimeAxis("abscissa", unit),
                    tuple(names[1:]),
                    unit=record["ordinate_axis_units_lab"].removeprefix("NONE") or None,
                    time=find_stamp(record["id3"]),
                )
            )
    if not found:
        raise BearingfastError(SPECTRUM)
    yield found


def _parts(record: dict[str, Any]) -> Iterator[Part]:
    length = record["num_pts"]
    if len(record["data"]) < length:
        raise BearingfastError(
            f"is cut short: it has {len(record['data']):,} of {length:,} samples; copy it again"
        )
    # Writers pad the last line with zeros, or end binary data with a newline.
    yield Part(record["data"][:length], record["x"][:length])
