"""Channels from named arrays, as MAT, NumPy, Parquet and TDMS files hold them."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bearingfast.errors import BearingfastError
from bearingfast.io.channel import Channel, Part, slices
from bearingfast.io.columns import HEAD_LENGTH, SPECTRUM, Column, find_roles, is_time
from bearingfast.io.facts import Time
from bearingfast.io.limits import MAX_CHANNELS, MAX_STREAMED_SAMPLES, check_size
from bearingfast.io.rates import Rate, TimeAxis, named_rate, rate_in_text, time_unit, words
from bearingfast.io.units import find_unit, unit_in_title

_MOST_COMPARED = 512
"""Vectors whose names are each held against all the others."""


@dataclass(frozen=True)
class Vector:
    """Numbers that can be fetched by slice."""

    name: str
    length: int
    fetch: Callable[[slice], NDArray[Any]]
    may_be_axis: bool = True
    time_axis: TimeAxis | None = None
    rates: tuple[Rate, ...] = ()
    unit: str | None = None
    time: Time | None = None


def stated_rates(values: Mapping[str, Any]) -> tuple[Rate, ...]:
    """The rates among a file's attributes or properties."""
    rates: list[Rate] = []
    for name, value in values.items():
        with suppress(TypeError, ValueError):
            item = np.asarray(value).item()
            is_text = isinstance(item, str | bytes)
            rates += rate_in_text(name, _text(item)) if is_text else named_rate(name, float(item))
    return tuple(rates)


def is_unit_name(name: str) -> bool:
    """Whether a variable or an attribute of this name holds a signal's unit."""
    return bool(re.search(r"\b(units?|unit string|einheit)\b", words(name)))


def _text(item: str | bytes) -> str:
    return item.decode(errors="replace") if isinstance(item, bytes) else item


def from_arrays(arrays: Mapping[str, Any]) -> list[Channel]:
    """The channels among named arrays, for the reader of a format.

    Args:
        arrays: Arrays, or objects that slice like them, named by dotted paths. A single number or
            text among them may state a rate or a unit, which holds for the signals nearest to it.

    Returns:
        One channel per signal. Times and counters are no channels.

    Raises:
        BearingfastError: If they hold a spectrum, a block of windows or too much.

    Examples:
        >>> (channel,) = from_arrays({"run.x": np.sin(np.arange(500)), "run.fs": np.array(8000)})
        >>> channel.name, channel.length, channel.rates[0].hz
        ('run.x', 500, 8000.0)
    """
    numbers = {name: a for name, a in arrays.items() if a.dtype.kind in "biuf" and a.size}
    single = {name: a for name, a in arrays.items() if a.size == 1 and a.dtype.kind in "iufSU"}
    scalars = {name: np.asarray(array[...]).item() for name, array in single.items()}
    texts = {name: _text(item) for name, item in scalars.items() if isinstance(item, str | bytes)}
    units = {name: text for name, text in texts.items() if is_unit_name(_leaf(name))}
    units = {name: text for name, text in units.items() if find_unit(text) or not time_unit(text)}
    shapes = {name: array.shape for name, array in numbers.items() if array.size > 1}
    longest = max(map(max, shapes.values()), default=0)
    if any(a.dtype.kind == "c" and a.size > longest for a in arrays.values()):
        raise BearingfastError(f"{SPECTRUM} (its values are complex)")
    blocks = [shape for shape in shapes.values() if sum(size > 1 for size in shape) > 2]
    # A vector as long as a side of such a block holds its labels.
    sides = {size for shape in blocks for size in shape}
    flat = [name for name, shape in shapes.items() if max(shape) not in sides]
    if blocks and not flat:
        raise BearingfastError(
            f"holds an array of shape {blocks[0]}; save a vector, or one column per channel"
        )
    signals = [name for name in flat if is_long(max(shapes[name]), longest)]
    # A rate holds for the smallest struct that has both it and a signal.
    scoped: dict[str, tuple[Rate, ...]] = {s: () for name in signals for s in _scopes(name)}
    for name, value in scalars.items():
        scope = next((scope for scope in _scopes(name) if scope in scoped), "")
        scoped[scope] = scoped.get(scope, ()) + stated_rates({_leaf(name): value})
    by_words = {words(name): value for name, value in scalars.items()}
    vectors: list[Vector] = []
    for name in signals:
        own, number = words(name), "".join(re.findall(r"\d+$", name))
        twins = [f"fs {own}", f"{own} fs", *[f"fs{number}"] * bool(number)]  # `fs2` is `x2`'s
        rates = stated_rates({"fs": next((by_words[k] for k in twins if k in by_words), None)})
        scope = next((scope for scope in _scopes(name) if scoped.get(scope)), "")
        rates = rates or tuple(replace(rate, shared=not scope) for rate in scoped.get(scope, ()))
        unit = _own_unit(name, signals, units)
        vectors += _vectors(name, numbers[name], rates, unit)
        check_size(len(vectors), MAX_CHANNELS, "channels")
    return from_vectors(vectors)


