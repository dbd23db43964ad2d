"""Where a sample rate comes from: a named number, a time axis, or the user."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from numbers import Real

from bearingfast.errors import BearingfastError
from bearingfast.io.text.cells import decimal_mark, to_number

_AGREEMENT = 0.005
# Rounding may move a rate by this much unasked, and by more if the step gives a whole number of Hz.
_MOST_ROUNDING, _MOST_ROUNDING_IF_WHOLE = 0.002, 0.0101
RATE_NAME = re.compile(
    r"(.* )?(fs|sr|s ?freq|f ?samp\w*|s ?rate|sps|odr|(samp\w*|scan|acq\w*|data) ?(rate|freq\w*)"
    r"|sampled at|samples per sec\w*|abtast(rate|frequenz)|fr.quence d .chantillonnage"
    r"|frecuencia de muestreo|采样频?率)( per channel)?( in)?( k? ?hz| k? ?sa? s| k?sps)?"
)
_STEP = re.compile(
    r"(dt|ts|delta ?[tx]|(x |wf )?increment|(sampl\w*|time) ?(interval|period|step|increment)"
    r"|t ?interval|abtastintervall)( in)?( [mnuµμ]?s(ec\w*)?)?"
)
_SECONDS = {
    r"ms|msecs?|millis\w*": 1e-3,
    r"[uµμ]s|[uµμ]secs?|mi[ck]ros\w*": 1e-6,
    r"ns|nsecs?|nanos\w*": 1e-9,
    r"s|secs?|seconds?|sek\w*|秒": 1.0,
    r"min|minutes?": 60.0,
    r"h|hrs?|hours?": 3600.0,
    r"days": 86_400.0,
}


@dataclass(frozen=True)
class Rate:
    """A sample rate that a file states. `error` is the relative doubt from rounding."""

    hz: float
    source: str
    error: float = 0.0
    doubt: str = ""
    """Why it is not enough on its own."""
    shared: bool = False
    """Whether it stands for a whole file, and so yields to a channel's own times."""

    def fits(self, hz: float) -> bool:
        return abs(hz / self.hz - 1) <= _AGREEMENT + self.error


@dataclass(frozen=True)
class TimeAxis:
    """A column of times: the seconds in its unit, and the value at which it starts again."""

    name: str
    unit: float | None
    period: float | None = None
    own: bool = False
    """Whether it belongs to some of a file's channels only."""


@lru_cache(maxsize=4096)
def words(name: str) -> str:
    """A name as lower-case words, however they were joined."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


@lru_cache(maxsize=4096)
def time_unit(name: str) -> float | None:
    """The seconds in the unit that a name such as "Time (ms)" mentions."""
    text = f"{words(name)} {name.lower()}"
    return next((s for unit, s in _SECONDS.items() if re.search(rf"\b({unit})\b", text)), None)


def unix_unit(time: float) -> float | None:
    """Unix time, from 2001 to 2096, shows by its size how many seconds its unit has."""
    return next((unit for unit in (1.0, 1e-3, 1e-6, 1e-9) if 1e9 < time * unit < 4e9), None)


def roundest(value: float, error: float) -> float:
    rounded = (float(f"{value:.{digits}e}") for digits in range(17))
    return next(near for near in rounded if abs(near - value) <= max(error, 1e-9) * value)


def rate_from_step(seconds: float, source: str, *, resolution: float = 0.0) -> tuple[Rate, ...]:
    """The rate for a stated step. A step of 1 is what programs write when they know none."""
    if not 1e-12 < seconds < 1:
        return ()
    digits = f"{seconds:.6e}".partition("e")[0].replace(".", "").rstrip("0")
    hz = roundest(1 / seconds, 1e-6)
    # 0.000083 may stand for 12 kHz, but 0.0001 is 10 kHz.
    error = 0.0 if hz.is_integer() else 0.5 / int(digits)
    error = min(max(error, 0.5 * resolution / seconds), 0.5)
    rough = error > (_MOST_ROUNDING_IF_WHOLE if hz.is_integer() else _MOST_ROUNDING)
    span = f"{hz / (1 + error):,.0f} to {hz / (1 - error):,.0f} Hz"
    return (Rate(hz, source, error, f"but its rounded step fits any from {span}" * rough),)


def named_rate(name: str, value: float, unit: str = "") -> tuple[Rate, ...]:
    """The rate that a named number states, such as `fs = 12000` or `dt = 0.05 ms`, if any."""
    key, source = words(name), repr(name.strip())
    if _STEP.fullmatch(key):
        rates = rate_from_step(value * (time_unit(f"{name} {unit}") or 1.0), source)
        return tuple(map(_doubted_if_low, rates))
    if re.fullmatch(r"(?i)m?[gv]|db\w*|dps|rpm|m/s.*|baud|bps", unit):  # "FS" is also full scale
        return ()
    prefix = re.search(r"(?i:\b(k) ?(hz|sa?|sps)?\b)|\b(M)(Hz|Sa?)\b", f"{key} {unit}")
    hz = value * (1.0 if prefix is None else 1e3 if prefix[1] else 1e6)
    # A bare "rate" is as often the shaft's.
    named = RATE_NAME.fullmatch(key) or (re.fullmatch(r"rate( k? ?hz)?", key) and hz >= 500)
    if not (named and 0 < hz < math.inf):
        return ()
    return (_doubted_if_low(Rate(roundest(hz, 0), source)),)


def rate_in_text(name: str, text: str) -> tuple[Rate, ...]:
    """The same for a number that is stored as text, such as "65536.0" or "25,6 kHz"."""
    if not (match := re.fullmatch(r"\s*\+?(\d[\d.,' ]*(?:[eE][-+]?\d+)?)\s*(\S*)\s*", text[:64])):
        return ()
    number = match[1].replace(" ", "")
    mark = decimal_mark([number]) or ("," if match[2].lower().startswith("k") else ".")
    return named_rate(name, to_number(number, mark), match[2])


def _doubted_if_low(rate: Rate) -> Rate:
    """`fs = 29.9` may be the shaft, and `dt = 0.05` in ms, so they need a second witness."""
    doubt = "which is too low for vibration and may be in another unit"
    return replace(rate, error=math.inf, doubt=doubt) if rate.hz < 60 else rate


def check_rate(given: object) -> None:
    """Refuse a user's rate that is not a positive number."""
    if given is not None and not (isinstance(given, Real) and 0 < float(given) < math.inf):
        raise BearingfastError(f"the sample rate must be a positive number of Hz, not {given!r}")


def settle(stated: Sequence[Rate], given: float | None) -> float:
    """The one rate that the file and the user agree on."""
    said = " or ".join(dict.fromkeys(f"{rate.hz:.7g} Hz by {rate.source}" for rate in stated))
    if given is not None:
        if stated and not any(rate.fits(given) for rate in stated):
            raise BearingfastError(
                f"the given sample rate of {given:.7g} Hz clashes with the file's, {said}; "
                "correct it or leave it out"
            )
        return float(given)
    if not stated:
        raise BearingfastError(
            "states no sample rate; give it with `sample_rate`, or in a manifest's column"
        )
    best = min(stated, key=lambda rate: (bool(rate.doubt), rate.error))
    if best.doubt:
        raise BearingfastError(
            f"its sample rate seems to be {said}, {best.doubt}; give the rate in Hz with "
            "`sample_rate`"
        )
    if not all(rate.fits(best.hz) for rate in stated):
        raise BearingfastError(f"its sample rate is {said}; say which with `sample_rate`")
    return best.hz
