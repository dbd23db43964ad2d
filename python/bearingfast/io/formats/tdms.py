"""National Instruments' TDMS through npTDMS, scaled to the channel's unit."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bearingfast.errors import BearingfastError, import_extra
from bearingfast.io.arrays import Vector, from_vectors, stated_rates
from bearingfast.io.channel import Channel
from bearingfast.io.columns import SPECTRUM, is_other_axis
from bearingfast.io.rates import TimeAxis, named_rate

_CUT_SHORT = "is cut short inside its last segment; copy or export it again"


@contextmanager
def channels(path: Path) -> Iterator[list[Channel]]:
    nptdms = import_extra("nptdms", extra="formats")
    # npTDMS warns that it will read what it can of a damaged file, which we then refuse.
    nptdms.log.log_manager.set_level(logging.ERROR)
    with nptdms.TdmsFile.open(path) as file:
        if file.file_status.incomplete_final_segment:
            raise BearingfastError(_CUT_SHORT)
        vectors, spectra = [], False
        for group in file.groups():
            shared = stated_rates(group.properties) or stated_rates(file.properties)
            for place, channel in enumerate(group.channels()):
                own = channel.properties
                unit = str(own.get("wf_xunit_string", ""))
                if is_other_axis(f"{unit} {own.get('wf_xname', '')}"):
                    spectra = True
                elif channel.dtype.kind in "biufM":
                    name = f"{group.name}/{channel.name}"
                    axis = TimeAxis(name, 1e-6) if channel.dtype.kind == "M" else None
                    step = float(own.get("wf_increment", 0))
                    rates = named_rate("wf_increment", step, unit) or stated_rates(own) or shared
                    fetch = partial(_fetch, channel)
                    stated = _unit(own), _time(own, group.properties, file.properties)
                    vectors.append(
                        Vector(name, len(channel), fetch, not place, axis, rates, *stated)
                    )
        if spectra and not vectors:
            raise BearingfastError(SPECTRUM)
        yield from_vectors(vectors)


def _unit(properties: dict[str, Any]) -> str | None:
    names = ("unit_string", "NI_UnitDescription", "unit", "Unit")
    return next((str(properties[name]) for name in names if properties.get(name)), None)


def _time(*levels: dict[str, Any]) -> datetime | None:
    """TDMS counts in UTC from 1904, and a waveform without a time starts then."""
    stamps = (own.get(name) for own in levels for name in ("wf_start_time", "datetime", "DateTime"))
    dated = (s for s in stamps if isinstance(s, np.datetime64) and s > np.datetime64("1971"))
    return next((stamp.astype("M8[us]").item().replace(tzinfo=UTC) for stamp in dated), None)


def _fetch(channel: Any, part: slice) -> NDArray[Any]:
    values = channel.read_data(part.start, part.stop - part.start)
    if len(values) < part.stop - part.start:
        raise BearingfastError(_CUT_SHORT)
    return values.astype("M8[us]").astype(np.int64) if values.dtype.kind == "M" else values
