"""The README's figures are the saved results, or else those of the page that owns them."""

import json
import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[1] / "docs"
README = " ".join((DOCS.parent / "README.md").read_text("utf-8").split())


def saved(name):
    return json.loads((DOCS / "results" / f"{name}.json").read_text("utf-8"))


def test_the_ratio_is_the_one_at_equal_precision():
    assert f"VMD is {saved('kernels')['cases']['vmd[float64-1]']['ratio']:.0f} times" in README


@pytest.mark.parametrize(
    ("words", "part", "rig", "case", "test"),
    [
        ("{}% on CWRU's ten classes", "strict", "CWRU", "with speeds", "held out"),
        ("{}% in noise at -4 dB", "strict", "CWRU", "with speeds", "-4 dB"),
        ("{}% at other loads", "strict", "CWRU", "with speeds", "other conditions"),
        ("{}% when it is told", "strict", "SpectraQuest", "with speeds", "other conditions"),
        ("{}% when not", "strict", "SpectraQuest", "without", "other conditions"),
        ("at chance ({}%)", "by-bearing", "CWRU", "without", "per recording"),
        ("evidence instead ({}%)", "by-bearing", "CWRU", "with physics", "per recording"),
    ],
)
def test_the_models_accuracies(words, part, rig, case, test):
    accuracy = saved("accuracy")[part][rig][case]["tgcfn + experts"][test]["accuracy"]
    assert words.format(f"{round(accuracy, 1):g}") in README


@pytest.mark.parametrize(
    ("claim", "page", "row"),
    [
        (r"`trend` takes (\S+ s)", "trend", "| 10 points of 1,000 recordings |"),
        (r"a fit (\S+ s)", "training", "| `fit` on 280 windows"),
        (r"answers in (\S+ s)", "models", "| `predict` on one 10 s file"),
        (r"named in (\d+) of", "diagnose", "| CWRU's 44 clear faults: named"),
        (r"median (\d+) snapshots .*? during (\d+%)", "trend", "| `trend` |"),
        (r"factor gives (\d+) and (\d+%)", "trend", "| scikit-learn's local outlier factor |"),
    ],
)
def test_the_other_figures(claim, page, row):
    lines = (DOCS / f"{page}.md").read_text("utf-8").splitlines()
    [line] = [line for line in lines if line.startswith(row)]
    for figure in re.search(claim, README).groups():
        assert f"| {figure} " in line
