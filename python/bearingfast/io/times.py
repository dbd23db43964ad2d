"""When a recording was taken: dates as people, spreadsheets and loggers spell them."""

import math
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from pathlib import PurePath

from bearingfast.errors import BearingfastError
from bearingfast.io.facts import Time
from bearingfast.io.text.cells import NUMBER, decimal_mark, to_number

DATE_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}

# How months begin in English, German, French, Spanish, Italian, Portuguese and Dutch.
_MONTHS = (
    "jan|jän|ene|gen",
    "feb|f[eé]v",
    "m[aä]r|mrz|mrt|maa",
    "apr|avr|abr",
    "ma[iyg]|mei",
    "jun|juin|giu",
    "jul|juil|lug",
    "aug|ao[uû]|ago",
    "se[pt]",
    "o[ckut]t",
    "nov",
    "d[eéi][cz]",
)
_MONTH = rf"(?<![^\W\d_])(?:{'|'.join(_MONTHS)})[^\W\d_]{{0,7}}"
_YEAR = r"(?:19|20)\d\d"
_DATE = (
    rf"(?P<y1>{_YEAR})[-/._ 年] ?(?P<m1>\d\d?|{_MONTH})[-/._ 月] ?(?P<d1>\d\d?)日?"
    rf"|(?P<y2>{_YEAR})(?P<m2>[01]\d)(?P<d2>[0-3]\d)"
    rf"|(?P<d3>\d\d?)(?:st|nd|rd|th|er)?(?: of| de)?[-/._ ]*(?P<m3>{_MONTH})(?: de)?[-/._, ]*"
    rf"(?P<y3>{_YEAR}|\d\d(?!:))"
    rf"|(?P<m4>{_MONTH})[-/._ ]*(?P<d4>\d\d?)(?:st|nd|rd|th)?[-/._, ]+(?P<y4>{_YEAR}|\d\d(?!:))"
    rf"|(?P<a>\d\d?)(?P<mark>[-/._]|\. )(?P<b>\d\d?)(?P=mark)(?P<c>{_YEAR}|\d\d)"
)
_CLOCK = (
    r"(?P<h>\d\d?(?=[-:._h]\d\d| ?[ap]\.?m)|\d\d(?=\d\d))(?:(?P<tick>[-:._h]?)(?P<min>[0-5]\d)"
    r"(?:(?:(?P=tick)|m)(?P<s>[0-5]\d)(?:[.,:](?P<part>\d+))?s?)?)?(?: ?(?P<half>[ap])\.?m\b\.?)?"
)
_ZONE = r"(?P<zone>z\b|(?:utc|gmt)?[-+]\d\d?(?::?\d\d)?(?!\d)|utc|gmt|(?-i:[A-Z]{2,4}T)\b)"
_STAMP = re.compile(
    rf"(?i)(?<!\d)(?:{_DATE})(?:\.?(?:[-t_.,/@ ]+|,? (?:at|um|à) )?{_CLOCK})?(?!\d)(?: ?{_ZONE})?"
)
# Hours east of Greenwich. CST, IST and BST each name several zones.
_ZONES = {"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3}
_ZONES |= {"est": -5, "edt": -4, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7, "jst": 9}
_AROUND = re.compile(r"(?i)(?:[^\W\d_]{2,10}\.?,?)?\s*")  # a weekday before, or "Uhr" behind
_UNIX = re.compile(r"(?<!\d)(1\d{9})(\d{3})?(?!\d)")  # 2001 to 2033

_Readings = dict[str, Time]
"""What one text means under each order of day, month and year that gives a date."""


def parse_times(
    cells: Sequence[str], date_order: str | None = None
) -> list[Time | BearingfastError | None]:
    """The times in a column of cells, which share one order of day and month.

    Args:
        cells: Dates with or without a time of day and a zone, or numbers of seconds.
        date_order: "dmy", "mdy" or "ymd", for a column in which no date shows the order.

    Returns:
        For each cell a datetime, seconds, None if it is empty, or the error that says why it
        has no one meaning.

    Examples:
        >>> [str(time) for time in parse_times(["01/02/2024 8:30", "13/02/2024"])]
        ['2024-02-01 08:30:00', '2024-02-13 00:00:00']
    """
    texts = [" ".join(unicodedata.normalize("NFKC", cell).split()).lstrip("'") for cell in cells]
    filled = [text for text in dict.fromkeys(texts) if text]
    readings = {text: _cell_readings(text, date_order) for text in filled}
    numbers = {text: bare for text in filled if NUMBER.fullmatch(bare := _bare_number(text))}
    if any(not readings[text] for text in numbers):  # Not all are dates such as 20240201.
        mark = decimal_mark(numbers.values())
        for text, bare in numbers.items():
            if mark and math.isfinite(seconds := to_number(bare, mark)):
                readings[text] = dict.fromkeys(DATE_ORDERS, seconds)
    times = _settle(readings, date_order)
    return [times.get(text) for text in texts]


def times_in_names(
    names: Sequence[str], date_order: str | None = None
) -> list[Time | BearingfastError | None]:
    """The times in the names of one folder's files, or else in the names of their subfolders.

    Args:
        names: Paths such as "pump/2024-02-01_10-30.wav" or "pump/20240201/103000.csv".
        date_order: As for `parse_times`.

    Returns:
        For each name a datetime, None if it holds no date, or the error that asks for the order.

    Examples:
        >>> str(times_in_names(["fan 2/DE_20240201_103000.wav"])[0])
        '2024-02-01 10:30:00'
    """
    readings = {name: own for name in names if (own := _name_readings(name))}
    times = _settle(readings, date_order)
    return [times.get(name) for name in names]


def find_stamp(text: str) -> str | None:
    """The date with a time of day in a line of a file's header, for `parse_times`."""
    match = _STAMP.search(text[:200])
    return match[0] if match and match["h"] and _readings(match) else None


def _bare_number(text: str) -> str:
    return re.sub(r" ?s$| (?=\d{3}\b)", "", text)


def _cell_readings(text: str, date_order: str | None) -> _Readings:
    # The C library puts the time of day before the year, and some people before the date.
    text = re.sub(r"^(.*?)(\d\d?:[\d:]+(?: [AP]M)?(?: [A-Z]{3,4})?),? (.*\d{4})$", r"\1\3 \2", text)
    match = _STAMP.search(text[:200])
    around = (text[: match.start()], text[match.end() :].lstrip(". ")) if match else ()
    alone = all(map(_AROUND.fullmatch, around))
    return _readings(match, year_first=date_order == "ymd") if match and alone else {}


def _name_readings(name: str) -> _Readings:
    stem = re.sub(r"\.[^\W\d]\w*$", "", name.replace("\\", "/"))
    for text in (PurePath(stem).name, stem):
        # A run such as `1_2_20` in `pump_1_2_2024-03-05` must not hide the date that it overlaps.
        matches = (
            _STAMP.match(text, start.start()) for start in re.finditer(r"\d+|[^\W\d_]+", text)
        )
        dated = [m for m in matches if m and (not m["c"] or len(m["c"] + m["a"] + m["b"]) >= 6)]
        dated.sort(key=_doubt)
        if found := next(filter(None, (_readings(m, in_name=True) for m in dated)), None):
            return found
        if unix := _UNIX.search(text):
            time = datetime.fromtimestamp(float(f"{unix[1]}.{unix[2] or 0}"), UTC)
            return dict.fromkeys(DATE_ORDERS, time)
    return {}


def _doubt(match: re.Match[str]) -> tuple[bool, bool, int, int]:
    """Ranks the dates in a name. Eight digits in a row may be a serial number, which leads."""
    return len(match["c"] or "....") < 4, bool(match["y2"]), -len(match[0]), -match.start()


def _readings(
    match: re.Match[str], *, in_name: bool = False, year_first: bool = False
) -> _Readings:
    if match["a"]:
        a, b, c = match["a"], match["b"], match["c"]
        dates = {"dmy": (c, b, a), "mdy": (c, a, b)}
        if len(a + b + c) == 6 and len(c) == 2 and (in_name or year_first or match["mark"] == "-"):
            dates["ymd"] = (a, b, c)
    else:
        i = next(i for i in "1234" if match[f"y{i}"])
        dates = dict.fromkeys(DATE_ORDERS, (match[f"y{i}"], match[f"m{i}"], match[f"d{i}"]))
    times: dict[tuple[str, str, str], datetime] = {}
    for date in set(dates.values()):
        with suppress(ValueError, KeyError):
            times[date] = _datetime(*date, match, in_name)
    return {order: times[date] for order, date in dates.items() if date in times}


def _datetime(year: str, month: str, day: str, clock: re.Match[str], in_name: bool) -> datetime:
    hour, minute, second = (int(clock[name] or 0) for name in ("h", "min", "s"))
    if half := clock["half"]:
        hour = hour % 12 + 12 * (half.lower() == "p") if hour <= 12 else hour
    if not month.isdecimal():
        month = str(next(i for i, own in enumerate(_MONTHS, 1) if re.match(own, month, re.I)))
    century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000  # as strptime has it
    zone = (clock["zone"] or "").lower()
    # In a name, `-02` is a counter and `TEST` a word.
    if in_name and zone not in _ZONES and not re.fullmatch(r"\+\d{4}", zone):
        zone = ""
    offset = re.search(r"([-+])(\d\d?):?(\d\d)?$", zone)
    hours = float(f"{offset[1]}1") * (int(offset[2]) + int(offset[3] or 0) / 60) if offset else None
    tzinfo = timezone(timedelta(hours=_ZONES[zone] if hours is None else hours)) if zone else None
    micro = int((clock["part"] or "").ljust(6, "0")[:6])
    return datetime(century + int(year), int(month), int(day), hour, minute, second, micro, tzinfo)


def _settle(
    readings: dict[str, _Readings], date_order: str | None
) -> dict[str, Time | BearingfastError]:
    """Each text's time, under the orders that fit them all."""
    if date_order not in (None, *DATE_ORDERS):
        raise BearingfastError(f"`date_order` must be dmy, mdy or ymd, not {date_order!r}")
    fitting = [o for o in DATE_ORDERS if all(o in own for own in readings.values() if own)]
    orders = [date_order] if date_order in fitting else fitting or list(DATE_ORDERS)
    times: dict[str, Time | BearingfastError] = {}
    for text, own in readings.items():
        meanings = {own[order]: order for order in orders if order in own}
        if len(meanings) == 1:
            (times[text],) = meanings
        elif meanings:
            ways = " or ".join(f"{time:%d %B %Y} ({order})" for time, order in meanings.items())
            times[text] = BearingfastError(
                f"{text!r} is either {ways}; say which with `date_order`, or write dates as "
                "year-month-day"
            )
        else:
            times[text] = BearingfastError(
                f"{text!r} is neither a date nor a number of seconds; write it as "
                "2024-02-01 10:30, with any zone as +01:00"
            )
    return times
