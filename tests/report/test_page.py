import re
from base64 import b64decode
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure

from bearingfast import BearingfastError, Recording, diagnose
from bearingfast.datasets.simulator import simulate
from bearingfast.report.diagnosis import DiagnosisReport
from bearingfast.report.page import Page, Spark
from bearingfast.report.plots import plot_confusion, plot_curves, plot_shares
from bearingfast.report.signal_plots import (
    plot_envelope,
    plot_modes,
    plot_orders,
    plot_spectrum,
    plot_waveform,
)

LABELS = ["<b>x</b>", r"$\nosuch$", "_hidden", "内圈", "=1+1", "{{ 7 * 7 }}"]


def texts_of_pictures(html):
    pictures = re.findall(r'<img src="data:image/svg\+xml;base64,([^"]+)"', html)
    return [set(ElementTree.fromstring(b64decode(p)).itertext()) for p in pictures]


def page_for(x):
    report = DiagnosisReport()
    result = diagnose(x, sample_rate=12000, rpm=1800, bearing="6205")
    report.add("<i>pump</i>.csv", Recording(np.asarray(x), 12000), result)
    return report.page().html()


@pytest.fixture
def ax():
    return Figure().add_subplot()


def test_users_text_stays_text_in_every_block():
    text = '<b title="x">{{ 7 * 7 }}'
    page = Page(text)
    page.add_heading(text)
    page.add_text(text)
    page.add_verdict(text, text)
    page.add_table([text], [[text]], text)
    page.add_figure(Figure(figsize=(1, 1)), text)
    html = page.html()
    assert "<b " not in html
    assert html.count("&lt;b title=&#34;x&#34;&gt;{{ 7 * 7 }}") == 11


@pytest.mark.filterwarnings("error")
def test_users_text_stays_text_in_every_plot():
    page = Page("")
    with page.add_plot(width=5, height=5) as ax:
        plot_confusion(np.eye(7), [*LABELS, "a\0b" * 99], ax=ax)
    with page.add_plot(width=5) as ax:
        plot_curves({label: [1, 2] for label in LABELS}, ax=ax)
    with page.add_plot(width=5) as ax:
        plot_shares(dict.fromkeys(LABELS, 0.5), ax=ax, xlabel="")
    assert [set(LABELS) <= texts for texts in texts_of_pictures(page.html())] == [True] * 3


def test_a_diagnosis_leads_with_its_verdict_and_loads_nothing():
    html = page_for(simulate("inner", snr_db=10))
    parts = ["Inner race fault", "Envelope spectrum", "Spectrum", "Waveform", "VMD modes"]
    assert sorted(parts, key=html.index) == parts
    assert "<i>" not in html
    assert set(re.findall(r'(?:src|srcset|href)="(\w+)', html)) == {"data"}
    assert any(text.startswith("Inner race 162.") for text in texts_of_pictures(html)[0])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("x", [np.zeros(12000), [1.0], np.arange(5.0)])
def test_a_recording_that_cannot_be_judged_still_gets_its_page(x):
    assert 'class="verdict unsure"' in page_for(x)


def test_a_long_waveform_keeps_its_peaks_in_few_points(ax):
    x = np.zeros(10**6)
    x[[123_457, 900_001]] = 5, -7
    plot_waveform(x, sample_rate=1000, ax=ax)
    time, level = ax.lines[0].get_data()
    assert level.size < 2000
    assert (level.max(), level.min()) == (5, -7)
    assert time[level.argmax()] == pytest.approx(123.457, abs=1.2)


def test_tones_appear_at_their_frequencies(ax):
    time = np.arange(2400) / 12000
    x = np.sin(2 * np.pi * 500 * time) + 2 * np.sin(2 * np.pi * 3000 * time)
    plot_spectrum(x, sample_rate=12000, ax=ax)
    frequencies, levels = ax.lines[0].get_data()
    assert frequencies[levels.argmax()] == pytest.approx(3000, abs=14)
    assert levels.max() == pytest.approx(2**0.5, rel=0.01)
    ax.clear()
    plot_modes(x, sample_rate=12000, ax=ax, n_modes=2)
    centres = [float(label.get_text().split()[0]) for label in ax.get_yticklabels()]
    assert centres == pytest.approx([500, 3000], abs=10)


def test_an_envelope_that_was_not_measured_is_refused(ax):
    with pytest.raises(BearingfastError, match="no envelope"):
        plot_envelope(diagnose([1, 2], sample_rate=12000, rpm=1800, bearing="6205"), ax=ax)


def test_the_orders_spectrum_reads_in_mm_per_second_with_the_shaft_marked(ax):
    tone = 0.1 * np.sin(2 * np.pi * 49.3 * np.arange(48000) / 12000)
    plot_orders(tone + 1, sample_rate=12000, rpm=1479, ax=ax, unit="g")
    frequencies, levels = ax.lines[-1].get_data()
    assert np.nanmax(levels) == pytest.approx(980.665 / (2 * np.pi * 49.3) / 2**0.5, rel=0.015)
    assert frequencies[np.nanargmax(levels)] == pytest.approx(49.3, abs=0.6)
    assert [text.get_position()[0] for text in ax.texts] == pytest.approx(24.65 * np.arange(1, 11))


def test_the_envelope_spectrum_reads_in_the_signals_unit(ax):
    x = simulate("outer", duration=2, snr_db=10)
    result = diagnose(x, sample_rate=12000, rpm=1800, bearing="6205", unit="g")
    plot_envelope(result, ax=ax, signal=x, sample_rate=12000)
    shown, spectrum = result.evidence[0], np.fft.fft(x)
    hz = np.fft.fftfreq(x.size, 1 / 12000)
    envelope = np.abs(np.fft.ifft(2 * spectrum * (hz >= shown.band[0]) * (hz < shown.band[1])))
    lines = np.abs(np.fft.rfft(envelope - envelope.mean(), 8 * x.size)) * 2**0.5 / x.size
    assert ax.get_ylabel() == "g RMS"
    assert ax.lines[-2].get_ydata()[0] == pytest.approx(lines.max(), rel=0.2)


def test_a_shortened_line_keeps_its_shape():
    page, y = Page(""), np.random.default_rng(0).normal(size=100)
    with page.add_plot(width=5) as ax:
        ax.plot(y)
    svg = b64decode(re.search(r"base64,([^\"]+)", page.html())[1]).decode()
    steps = np.array(re.findall(r"-?[\d.]+", re.search(r' d="m([^"]+)', svg)[1]), float)
    assert np.corrcoef(steps[1::2].cumsum(), y)[0, 1] < -0.9999


def test_a_small_line_fills_its_cell_and_skips_gaps():
    assert Spark([0, np.nan, 2], [5, 6, 9]).points == "2,22 2,22 98,2 98,2"
    assert Spark([np.nan]).points == ""
