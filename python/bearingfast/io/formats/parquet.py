"""Parquet through polars: one column per channel, or one row per signal in a list column."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import polars as pl
from numpy.typing import NDArray

from bearingfast.io.arrays import Vector, from_vectors, stated_rates
from bearingfast.io.channel import Channel, Part
from bearingfast.io.columns import is_time
from bearingfast.io.formats.parquet_sizes import most_values
from bearingfast.io.limits import (
    MAX_CHANNELS,
    MAX_ROW_GROUP_VALUES,
    MAX_STREAMED_SAMPLES,
    check_size,
)
from bearingfast.io.rates import TimeAxis


@contextmanager
def channels(path: Path) -> Iterator[list[Channel]]:
    status = path.stat()
    yield _channels(path.absolute(), (status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(maxsize=4)
def _channels(path: Path, version: object) -> list[Channel]:
    """Kept between calls, since a public data set has thousands of signals in one file."""
    table = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    schema, length = table.collect_schema(), table.select(pl.len()).collect().item()
    with path.open("rb") as file:
        metadata = pl.read_parquet_metadata(file)
    rates = stated_rates(metadata | json.loads(metadata.get("PANDAS_ATTRS", "{}")))

    lists = [
        name
        for name, kind in schema.items()
        if isinstance(kind, pl.List | pl.Array) and kind.inner.is_numeric() and not is_time(name)
    ]
    if lists:
        check_size(length, MAX_CHANNELS, "signals")
        check_size(most_values(path), MAX_ROW_GROUP_VALUES, "values in one row group")
        key = next((name for name, kind in schema.items() if kind == pl.String), None)
        names = table.select(key).collect()[key] if key else range(length)
        beside = [n for n, t in schema.items() if t.is_numeric() and stated_rates({n: 1000})]
        rows = table.select(beside).collect().to_dicts() if beside else [{}] * length
        return [
            Channel(
                str(name) if len(lists) == 1 else f"{name}/{column}",
                0,
                partial(_row, table, column, row),
                rates + stated_rates(rows[row]),
                estimated=True,
            )
            for row, name in enumerate(names)
            for column in lists
        ]

    check_size(length, MAX_STREAMED_SAMPLES, "rows")
    vectors = []
    dates = [name for name, kind in schema.items() if kind == pl.Datetime]
    time = (
        table.head(1).select(pl.selectors.by_name(dates[0])).collect().item()
        if dates and length
        else None
    )
    for place, (name, kind) in enumerate(schema.items()):
        values, axis = pl.nth(place), None
        if kind.is_temporal() and kind != pl.Date:
            unit = {"ms": 1e-3, "us": 1e-6, "ns": 1e-9}[getattr(kind, "time_unit", "ns")]
            values, axis = values.to_physical(), TimeAxis(name, unit)
        elif not (kind.is_numeric() or kind == pl.Boolean):
            continue
        if kind not in (pl.Float32, pl.Boolean):
            values = values.cast(pl.Float64)
        fetch = partial(_rows, table, values)
        vectors.append(Vector(name, length, fetch, not place, axis, rates, time=time))
    return from_vectors(vectors)


def _rows(table: pl.LazyFrame, values: pl.Expr, part: slice) -> NDArray[Any]:
    return table[part].select(values).collect().to_series().to_numpy()


def _row(table: pl.LazyFrame, column: str, row: int) -> Iterator[Part]:
    signal = table.slice(row, 1).select(pl.selectors.by_name(column)).collect().item()
    if signal is not None:
        yield Part(signal.to_numpy())