def _own_unit(signal: str, signals: list[str], units: dict[str, str]) -> str | None:
    """The unit that stands nearest to a signal, and no nearer to another."""
    if not units or len(units) * len(signals) > MAX_CHANNELS:
        return None
    # `Ch_2.unit` and `rpm_unit` name other variables than `Ch_1`.
    numbers = set(re.findall(r"\d+", signal))
    near = {n: _kinship(n, signal)[:2] for n in units if set(re.findall(r"\d+", n)) <= numbers}
    nearest = [name for name in near if near[name] == max(near.values())]
    plain = [n for n in nearest if near[n][1] or re.match("unit|y unit|einheit", words(_leaf(n)))]
    own = {units[n] for n in plain if all(_kinship(n, other)[:2] <= near[n] for other in signals)}
    return own.pop() if len(own) == 1 else None


def _scopes(name: str) -> list[str]:
    """A path and the structs or groups around it, from the inside out to the whole file."""
    steps = re.split("[./]", name)
    return [".".join(steps[:depth]) for depth in range(len(steps), -1, -1)]


def is_long(length: int, longest: int) -> bool:
    """Short vectors beside a long one are settings, such as a date or a bearing's geometry."""
    return length > 0 and length >= min(256, longest / 10)


def _vectors(name: str, array: Any, rates: tuple[Rate, ...], unit: str | None) -> list[Vector]:
    """A vector, or the lines of a matrix along its longer side."""
    shape = array.shape
    length = max(shape)
    count = math.prod(shape) // length
    check_size(length, MAX_STREAMED_SAMPLES, "samples")
    check_size(count, MAX_CHANNELS, "channels")
    along = shape.index(length)

    def fetch(line: int, part: slice) -> NDArray[Any]:
        return array[tuple(part if i == along else min(line, n - 1) for i, n in enumerate(shape))]

    names = [name] if count == 1 else [f"{name}[{line}]" for line in range(count)]
    return [
        Vector(own, length, partial(fetch, line), line in (0, 1, count - 1), rates=rates, unit=unit)
        for line, own in enumerate(names)
    ]


def from_vectors(vectors: Sequence[Vector]) -> list[Channel]:
    """The signals among some vectors, each with the time axis of its length, if there is one."""
    longest = max((vector.length for vector in vectors), default=0)
    vectors = [vector for vector in vectors if is_long(vector.length, longest)]
    by_length = defaultdict(list)
    for place, vector in enumerate(vectors):
        by_length[vector.length].append(place)
    found = {}
    for length, places in by_length.items():
        group = [vectors[place] for place in places]
        head = slice(0, min(length, HEAD_LENGTH))
        columns = [Column(_leaf(v.name), v.fetch(head), v.may_be_axis, v.time_axis) for v in group]
        roles = find_roles(columns)
        if roles.spectrum and length == longest:
            raise BearingfastError(roles.spectrum)
        counter = None if roles.counter is None else group[roles.counter]
        for i in [] if roles.spectrum else roles.signals:
            signal = group[i]
            at = max(
                roles.axes_for(i), key=lambda a: _kinship(group[a].name, signal.name), default=None
            )
            times, axis = (None, None) if at is None else (group[at], roles.axes[at])
            if times and axis and signal.rates and len(vectors) <= _MOST_COMPARED:
                # Beside a stated rate, times are for the signals that they go best with.
                others = [v for v in vectors if v is not times and not is_time(_leaf(v.name))]
                fits = [
                    (v.length == length, *_kinship(times.name, v.name)[:2])
                    for v in (signal, *others)
                ]
                axis = replace(axis, own=min(fits) < fits[0] or fits[0][1:] > (1, 0))
                times, axis = (times, axis) if fits[0] == max(fits) else (None, None)
            found[places[i]] = Channel(
                signal.name,
                length,
                partial(_parts, signal, times, counter),
                signal.rates + roles.rates,
                axis,
                counter=TimeAxis(counter.name, None) if counter else None,
                unit=signal.unit or unit_in_title(_leaf(signal.name)),
                time=signal.time,
                digital=columns[i].head.dtype == bool,
            )
    return [found[place] for place in sorted(found, key=lambda at: (found[at].digital, at))]


def _kinship(axis: str, signal: str) -> tuple[int, int, int]:
    """How well two names go together: `b.t` with `b.x`, `t2` with `x2`, `t_tach` with `tach`."""
    (scopes, pieces), (other_scopes, other_pieces) = _name_parts(axis), _name_parts(signal)
    return len(scopes & other_scopes), len(pieces & other_pieces), -len(pieces)


@lru_cache(maxsize=2**14)
def _name_parts(name: str) -> tuple[set[str], set[str]]:
    """The structs, groups and matrix that a vector is in, and its name's words and numbers."""
    stem = re.sub(r" ?(\(.*\)|\[\d+\])$", "", name)
    return set(_scopes(stem)), set(re.findall(r"\d+|[^\W\d]+", words(_leaf(stem))))


def _leaf(name: str) -> str:
    """A vector's own name, without that of its struct or group."""
    stem, bracket, unit = name.partition("(")
    return stem.replace("/", ".").rpartition(".")[2] + bracket + unit


def _parts(signal: Vector, *axes: Vector | None) -> Iterator[Part]:
    for part in slices(signal.length):
        yield Part(signal.fetch(part), *(axis.fetch(part) if axis else None for axis in axes))
