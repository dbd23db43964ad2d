"""Plots of a classifier's results. Each draws on the matplotlib axis that it is given."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_LONGEST_LABEL = 28


def plain(text: object) -> str:
    """A user's text as matplotlib must get it to show it literally, cut to fit beside a plot."""
    shown = "".join(letter if letter.isprintable() else " " for letter in str(text))
    if len(shown) > _LONGEST_LABEL:
        shown = f"{shown[: _LONGEST_LABEL // 2]}…{shown[1 - _LONGEST_LABEL // 2 :]}"
    return shown.replace("$", r"\$")


def plot_confusion(counts: ArrayLike, classes: Sequence[object], *, ax: Axes) -> None:
    """Draw a confusion matrix, each cell shaded by its share of the true class.

    Args:
        counts: `(n_classes, n_classes)`, indexed by the true class, then the predicted one.
        classes: Their names.
        ax: Where to draw.

    Examples:
        >>> from matplotlib.figure import Figure
        >>> plot_confusion([[9, 1], [0, 10]], ["normal", "outer"], ax=Figure().add_subplot())
    """
    counts = np.asarray(counts, dtype=float)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)
    edges = np.arange(len(classes) + 1) - 0.5
    ax.pcolormesh(edges, edges, shares, cmap="Blues", vmin=0, vmax=1.15, ec="white", lw=0.5)
    size = min(9.5, 100 / len(classes))
    for row, column in np.argwhere(counts):
        colour = "white" if shares[row, column] > 0.6 else "black"
        text = f"{counts[row, column]:.0f}"
        ax.text(column, row, text, ha="center", va="center", color=colour, size=size)
    names = [plain(name) for name in classes]
    ax.set_xticks(range(len(names)), names, rotation=40, ha="right", rotation_mode="anchor")
    ax.set_yticks(range(len(names)), names)
    ax.set(xlabel="Predicted", ylabel="True", ylim=(edges[-1], edges[0]))
    ax.tick_params(length=0, labelsize=min(9.5, 200 / len(classes)))
    ax.spines[:].set_visible(False)


def plot_curves(
    curves: Mapping[str, ArrayLike],
    *,
    ax: Axes,
    x: ArrayLike | None = None,
    xlabel: str = "Epoch",
    ylabel: str = "",
) -> None:
    """Draw named lines, such as training curves or a noise sweep.

    Args:
        curves: Each line's values, `(n,)`, by its name.
        ax: Where to draw.
        x: Where the values stand, `(n,)`; by default at 1, 2, 3...
        xlabel: The name of that axis.
        ylabel: The name of the values.

    Examples:
        >>> from matplotlib.figure import Figure
        >>> plot_curves({"loss": [0.9, 0.4, 0.2]}, ax=Figure().add_subplot())
    """
    lines = []
    for i, curve in enumerate(curves.values()):
        y = np.asarray(curve)
        steps = np.arange(1, y.size + 1) if x is None else np.asarray(x)
        marker = "osD^vP*"[i % len(COLOURS)] if y.size <= 20 else ""
        lines += ax.plot(steps, y, color=COLOURS[i % len(COLOURS)], lw=1.4, marker=marker, ms=4)
    if x is None:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.grid(alpha=0.25)
    if len(curves) > 1:
        ax.legend(lines, [plain(name) for name in curves])


def plot_shares(shares: Mapping[str, float], *, ax: Axes, xlabel: str) -> None:
    """Draw one bar per name, as a percentage.

    Args:
        shares: From 0 to 1, such as probabilities, by name.
        ax: Where to draw.
        xlabel: What they are shares of.

    Examples:
        >>> from matplotlib.figure import Figure
        >>> plot_shares({"normal": 0.1, "outer": 0.9}, ax=Figure().add_subplot(), xlabel="%")
    """
    percent = [100 * share for share in shares.values()]
    bars = ax.barh(range(len(shares)), percent, color=COLOURS[0], height=0.65)
    ax.bar_label(bars, fmt="%.1f", padding=3)
    ax.set_yticks(range(len(shares)), [plain(name) for name in shares])
    ax.set(xlabel=xlabel, xlim=(0, 110), xticks=range(0, 101, 20), ylim=(len(shares) - 0.5, -0.5))
    ax.tick_params(axis="y", length=0)
