"""How users write a bearing: its number, or the names of its figures."""

import re
from collections.abc import Iterable

from bearingfast.errors import BearingfastError

GEOMETRY = ("n_balls", "ball_diameter", "pitch_diameter", "contact_angle")
HOW = (
    "give its fault orders from the maker's table, of which the races are enough (\"inner=5.415,"
    'outer=3.585" for a 6205); or its geometry ("n_balls=9,ball_diameter=7.94,pitch_diameter=39.04"'
    '); or only its number of balls ("n_balls=9")'
)

_NAMES = {name: name for name in (*GEOMETRY, "inner", "outer", "ball", "cage")}
_NAMES |= {"bpfi": "inner", "bpfo": "outer", "bsf": "ball", "ftf": "cage"}
# A maker before the number and seals or clearance after it leave the rolling parts as they are.
_MAKER = re.compile(r"^(SKF|FAG|INA|NSK|NTN|SNR|KOYO|NACHI|TIMKEN)")
_SUFFIXES = re.compile(
    r"(?<=\d{3})([ ./-]{0,3}(2?RS[HLR1]?|2?ZR?|ZZ|DDU|LL[UB]|JEM|C[2-5MN])){1,4}$"
)


def designation(number: object) -> str:
    """A bearing's name without the differences of case and spacing, or a spreadsheet's ".0"."""
    return re.sub(r"\.0$|[\s_-]", "", str(number).strip().upper())


def open_designation(number: object) -> str:
    """`designation`, also without seals and clearance."""
    return designation(_SUFFIXES.sub("", str(number).strip().upper()))


def plain_number(number: object) -> str:
    """`open_designation`, also without the maker."""
    return _MAKER.sub("", open_designation(number))


def figures(pairs: Iterable[tuple[str, str]]) -> dict[str, float]:
    """Keys in lower case and their numbers, by the names that `Bearing` has for them."""
    values: dict[str, float] = {}
    for key, value in pairs:
        if not (name := _NAMES.get(key.replace("-", "_"))):
            raise BearingfastError(f"{key} is an unknown name; use {', '.join(_NAMES)}")
        if name in values:
            raise BearingfastError(f"{name} is given twice; keep one")
        try:
            values[name] = float(value.replace(",", ".")) * (2 if key == "bsf" else 1)
        except ValueError:
            raise BearingfastError(f"{key} is {value!r}, not a number; correct it") from None
    return values


def figures_in(text: str) -> dict[str, float]:
    """The `figures` of text such as "inner=5.415, outer=3.585"."""
    before, *pieces = re.split(r"\b([a-z][a-z_-]{0,20}) {0,9}=", text.lower())
    if before.strip():
        raise BearingfastError(f"cannot read {before.strip()!r}; {HOW}")
    return figures(zip(pieces[::2], (value.strip(" \t,;") for value in pieces[1::2]), strict=True))
