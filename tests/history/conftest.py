from dataclasses import replace
from itertools import count

import pytest

from bearingfast.datasets.simulator import simulate
from bearingfast.history import trend
from bearingfast.io import Recording

HOUR = 3600


@pytest.fixture
def take():
    """A new second of a simulated machine in g, `db` louder than its usual 0.06 g RMS."""
    seeds = count()

    def make(db=0.0, fault=(), *, snr_db=0, speed=1800, change=None, duration=1.0, **facts):
        x = simulate(fault, snr_db=snr_db, rpm=speed, duration=duration, seed=next(seeds))
        x = 0.05 * 10 ** (db / 20) * x
        return Recording(change(x) if change else x, 12000, **facts)

    return make


@pytest.fixture
def follow():
    """The trend of recordings `gap` seconds apart. A list in the list is one time's axes."""

    def run(recordings, gap=HOUR, **options):
        timed = [
            replace(axis, time=i * gap)
            for i, item in enumerate(recordings)
            for axis in (item if isinstance(item, list) else [item])
        ]
        (result,) = trend({"point": timed}, **options)
        return result

    return run


@pytest.fixture
def letters(follow):
    """The first letter of each status, as one word."""
    return lambda *args, **options: "".join(c.status[0] for c in follow(*args, **options).history)
