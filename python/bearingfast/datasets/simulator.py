"""Simulated vibration of a machine with a sound or a damaged rolling bearing."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bearingfast.dsp.checks import as_real, integer, number
from bearingfast.errors import BearingfastError
from bearingfast.physics.bearing import FAULTS, Bearing
from bearingfast.physics.checks import positive

MAX_SAMPLES = 50_000_000

_RESONANCES = np.array([1500.0, 2400.0, 3300.0, 4200.0])  # Hz, of machine 0
_DAMPING = 0.04
# Each part reaches the sensor by its own path, and so rings the resonances in its own proportions.
_PATHS = {
    "inner": (0.2, 1.0, 0.5, 0.2),
    "outer": (0.1, 0.2, 1.0, 0.4),
    "ball": (0.3, 0.1, 0.3, 1.0),
    "cage": (1.0, 0.3, 0.1, 0.3),
    "knocks": (0.7, 0.7, 0.5, 0.5),
}
_SHAFT_HARMONICS = (0.7, 0.35, 0.2)
_MESH_HARMONICS = (3.0, 1.5)
_RUNOUT = 0.3  # the share by which a gear's mesh swells
_BELT_WANDER = 0.0005  # of a period, added up from one knock to the next
_PULSE = 0.05  # of the way from one mark to the next
_JITTER = 0.005  # of a period, added up from one impact to the next
_LEAD_IN = 0.05  # seconds, in which the ringing that wraps around the transform dies away


def simulate(
    faults: str | Iterable[str] = (),
    *,
    duration: float = 1.0,
    sample_rate: float = 12000.0,
    rpm: ArrayLike = 1800.0,
    bearing: Bearing | str = "6205",
    snr_db: float = 0.0,
    slip: float = 0.005,
    machine: int = 0,
    knocks: float = 0.0,
    gear_teeth: int = 0,
    ball_pass: float = 0.0,
    seed: int = 0,
) -> NDArray[np.float64]:
    """Simulate the acceleration of a machine with a sound or a damaged bearing.

    Each fault strikes at its fault frequency with random slip, harder in the load zone, and rings
    the machine's resonances (1.5 to 4.2 kHz; what lies above half the sample rate is lost).
    Three shaft harmonics and white noise are added.

    Args:
        faults: None, one or several of "inner", "outer", "ball" and "cage".
        duration: In seconds.
        sample_rate: In Hz.
        rpm: One speed, or speeds at equal steps from the start to the end, such as `[900, 1800]`
            for a run-up. The resonances stay where they are.
        bearing: A `Bearing`, or text that `Bearing.parse` reads.
        snr_db: The power of each fault's impacts, and of the knocks, over that of the noise.
        slip: The share by which the cage lags its nominal speed, 0 to 0.1.
        machine: 0, or another number for a machine with other resonances.
        knocks: Blows per turn that are not the bearing's: the two valves of a belt-driven
            compressor, which close in turn and a little unlike each other.
        gear_teeth: Of a gear on the shaft. Its mesh gives two tones, which swell once per turn.
        ball_pass: The share by which the noise's amplitude swells as each ball passes, 0 to 1.
            At 0.35 it gives the shallow lines that sound bearings show at the outer race's rate.
        seed: Fixes the noise, the phases and the timing of the impacts.

    Returns:
        Shape `(duration * sample_rate,)`, in units of the noise's standard deviation.

    Raises:
        BearingfastError: For an unknown fault, one whose rate the bearing lacks, a value out of
            its range, or more than 50 million samples.

    Examples:
        >>> simulate(["inner", "outer"], duration=2, rpm=[1500, 1800]).shape
        (24000,)
    """
    bearing = Bearing.parse(bearing)
    names = [faults] if isinstance(faults, str) else list(faults)
    for name in names:
        if name not in FAULTS:
            raise BearingfastError(f"unknown fault {name!r}; choose from {', '.join(FAULTS)}")
    orders = bearing.orders
    if missing := {*names, "outer"} - orders.keys():
        raise BearingfastError(f"bearing {bearing} has no {min(missing)} order; give its geometry")
    if not (abs(snr_db) <= 200 and 0 <= slip <= 0.1 and 0 <= ball_pass <= 1):
        raise BearingfastError(
            "`snr_db` must be -200 to 200, `slip` 0 to 0.1 and `ball_pass` 0 to 1, "
            f"not {snr_db!r}, {slip!r} and {ball_pass!r}"
        )
    knocks = number(knocks, name="`knocks`", zero=True)
    gear_teeth = integer(gear_teeth, name="`gear_teeth`", least=0)
    turns = _turns(rpm, duration, sample_rate, max(orders["inner"], knocks, gear_teeth))
    n = round(duration * sample_rate)
    angle = turns[-n:] - turns[-n]

    rng = np.random.default_rng(seed)
    signal = rng.standard_normal(n)
    if ball_pass:
        passing = np.cos(np.pi * orders["outer"] * (1 - slip) * angle) ** 8
        signal *= 1 + ball_pass * passing
    for harmonic, amplitude in enumerate(_SHAFT_HARMONICS, 1):
        signal += amplitude * np.sin(2 * np.pi * (harmonic * angle + rng.random()))
    resonances = _RESONANCES / sample_rate
    if machine:
        resonances = resonances * np.random.default_rng(machine).uniform(0.6, 1.3, resonances.size)
    for name in names + ["knocks"] * bool(knocks):
        if name == "knocks":
            times, forces = _knocks(knocks, turns[-1], rng)
        else:
            times, forces = _impacts(name, orders, slip, turns[-1], rng)
        samples = np.interp(times, turns, np.arange(turns.size))
        ringing = _ring(samples, forces, resonances, _PATHS[name], turns.size)[-n:]
        signal += 10 ** (snr_db / 20) * ringing / (math.sqrt(np.mean(ringing**2)) or 1)
    for harmonic, amplitude in enumerate(_MESH_HARMONICS * bool(gear_teeth), 1):
        if harmonic * (gear_teeth + 1) * np.diff(turns).max() < 0.5:
            swelling = 1 + _RUNOUT * np.sin(2 * np.pi * angle)
            signal += amplitude * swelling * np.sin(2 * np.pi * harmonic * gear_teeth * angle)
    return signal


def simulate_tach(
    rpm: ArrayLike = 1800.0,
    *,
    duration: float = 1.0,
    sample_rate: float = 12000.0,
    pulses_per_turn: int = 1,
    missed: float = 0.0,
    doubled: float = 0.0,
    seed: int = 0,
) -> NDArray[np.float64]:
    """Simulate the tachometer of the machine that `simulate` gives for the same first arguments.

    Args:
        rpm: One speed, or speeds at equal steps from the start to the end.
        duration: In seconds.
        sample_rate: In Hz.
        pulses_per_turn: Marks on the shaft.
        missed: The share of the pulses that are lost.
        doubled: The share that are followed by a false one, at a random place before the next.
        seed: Fixes those, and the noise.

    Returns:
        Shape `(duration * sample_rate,)`: pulses from 0 to 5, with a little noise.

    Raises:
        BearingfastError: For a value out of its range, or pulses shorter than a sample.

    Examples:
        >>> int((np.diff(simulate_tach(600) > 2.5) > 0).sum())  # ten pulses, two edges each
        20
    """
    per_turn = integer(pulses_per_turn, name="`pulses_per_turn`")
    if not (0 <= missed <= 1 and 0 <= doubled <= 1):
        raise BearingfastError(f"`missed` and `doubled` must be 0 to 1, not {missed} and {doubled}")
    turns = _turns(rpm, duration, sample_rate, per_turn / _PULSE / 2)
    turns = turns[-round(duration * sample_rate) :]
    counts, phases = np.divmod(per_turn * (turns - turns[0]) + 0.5, 1)
    rng = np.random.default_rng(seed)
    lost, twice, place = rng.random((3, int(counts[-1]) + 1))[:, counts.astype(np.intp)]
    late = phases - (2 + place * (1 / _PULSE - 4)) * _PULSE
    high = (phases < _PULSE) & (lost >= missed) | (late >= 0) & (late < _PULSE) & (twice < doubled)
    return 5.0 * high + 0.05 * rng.standard_normal(turns.size)


def _turns(
    rpm: ArrayLike, duration: float, sample_rate: float, order: float
) -> NDArray[np.float64]:
    """The shaft's angle at each sample, from the lead-in on. `order` has to fit the rate."""
    size = positive("duration", duration) * positive("sample_rate", sample_rate)
    if size < 1 or size + _LEAD_IN * sample_rate > MAX_SAMPLES:
        raise BearingfastError(
            f"{duration:g} s at {sample_rate:g} Hz is {size:g} samples; "
            f"the simulator makes 1 to {MAX_SAMPLES:,}"
        )
    speeds = as_real(np.ravel(rpm), name="rpm").astype(np.float64)
    steps = speeds / 60 / sample_rate
    if speeds.min() <= 0:
        raise BearingfastError(f"`rpm` must be above 0, not {speeds.min():g}")
    if steps.max() * order >= 0.5:
        raise BearingfastError(
            f"{sample_rate:g} Hz is too low a sample rate for {speeds.max():g} rpm"
        )
    samples = np.arange(-math.ceil(_LEAD_IN * sample_rate), round(size))
    if steps.size == 1:
        return steps * np.arange(samples.size)
    steps = np.interp(samples, np.linspace(0, size, steps.size), steps)
    return steps.cumsum() - steps[0]


