import gc
import sys
import tracemalloc

import numpy as np
import pytest

from bearingfast import BearingfastError
from bearingfast.history import Watcher


def causes(blocks, **options):
    watcher = Watcher(sample_rate=12000, baseline=10, **options)
    return [watcher.judge(block).cause for block in blocks]


def test_a_stream_is_judged_as_a_route_of_its_blocks_is(take, follow):
    series = [take(db) for db in [0] * 12 + [4] * 4 + [9] * 4 + [0] * 4]
    watcher = Watcher(sample_rate=12000, baseline=10)
    blocks = [watcher.judge(recording.signal) for recording in series]
    assert [b.status for b in blocks] == [check.status for check in follow(series, gap=1).history]
    assert [b.time for b in blocks] == list(range(1, 25))
    assert [b.cause for b in blocks] == [None] * 14 + ["level"] * 8 + [None] * 2


def test_a_fault_is_named_where_speed_and_bearing_are_known(take):
    blocks = [take(0, "inner" if i >= 10 else ()).signal for i in range(13)]
    assert causes(blocks, rpm=1800, bearing="6205") == [None] * 12 + ["fault"]


def test_a_burst_every_third_second_raises_the_alarm(take):
    blocks = [take(20 * (i >= 10 and i % 3 == 1)).signal for i in range(22)]
    assert causes(blocks) == [None] * 16 + ["level"] * 6


def test_one_loud_block_raises_nothing_even_in_the_baseline(take):
    assert causes([take(20 * (i in (5, 12))).signal for i in range(16)]) == [None] * 16


@pytest.mark.parametrize("value", [0, np.nan])
def test_a_lasting_sensor_problem_raises_the_alarm(take, value):
    sound, dead = [take().signal for _ in range(11)], [np.full(12000, value)]
    assert causes(sound + 4 * dead + sound[:1]) == [None] * 13 + ["sensor"] * 2 + [None]


def test_a_short_baseline_has_short_blocks_and_a_slow_shaft_long_ones():
    assert Watcher(sample_rate=12000, baseline=2).length == 2400
    assert Watcher(sample_rate=12000, baseline=600).length == 12000
    assert Watcher(sample_rate=12000, baseline=600, rpm=60).length == 120_000


@pytest.mark.parametrize("baseline", [0, -1, 0.01, float("nan"), 1e9])
def test_an_impossible_baseline_is_refused(baseline):
    with pytest.raises(BearingfastError, match="`baseline` must be"):
        Watcher(sample_rate=12000, baseline=baseline)


def test_memory_does_not_grow_with_the_stream():
    rng, watcher = np.random.default_rng(0), Watcher(sample_rate=500, baseline=10)

    def held_after(seconds):
        for _ in range(seconds):
            watcher.judge(rng.standard_normal(500))
        gc.collect()
        sys._clear_type_cache()  # it keeps names that numpy looked up, as many as chance decides
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        before, after = held_after(100), held_after(300)
    finally:
        tracemalloc.stop()
    assert after - before < 20_000  # one block is 4,000 bytes
