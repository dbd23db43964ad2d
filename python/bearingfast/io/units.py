"""Units of vibration, in the spellings that people and instruments use."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from bearingfast.errors import BearingfastError

STANDARD_GRAVITY = 9.80665
"""In m/s², by definition."""

_LENGTHS = {"m": 1.0, "cm": 1e-2, "mm": 1e-3, "um": 1e-6, "in": 0.0254, "ft": 0.3048}
# Applied in turn to a spelling in lower case, without blanks and brackets.
_RESPELLINGS = {
    r"μ|micro[-_]?": "u",
    r"milli[-_]?": "m",
    r"centi": "c",
    r"met(er|re)s?": "m",
    r"inch(es)?": "in",
    r"feet|foot": "ft",
    r"se[ck](ond|unde)?s?": "s",
    r"per|_(?=s)": "/",
    r"squared|(?<=s)/s": "2",
    r"[.·⋅*]?s-1": "/s",
    r"[.·⋅*]?s-2": "/s2",
    r"(?<=m)ps": "/s",
    r"^ips$": "in/s",
    r"^gal$": "cm/s2",
    r"g(['\u2019]?s|n|-?force)$": "g",
}
# `100 mV/g` is a sensitivity, `16 g` a range, and `Sensor G` a name.
_NO_UNIT_FOLLOWS = re.compile(
    r"(?i)(?<![a-z])([mµμup]?[vc]|lsb|counts?|bits?|digits?) ?/ ?$|\b(x10+|[\d.]+) $"
    r"|(?<![a-z])per[ _]$|^(ch(annel)?|col(umn)?|sensor|point) $"
)


@dataclass(frozen=True)
class Unit:
    """A unit of acceleration or velocity.

    Attributes:
        name: The canonical spelling, such as "g", "mg", "m/s2" or "mm/s".
        quantity: "acceleration" or "velocity".
        to_si: What one of it is in m/s² or m/s.
    """

    name: str
    quantity: Literal["acceleration", "velocity"]
    to_si: float


UNITS = {
    unit.name: unit
    for unit in (
        Unit("g", "acceleration", STANDARD_GRAVITY),
        Unit("mg", "acceleration", STANDARD_GRAVITY / 1e3),
        Unit("ug", "acceleration", STANDARD_GRAVITY / 1e6),
        *(Unit(f"{name}/s2", "acceleration", metres) for name, metres in _LENGTHS.items()),
        *(Unit(f"{name}/s", "velocity", metres) for name, metres in _LENGTHS.items()),
    )
}


@lru_cache(maxsize=1024)
def find_unit(spelling: str) -> Unit | None:
    """The unit that a text spells, or None if it is no acceleration or velocity."""
    text = unicodedata.normalize("NFKC", spelling[:64]).lower().replace("\u2212", "-")
    text = re.sub(r"[\s^()\[\]{}]|\*\*", "", text).replace("\u2215", "/")
    if text not in UNITS:
        for pattern, canonical in _RESPELLINGS.items():
            text = re.sub(pattern, canonical, text)
    return UNITS.get(text)


def parse_unit(spelling: str) -> Unit:
    """The unit that a user wrote.

    Args:
        spelling: Such as "g", "mg", "m/s2", "m/s²", "m s^-2", "mm/s", "mm/sec" or "ips".

    Returns:
        Its canonical name, its quantity and its factor to SI.

    Raises:
        BearingfastError: If it is no unit of acceleration or velocity.

    Examples:
        >>> parse_unit("mm/sec")
        Unit(name='mm/s', quantity='velocity', to_si=0.001)
    """
    if isinstance(spelling, str) and (unit := find_unit(spelling)):
        return unit
    raise BearingfastError(
        f"the unit {spelling!r} is no known acceleration or velocity; use g, mg, m/s2, mm/s or "
        "in/s, and for volts or counts also give the `scale` that turns them into it"
    )


def unit_in_title(*cells: str) -> str | None:
    """The unit that a column's name, or a cell under it, states: `x (g)`, `x_mm_s`, `x [V]`."""
    name, *below = cells or [""]
    bracketed = re.findall(r"[(\[]([^()\[\]]*[^\W\d][^()\[\]]*)[)\]]", " ".join(cells))
    # A lone `g` is as often a column's letter, so a unit must follow a name.
    tails = [name[cut.end() :] for cut in re.finditer(r"(?<=\S)[ _,:/]+", name[:200])]
    tails = [tail for tail in tails if not _NO_UNIT_FOLLOWS.search(name[: -len(tail)])]
    whole = [name] * ("/" in name or name[:1] in "([")
    if len({find_unit(text) for text in (*bracketed, *below)} - {None}) > 1:
        return None
    found = next((text for text in (*bracketed, *below, *whole, *tails) if find_unit(text)), None)
    return found or next(iter(bracketed), None)