def _knocks(
    order: float, turns: float, rng: np.random.Generator
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The times, in turns of the shaft, and the forces of two valves' blows."""
    count = math.ceil(1.1 * turns * order) + 2
    times = (np.cumsum(1 + _BELT_WANDER * rng.standard_normal(count)) - rng.random()) / order
    forces = 1 + 0.1 * rng.standard_normal(count)
    forces[::2] *= rng.uniform(0.5, 1)
    inside = (times >= 0) & (times < turns)
    return times[inside], forces[inside]


def _impacts(
    fault: str, orders: dict[str, float], slip: float, turns: float, rng: np.random.Generator
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The times, in turns of the shaft, and the forces of one fault's impacts."""
    # A lagging cage brings the balls past the outer race less often, and the inner race more often.
    lagged = orders[fault] * (1 - slip)
    order = orders["inner"] + orders["outer"] * slip if fault == "inner" else lagged
    count = math.ceil(1.1 * turns * order) + 2
    times = (np.cumsum(1 + _JITTER * rng.standard_normal(count)) - rng.random()) / order
    times = times[(times >= 0) & (times < turns)]
    forces = 1 + 0.15 * rng.standard_normal(times.size)
    # Damage that rides on the shaft or in the cage passes through the load zone once per turn.
    passes = {"inner": 1.0, "ball": orders["cage"] * (1 - slip)}.get(fault)
    if passes:
        load = np.maximum(np.cos(2 * np.pi * (passes * times + rng.random())), 0)
        forces *= 0.25 + 0.75 * load
    if fault == "ball":
        forces[::2] *= 0.7  # the blow against the inner race has the longer way to the sensor
    return times, forces


def _ring(
    times: NDArray[np.float64],
    forces: NDArray[np.float64],
    resonances: NDArray[np.float64],
    gains: tuple[float, ...],
    n: int,
) -> NDArray[np.float64]:
    """The response to impacts at `times` (samples) of resonances in cycles per sample."""
    # On a grid of half samples, each impact shared between its neighbours, so that none aliases.
    index, share = np.divmod(2 * times, 1)
    train = np.bincount(index.astype(int), forces * (1 - share), 2 * n + 2)
    train += np.bincount(index.astype(int) + 1, forces * share, 2 * n + 2)
    frequencies = np.fft.rfftfreq(n)
    response = np.zeros(frequencies.size, complex)
    for resonance, gain in zip(resonances, gains, strict=True):
        ratio = frequencies / resonance
        response += gain * 1j * ratio / (1 - ratio**2 + 2j * _DAMPING * ratio)
    return np.fft.irfft(np.fft.rfft(train[: 2 * n])[: frequencies.size] * response, n)
