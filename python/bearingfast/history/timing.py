"""When each recording was taken: by the manifest, else the file, else the file's name."""

import math
from collections.abc import Iterable, Sequence
from datetime import datetime
from numbers import Real
from typing import Any

import numpy as np

from bearingfast.errors import BearingfastError
from bearingfast.io import Time
from bearingfast.io.times import parse_times

Found = Time | BearingfastError | None
"""A time, the question that a date with two meanings raises, or nothing."""


def settle(
    own: Sequence[Time | None], headers: Sequence[str], named: Sequence[Found], order: str | None
) -> list[Found]:
    """Each file's time. All the headers together may show the order of day and month."""
    unclear = any(time is None and text for time, text in zip(own, headers, strict=True))
    in_headers = parse_times(headers, order) if unclear else [None] * len(own)
    found: list[Found] = []
    for each in zip(own, in_headers, named, strict=True):
        known = [time for time in each if time is not None]
        clear = [time for time in known if not isinstance(time, BearingfastError)]
        found.append(next(iter(clear or known), None))
    return found


def kind_of(time: Time) -> str:
    """Times of one kind can be put in order."""
    if not isinstance(time, datetime):
        return "seconds"
    return "dates with a zone" if time.tzinfo else "dates without a zone"


def common_kind(point: str, times: Iterable[Time]) -> str | None:
    """The kind of a point's times, which must have only one."""
    if len(kinds := sorted(set(map(kind_of, times)))) > 1:
        raise BearingfastError(
            f"the times of the point {point!r} mix {' and '.join(kinds)}; give them all in one "
            "way, in a manifest's column time"
        )
    return next(iter(kinds), None)


def as_time(time: Any, point: object) -> Time | None:
    """A caller's date or number as a datetime or seconds."""
    if isinstance(time, np.datetime64):
        time = time.astype("datetime64[us]").item()
    elif hasattr(time, "toordinal") and not isinstance(time, datetime):
        time = datetime.fromordinal(time.toordinal())
    if time is None or isinstance(time, datetime):
        return time
    if isinstance(time, Real) and math.isfinite(time):
        return float(time)
    raise BearingfastError(
        f"a recording of the point {point!r} has the time {time!r}; give a datetime, or seconds"
    )
