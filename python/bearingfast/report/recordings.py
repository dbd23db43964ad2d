"""A page with one section per recording."""

from dataclasses import dataclass
from typing import Any

from bearingfast.report.page import Page, Tone

_WORST_FIRST: tuple[Tone, ...] = ("bad", "unsure", "plain", "good")


@dataclass(frozen=True)
class Section:
    """One recording's row in the opening table, and its part of the page if it has one."""

    cells: dict[str, str]
    tone: Tone
    urgency: Any
    page: Page | None


class RecordingsReport:
    """Takes recordings one at a time and keeps only their pictures, so that many fit in memory.

    Args:
        details: Whether a recording gets a part of the page, or only a row in the table.
        brief: Whether to leave out plots that only illustrate, as among many recordings.
    """

    title: str
    limits: str
    """What the page's results do not show."""

    def __init__(self, *, details: bool = True, brief: bool = False) -> None:
        self.details, self.brief = details, brief
        self.sections: list[Section] = []

    def add(self, name: str, recording: Any, result: Any) -> None:
        """Add one recording, through `_section`."""
        raise NotImplementedError

    def add_failure(self, name: str, error: object) -> None:
        """List a file that has no result, so that it is not taken for a sound one."""
        cells = {"Recording": name, "Result": f"No result: {error}"}
        self.sections.append(Section(cells, "unsure", None, None))

    def worst_first(self) -> list[int]:
        """The places in `sections`. Files without a result come before those that are in doubt."""

        def rank(place: int) -> tuple[int, bool, Any]:
            section = self.sections[place]
            return -_WORST_FIRST.index(section.tone), section.urgency is None, section.urgency

        return sorted(range(len(self.sections)), key=rank, reverse=True)

    def page(self) -> Page:
        """The page; for several recordings, it starts with a table of their results."""
        if len(self.sections) == 1 and (only := self.sections[0].page):
            page = Page(f"{self.title}: {only.title}")
            page.add_page(only)
        else:
            page = Page(self.title)
            sections = [self.sections[place] for place in self.worst_first()]
            anchors = [f"r{i}" if section.page else "" for i, section in enumerate(sections, 1)]
            _add_overview(page, sections, anchors)
            for section, anchor in zip(sections, anchors, strict=True):
                if section.page:
                    page.add_heading(section.page.title, anchor=anchor)
                    page.add_page(section.page)
        page.add_heading("What this does not show")
        page.add_text(self.limits)
        return page

    def _section(
        self,
        name: str,
        result: str,
        *,
        tone: Tone = "plain",
        urgency: Any = 0,
        cells: dict[str, str] | None = None,
    ) -> Page:
        """Add a row, and return the page to draw on if `details` is set.

        Of two rows in one `tone`, that with the higher `urgency` comes first. `cells` holds
        further columns; one that is empty in every row is left out.
        """
        page = Page(name, for_phones=False)
        cells = {"Recording": name, "Result": result, **(cells or {})}
        self.sections.append(Section(cells, tone, urgency, page if self.details else None))
        return page


def _add_overview(page: Page, sections: list[Section], anchors: list[str]) -> None:
    names = dict.fromkeys(name for section in sections for name in section.cells)
    header = [name for name in names if any(section.cells.get(name) for section in sections)]
    rows = [[section.cells.get(name, "") for name in header] for section in sections]
    failed = sum(section.urgency is None for section in sections)
    text = f"{len(sections):,} recordings, worst first."
    if failed:
        text += f" {failed:,} of them gave no result."
    if (drawn := sum(map(bool, anchors))) < len(sections) - failed:
        text += f" The first {drawn:,} are shown in detail."
    page.add_text(text)
    page.add_table(header, rows, tones=[section.tone for section in sections], links=anchors)
