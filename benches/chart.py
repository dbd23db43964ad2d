"""Keep the figures of runs of test_kernels.py in docs/results/, and draw the chart from them.

python benches/chart.py [RUN.json ...]
"""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"
SAVED = DOCS / "results/kernels.json"


def updated(saved, run):
    """`saved`, with the cases of a run that pytest-benchmark wrote, to four digits."""
    cpu = run["machine_info"]["cpu"]
    cases = {case["name"].removeprefix("test_"): case["extra_info"] for case in run["benchmarks"]}
    cases = json.loads(json.dumps(cases), parse_float=lambda text: float(f"{float(text):.4g}"))
    return {"machine": f"{cpu['brand_raw']}, {cpu['count']} cores", "cases": saved["cases"] | cases}


def chart(cases):
    cases = sorted((case for case in cases if case.get("label")), key=lambda case: case["ratio"])
    ratios = [case["ratio"] for case in cases]
    figure = Figure(figsize=(8.5, 2.9), layout="constrained")
    axis = figure.subplots()
    lengths = [ratio - 1 for ratio in ratios]
    bars = axis.barh([case["label"] for case in cases], lengths, left=1, color="#2a6f97")
    labels = [
        f"{ratio:.{0 if ratio >= 10 else 1}f}\N{MULTIPLICATION SIGN} {case['peer']}"
        for case, ratio in zip(cases, ratios, strict=True)
    ]
    axis.bar_label(bars, labels, padding=4)
    axis.set(xscale="log", xlim=(1, 10 * max(ratios)))
    axis.set_xticks([1, 10, 100, 1000], ["1", "10", "100", "1,000"])
    axis.set_xlabel("Times faster than the fastest other package, one thread each (log scale)")
    axis.spines[["top", "right"]].set_visible(False)
    axis.tick_params(axis="y", length=0)
    return figure


if __name__ == "__main__":
    saved = json.loads(SAVED.read_text()) if SAVED.exists() else {"cases": {}}
    for path in sys.argv[1:]:
        saved = updated(saved, json.loads(Path(path).read_text()))
    SAVED.write_text(json.dumps(saved, indent=1) + "\n")
    chart(saved["cases"].values()).savefig(DOCS / "images/speed.png", dpi=130)
