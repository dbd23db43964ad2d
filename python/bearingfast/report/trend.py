"""The page for a planning meeting: all points ranked, then each that needs attention."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from bearingfast.errors import BearingfastError
from bearingfast.history import Trend
from bearingfast.history.result import WARNED, seconds, time_text
from bearingfast.history.track import Status
from bearingfast.io.channel import listing
from bearingfast.physics.bearing import part_names
from bearingfast.report.page import Page, Spark
from bearingfast.report.svg import STYLE
from bearingfast.report.trend_plots import plot_envelopes, plot_indicator, plot_waterfall

MOST_IN_DETAIL = 50
"""Points with plots, the worst first. More would make a page of over 10 MB."""

_COUNTED: dict[Status, str] = {
    "act": "to act on",
    "watch": "to watch",
    "skipped": "not measured",
    "baseline": "learning the baseline",
    "ok": "ok",
}
_MOST_PANELS = 4
_SPARK_DB = 12.0  # the least that a small line's height stands for, so that noise looks flat


def trend_page(
    trends: Sequence[Trend],
    title: str = "Trends",
    *,
    progress: Callable[[int, int], None] | None = None,
) -> Page:
    """The report on a route. Its spectra come from the recordings, which are read again.

    Args:
        trends: What `trend` returned.
        title: The page's heading.
        progress: Called with the number of points drawn, and their total.

    Returns:
        The page; `save` writes it.

    Examples:
        >>> from bearingfast.history import trend
        >>> from bearingfast.datasets.plant import simulate_plant
        >>> "fan" in trend_page(trend(simulate_plant(weeks=3))).html()
        True
    """
    page = Page(title, for_phones=False)
    counts = Counter(trend.status for trend in trends)
    tones = {trend.tone for trend in trends}
    times = [trend.history[-1].time for trend in trends if trend.history]
    noted = sum(bool(trend.notes) and trend.status not in WARNED for trend in trends)
    page.add_verdict(
        ", ".join(
            f"{counts[status]} {text}" for status, text in _COUNTED.items() if counts[status]
        ),
        f"{noted} with a note that deserves a look. "
        * bool(noted)
        + f"Each point is compared with its own baseline. The latest of "
        f"{sum(len(trend.history) for trend in trends):,} recordings is from "
        f"{time_text(max(times, key=seconds)) if times else 'an unknown time'}.",
        tone=next((tone for tone in ("bad", "unsure", "good") if tone in tones), "plain"),
    )
    attended = [i for i, trend in enumerate(trends) if trend.tone in ("bad", "unsure")]
    detailed = attended[:MOST_IN_DETAIL]
    page.add_table(
        ["Point", "Status", "Since", "Trend", "Why", "Growth"],
        map(_row, trends),
        "Worst first, with the time of the first warning. The small line follows what rose most, "
        "or else the RMS. Growth is no forecast: the life that is left cannot be told from it.",
        tones=[trend.tone for trend in trends],
        links=[f"point-{i}" * (i in detailed) for i in range(len(trends))],
    )
    if errors := [error for trend in trends for error in trend.errors]:
        page.add_verdict("Files that could not be used", listing(errors, 10), tone="unsure")
    if len(attended) > len(detailed):
        page.add_text(f"Only the {len(detailed)} worst points are drawn below.")
    for done, i in enumerate(detailed, 1):
        _add_point(page, trends[i], f"point-{i}")
        if progress:
            progress(done, len(detailed))
    return page


def _row(trend: Trend) -> list[object]:
    why = trend.reason
    if trend.status in WARNED:
        rose = [_damage(trend), str(trend.rises[0]) if trend.rises else "", trend.order]
        why = "; ".join(filter(None, [*rose, *trend.notes]))
    elif trend.tone == "good":
        why = ""
    since = "" if trend.since is None else time_text(trend.since).replace("-", "\u2011")
    return [trend.point, trend.status, since, _spark(trend), why, trend.growth]


def _damage(trend: Trend) -> str:
    return part_names(trend.faults) + " damage" * bool(trend.faults)


def _spark(trend: Trend) -> Spark:
    if not trend.leads:
        return Spark([])
    lead = trend.leads[0]
    levels = np.array([sample.levels[lead.indicator] for sample in lead.samples])
    times = np.array([seconds(time) for time in lead.times])
    times, levels = times[~np.isnan(levels)], levels[~np.isnan(levels)]
    parts = np.array_split(np.arange(levels.size), min(levels.size, 48))
    levels = np.array([np.median(levels[part]) for part in parts])
    low = levels.min() - max(_SPARK_DB - np.ptp(levels), 0) / 4
    heights = (levels - low) / max(levels.max() - low, _SPARK_DB)
    return Spark(heights, times[[part[-1] for part in parts]])


def _add_point(page: Page, trend: Trend, anchor: str) -> None:
    page.add_heading(trend.point, anchor=anchor)
    headline, *details = trend.lines()
    headline = headline.removeprefix(f"{trend.point}: ").capitalize()
    if repairs := [check.time for check in trend.history if check.repaired]:
        details.append(f"the baseline dates from the repair of {time_text(repairs[-1])}")
    said = " ".join(f"{text[0].upper()}{text[1:]}." for text in details)
    page.add_verdict(headline, said, tone=trend.tone)
    if not trend.leads:
        return
    leads = trend.leads[:_MOST_PANELS]
    with rc_context(STYLE):
        figure = Figure(figsize=(7, 0.4 + 1.15 * len(leads)), layout="constrained")
        axes = figure.subplots(len(leads), sharex=True, squeeze=False)[:, 0]
        for lead, ax in zip(leads, axes, strict=True):
            plot_indicator(lead, ax=ax)
            ax.label_outer()
        page.add_figure(
            figure, "Shaded: the baseline. Dashed: the limits to watch (amber) and to act (red)."
        )
    try:
        caption = "Spectra in dB, the oldest in front, in the colour of their status."
        with page.add_plot(caption, height=3.2) as ax:
            plot_waterfall(trend, ax=ax)
        caption = "The latest envelope spectrum over the baseline's. Impacts show as rows of lines."
        with page.add_plot(caption) as ax:
            plot_envelopes(trend, ax=ax)
    except BearingfastError as error:
        page.add_text(f"Some spectra cannot be drawn: {error}")
