"""Everything that is measured on the way to a verdict, in the order in which it is."""

from dataclasses import dataclass, replace

from bearingfast.physics.bearing import Bearing
from bearingfast.physics.combs import FAINT, THRESHOLD, Combs, find_combs
from bearingfast.physics.envelope import Demodulator
from bearingfast.physics.spectra import STRONG_IMPACTS, Spectra
from bearingfast.physics.speed.follow import follow_speed
from bearingfast.physics.speed.search import Shaft, find_shaft
from bearingfast.physics.speed.track import SpeedTrack

_SLOWEST_IMPACTS = 0.15  # per turn: a belt's joint, or a gear with five times the teeth
_NEAR = 0.33  # orders: the surroundings of a line, short of its nearest sideband
_LEAST_LINE = 30.0  # in height: the shape of a lower one is chance
_GATHERED = 0.8  # of what stands in those surroundings lies in the line, if the speed is steady
_SMEARED = 5.0  # dB
_WORTH_FOLLOWING = 2.0  # support, or dB


@dataclass(frozen=True)
class Analysis:
    """A recording's spectra, their combs, the shaft, and its speed over time if that moved."""

    spectra: Spectra
    combs: Combs
    shaft: Shaft
    track: SpeedTrack | None


def analyse(
    source: Demodulator, given: Shaft, bearing: Bearing | None, tach: SpeedTrack | None, wide: bool
) -> Analysis:
    """Take the speed as steady, or from `tach`; where lines are smeared, try following it."""

    def along(track: SpeedTrack | None) -> Analysis:
        spectra = Spectra.of(source, track)
        end = spectra.top.size * spectra.step / 2
        combs = find_combs(spectra, _SLOWEST_IMPACTS * given.slowest, end, least=FAINT)
        shaft = given if tach else find_shaft(spectra, combs, bearing, given, wide=wide)
        return Analysis(spectra, combs, shaft, track)

    plain = along(tach)
    if tach or _steady(plain) or not (shares := follow_speed(source, plain.spectra)):
        return plain
    followed = along(shares)
    if _clarity(followed) < _clarity(plain) + _WORTH_FOLLOWING:
        return plain
    return replace(followed, track=SpeedTrack(shares.times, shares.rpm * 60 * followed.shaft.speed))


def _clarity(analysis: Analysis) -> float:
    return analysis.shaft.support + analysis.combs.scores.max(initial=FAINT)


def _steady(analysis: Analysis) -> bool:
    """Whether the first harmonics of the strongest comb, or else of the shaft, are narrow lines."""
    spectra, combs, shaft = analysis.spectra, analysis.combs, analysis.shaft
    if not shaft.measured:
        return False
    row, frequency = spectra.direct, shaft.speed
    # The faster a comb, the sooner a drift shows in it.
    fast = combs[(combs.scores >= THRESHOLD) & (combs.frequencies > 2.1 * shaft.speed)]
    if len(fast):
        row, frequency = spectra.views[fast.views[0] % len(spectra.bands)], fast.frequencies[0]
    if spectra.sharpest >= STRONG_IMPACTS and fast.scores.max(initial=0) < THRESHOLD + _SMEARED:
        return False  # strong impacts at a steady rate would give a clearer comb

    def within(column: float, reach: float) -> float:
        heights = row[max(round(column - reach), 0) : round(column + reach) + 1]
        return float(heights[heights > 5].sum())

    near = _NEAR * shaft.speed / spectra.step
    columns = [harmonic * frequency / spectra.step for harmonic in (1, 2, 3)]
    lines = [(within(c, 2.5 + 0.001 * c), within(c, min(near, 8 + 0.04 * c))) for c in columns]
    return all(line >= _GATHERED * around for line, around in lines if around > _LEAST_LINE)
