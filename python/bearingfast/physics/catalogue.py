"""A plant's own table of bearings."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from bearingfast._files import StrPath
from bearingfast.errors import BearingfastError
from bearingfast.io.reading import naming
from bearingfast.io.table import Row, read_table
from bearingfast.physics.bearing import Bearing
from bearingfast.physics.bearing_text import figures

_LENGTH = r"(mm|in|inch|inches)"
_ORDER = r"( (order|orders|x|x rpm|factor))?"
# Each column, and the other names that it may have.
_COLUMNS = {
    "bearing": r"designation|bearing (number|no|name|type|designation)",
    "n_balls": r"(n|number of|no of) (balls|rollers|rolling elements)|balls|rollers",
    "ball_diameter": rf"(ball|roller) dia(meter)?( {_LENGTH})?",
    "pitch_diameter": rf"pitch dia(meter)?( {_LENGTH})?",
    "contact_angle": r"contact angle( deg(rees)?)?",
    "inner": rf"(inner|inner race|bpfi){_ORDER}",
    "outer": rf"(outer|outer race|bpfo){_ORDER}",
    "cage": rf"(cage|ftf){_ORDER}",
    "ball": rf"(ball|2 ?x? ?bsf){_ORDER}",
    "bsf": rf"bsf{_ORDER}",
}
_UNITS = {"ball_diameter": "mm", "pitch_diameter": "mm", "contact_angle": "°|deg(rees)?"}


def read_catalogue(path: StrPath) -> Mapping[str, Bearing]:
    """Read a table of bearings, for `Bearing.parse`.

    Args:
        path: Text or a workbook, with a column `bearing` and those of geometry or of fault orders,
            named as in `Bearing.parse`. A row fills in what is known of its bearing.

    Returns:
        The bearings by name. A row that makes no sense is refused only when it is looked up.

    Raises:
        BearingfastError: If the file cannot be read, or has no such columns.

    Examples:
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     _ = Path(folder, "a.csv").write_text("bearing,bpfi,bpfo\\nfan end,4.947,3.053")
        ...     catalogue = read_catalogue(Path(folder, "a.csv"))
        >>> Bearing.parse("Fan end", catalogue).n_balls
        8
    """
    path = Path(path)
    with naming(path):
        table = read_table(path, _COLUMNS, key="bearing")
        rows = defaultdict(list)
        for row in table.rows:
            if name := row.text("bearing"):
                rows[name].append(row)
        if len(table.names) < 2 or not rows:
            raise BearingfastError(
                "lists no bearing's figures; give it rows under the columns inner and outer (as "
                "multiples of the shaft speed), or n_balls, ball_diameter and pitch_diameter"
            )
        titles = (table.names.get(name, "").lower() for name in ("ball_diameter", "pitch_diameter"))
        if len({unit for title in titles for unit in re.findall(r"[^a-z](mm|in)", title)}) > 1:
            raise BearingfastError("has the two diameters in different units; give both in one")
    return _Catalogue(path, dict(rows))


@dataclass(frozen=True, eq=False)
class _Catalogue(Mapping[str, Bearing]):
    path: Path
    rows: dict[str, list[Row]]

    def __getitem__(self, name: str) -> Bearing:
        bearing, *others = (self._bearing(name, row) for row in self.rows[name])
        if any(other != bearing for other in others):
            lines = " and ".join(str(row.line) for row in self.rows[name])
            raise BearingfastError(
                f"{self.path}: lines {lines} give different figures for {name!r}; "
                "keep one, or add the maker to each name"
            )
        return bearing

    def __iter__(self) -> Iterator[str]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def _bearing(self, name: str, row: Row) -> Bearing:
        try:
            cells = {
                key: row.number(key, _UNITS.get(key, "")) for key in row.cells if key != "bearing"
            }
            if cells.get("ball"):
                cells.pop("bsf", None)
            known = figures((key, str(x)) for key, x in cells.items() if x is not None)
            return replace(Bearing.from_figures(known), name=name)
        except BearingfastError as error:
            raise BearingfastError(f"{self.path}: line {row.line} ({name}): {error}") from None
