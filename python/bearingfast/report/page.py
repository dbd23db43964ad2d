"""One self-contained HTML page, built block by block. All text stays text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.resources import files
from typing import Literal

import numpy as np
from jinja2 import Environment, StrictUndefined
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from bearingfast._files import StrPath, write_whole
from bearingfast._text import visible
from bearingfast.report.svg import STYLE, image_address

Tone = Literal["good", "bad", "unsure", "plain"]

_PIXELS_PER_INCH = 118
_NARROW_INCHES = 4.6
_NUMBER = re.compile(r"[-+<>]? ?\d[\d.,e-]*( ?(%|x|s|ms|Hz|dB))?( (±|to) [\d.,]+( ?(%|Hz))?)?|-?")


@dataclass(frozen=True)
class Spark:
    """A table's cell that holds a small line.

    Attributes:
        values: Its heights, from 0 at the bottom of the cell to 1 at the top. NaN is left out.
        places: Where each stands, in any unit; by default evenly spaced.
    """

    values: ArrayLike
    places: ArrayLike | None = None

    @property
    def points(self) -> str:
        """The line's corners, in a box of 100 by 24."""
        y = np.asarray(self.values, float)
        x = np.arange(y.size) if self.places is None else np.asarray(self.places, float)
        if not (shown := np.isfinite(x + y)).any():
            return ""
        x, y = x[shown], np.clip(y[shown], 0, 1)
        x = (x - x.min()) / (np.ptp(x) or 1)
        corners = [f"{2 + 96 * a:.0f},{22 - 20 * b:.0f}" for a, b in zip(x, y, strict=True)]
        return " ".join([corners[0], *dict.fromkeys(corners), corners[-1]])


class Page:
    """A report: add blocks in reading order, then save.

    Args:
        title: The page's heading.
        for_phones: Whether to lay each wide plot out a second time, for narrow screens. That
            doubles its size and time; without it, a phone scrolls the plot sideways.

    Examples:
        >>> page = Page("Pump 4")
        >>> page.add_table(["Part", "Score"], [["inner", "7.5"]])
        >>> with page.add_plot("A rising line.") as ax:
        ...     lines = ax.plot([0, 1])
        >>> "<h1>Pump 4</h1>" in page.html()
        True
    """

    def __init__(self, title: str, *, for_phones: bool = True) -> None:
        self.title = title
        self._for_phones = for_phones
        self._blocks: list[dict[str, object]] = []

    def add_heading(self, text: str, *, level: Literal[2, 3] = 2, anchor: str = "") -> None:
        """Start a section, or with level 3 a part of one. A table can link to its `anchor`."""
        self._blocks.append({"kind": "heading", "text": text, "level": level, "anchor": anchor})

    def add_text(self, text: str) -> None:
        """Add a paragraph."""
        self._blocks.append({"kind": "text", "text": text})

    def add_verdict(self, headline: str, text: str = "", *, tone: Tone = "plain") -> None:
        """Add a box with the main result."""
        self._blocks.append({"kind": "verdict", "headline": headline, "text": text, "tone": tone})

    def add_table(
        self,
        header: Sequence[object],
        rows: Iterable[Sequence[object]],
        caption: str = "",
        *,
        tones: Sequence[Tone] = (),
        links: Sequence[str] = (),
    ) -> None:
        """Add a table. Columns of numbers align to the right.

        Args:
            header: The columns' names.
            rows: Cells, as `str` writes them, or a `Spark`.
            caption: Text under the table.
            tones: A colour for each row.
            links: For each row, the `anchor` of the heading that its first cell leads to, or "".
        """
        cells = [[cell if isinstance(cell, Spark) else str(cell) for cell in row] for row in rows]
        numeric = [
            i > 0 and all(_NUMBER.fullmatch(str(row[i])) for row in cells)
            for i in range(len(header))
        ]
        table = {"header": header, "rows": cells, "numeric": numeric, "caption": caption}
        self._blocks.append({"kind": "table", "tones": tones, "links": links, **table})

    @contextmanager
    def add_plot(
        self, caption: str = "", *, width: float = 7.0, height: float = 2.6
    ) -> Iterator[Axes]:
        """Yield an axis to draw on, and add its figure. Sizes are inches; 7 fills the page."""
        with rc_context(STYLE):
            figure = Figure(figsize=(width, height), layout="constrained")
            yield figure.add_subplot()
            self.add_figure(figure, caption)

    def add_figure(self, figure: Figure, caption: str = "") -> None:
        """Add a finished matplotlib figure."""
        width = figure.get_figwidth()
        picture = {
            "image": image_address(figure),
            "width": round(width * _PIXELS_PER_INCH),
            "narrow": "",
        }
        wide = width > _NARROW_INCHES + 1
        if wide and self._for_phones and len(figure.axes) == 1:
            # Laid out again for phones, where the wide one's text would shrink out of sight.
            figure.set_figwidth(_NARROW_INCHES)
            picture["narrow"] = image_address(figure)
            figure.set_figwidth(width)
        self._blocks.append({"kind": "figure", "caption": caption, "wide": wide, **picture})

    def add_page(self, other: "Page") -> None:
        """Add all that another page holds, without its title."""
        self._blocks += other._blocks

    def html(self) -> str:
        """The whole page."""
        template = files("bearingfast.report").joinpath("page.html").read_text(encoding="utf-8")
        jinja = Environment(
            autoescape=True, trim_blocks=True, undefined=StrictUndefined, finalize=visible
        )
        return jinja.from_string(template).render(title=self.title, blocks=self._blocks)

    def save(self, path: StrPath) -> None:
        """Write the page, whole or not at all, in place of any file at `path`."""
        with write_whole(path) as scratch:
            scratch.write_text(self.html(), encoding="utf-8", errors="replace")
