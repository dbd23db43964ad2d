"""Users' text, made safe to show."""

import re

# Control codes, marks that break a line or turn its direction, and bytes that were not text.
_HIDDEN = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def visible(text: object) -> str:
    r"""One line in which characters that a terminal would obey are spelt out, as in \x1b."""
    return _HIDDEN.sub(lambda found: found[0].encode("unicode_escape").decode(), str(text))


def spreadsheet_text(text: str) -> str:
    """A cell that a spreadsheet will not take for a formula."""
    risky = text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))
    return f"'{text}" if risky else text
