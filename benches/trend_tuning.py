"""Repeats the choice of the one constant that was tuned, and checks it on runs that were left out.

python benches/trend_tuning.py
"""

import os
from pathlib import Path

import numpy as np
from trend_accuracy import BASELINE, load, peers, summary, warned

from bearingfast.history import track
from bearingfast.history.summary import follow

CANDIDATES = (0, 10, 20, 30, 40, 60)
MOST_EARLY = 0.2


def again(run, axes=(0, 1)):
    """Our warnings under the present constants, from the levels that were already measured."""
    channels = [(c.time, sample.channel) for c in run.ours.history for sample in c.samples]
    result = follow("run", [each for each in channels if each[1].place in axes], BASELINE)
    flags = dict(zip([check.time for check in result.history], warned(result), strict=True))
    return np.array([flags.get(check.time, False) for check in run.ours.history])


def show(title, runs, flags):
    early, warning = summary(runs, flags)
    print(f"{title}: {early:.1%} warned early, median warning {warning:g}")


def main():
    runs = list(load(Path(os.environ["BEARINGFAST_DATA"], "femto")).values())
    chosen, flags = track.PATIENCE, {}
    for track.PATIENCE in CANDIDATES:
        flags[track.PATIENCE] = [again(run) for run in runs]
        show(f"patience {track.PATIENCE}", runs, flags[track.PATIENCE])
    track.PATIENCE = chosen

    left_out = []
    for i in range(len(runs)):
        rest = {p: summary(np.delete(runs, i), own[:i] + own[i + 1 :]) for p, own in flags.items()}
        best = next((p for p, (early, _) in rest.items() if early <= MOST_EARLY), CANDIDATES[-1])
        left_out.append(flags[best][i])
    show("each run with the least patience that the other five allow", runs, left_out)

    alone = [(run, [axis]) for run in runs for axis in (0, 1)]
    twice = [run for run, _ in alone]
    show("one axis at a time", twice, [again(*each) for each in alone])
    factor = [peers(*each)["local outlier factor"] for each in alone]
    show("the local outlier factor, one axis at a time", twice, factor)


if __name__ == "__main__":
    main()
