"""Matplotlib figures as small pictures to embed in a page."""

import re
import warnings
from base64 import b64encode
from io import StringIO
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

STYLE: Any = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans"],  # the list is repeated in every label
    "font.size": 9.5,
    "legend.frameon": False,
    "svg.fonttype": "none",  # the browser draws the text, so labels in any script show
    "svg.hashsalt": "bearingfast",  # the same page from the same results
    "text.usetex": False,
}
_LONG_LINE = re.compile(r'(?<= d=")M [-\d. ]+\n(?:L [-\d. ]+\n){8,}(?=")')
_SPARE_DIGITS = re.compile(r"(?<=\.\d\d)\d+(?=[ \"])")
_TAG = re.compile(r"<[^>]+>")


def image_address(figure: Figure) -> str:
    """An address that holds the picture. As an image, an SVG can run no script and load nothing."""
    image = StringIO()
    with rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser's fonts have it
        unstated = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(image, format="svg", metadata=unstated)
    svg = image.getvalue()
    svg = _LONG_LINE.sub(_in_steps, svg[svg.index("<svg") :])
    svg = _TAG.sub(_shorter, re.sub(r">\n\s*<", "><", svg))
    return "data:image/svg+xml;base64," + b64encode(svg.encode(errors="replace")).decode()


def _in_steps(line: re.Match[str]) -> str:
    """A line as steps from point to point, to a tenth of a point: a quarter of the text."""
    points = np.array(re.findall(r"[-\d.]+", line[0]), float).reshape(-1, 2)
    steps = np.diff(np.round(10 * points), axis=0, prepend=0) / 10
    text = " ".join(f"{step:g}" for step in steps.ravel().tolist())
    return "m" + re.sub(r"\b0\.", ".", text).replace(" -", "-")


def _shorter(tag: re.Match[str]) -> str:
    """A tag without what nothing refers to, what turns nothing, or digits that nobody sees."""
    text = re.sub(r'(?<=<g) id="\w+_\d+"| transform="rotate\(-0 [^)]*\)"', "", tag[0])
    text = re.sub(r' [xyd]="[^"]*"', lambda place: _SPARE_DIGITS.sub("", place[0]), text)
    return re.sub(r"(?<=[:;]) | (?=\n)", "", text)
