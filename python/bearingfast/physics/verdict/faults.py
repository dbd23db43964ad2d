"""The evidence for each fault: its best comb that no other source accounts for."""

from dataclasses import dataclass

import numpy as np

from bearingfast.physics.checks import Floats
from bearingfast.physics.combs import FAINT, OVERTONES, THRESHOLD, Combs, comb_depth, find_combs
from bearingfast.physics.envelope import HARMONICS
from bearingfast.physics.spectra import STRONG_IMPACTS, Spectra
from bearingfast.physics.verdict.result import DEEP, Evidence, Pattern
from bearingfast.physics.verdict.sources import Source, Sources

# The balls of a sound bearing also swell its noise as they pass, regularly but gently. Damage
# gives impacts, which are deep, or else sharp: rare and high.
_SHARP = 5.0  # dB: as good as the full depth

# A ball strikes one race harder than the other. Its damage also swells and fades once per turn of
# the cage, which gives the first few harmonics: only sharp blows, with many, speak for the cage.
_TEETH = {
    "inner": (OVERTONES, 1),
    "outer": (OVERTONES, 1),
    "ball": ((2, 3, 4, 0.5), 1),
    "cage": (tuple(range(2, 9)), 5),
}
_LOOKED_AT = 12  # combs per fault


@dataclass(frozen=True)
class Finding:
    """What the spectra say of one fault.

    Attributes:
        evidence: Its best comb.
        impacts: Whether that is clear, and deep or sharp as impacts are.
        source: The source that is this comb, if it is strong enough to be one.
        hidden: A harmless source that accounts for a clear comb at this fault's frequency.
    """

    evidence: Evidence
    impacts: bool
    source: Source | None
    hidden: Source | None


def examine(sources: Sources, fault: str) -> Finding:
    """Weigh the combs within slip of one fault's frequency."""
    spectra, (low, high) = sources.spectra, sources.span(fault)
    overtones, needed = _TEETH[fault]
    combs = find_combs(spectra, low, high, overtones=overtones, needed=needed)[:_LOOKED_AT]
    order = sum(sources.orders[fault]) / 2
    expected = order * sources.shaft.speed
    own = next((source for source in sources.found if source.fault == fault), None)
    before = sources.found[: next((i for i, s in enumerate(sources.found) if s is own), None)]
    harmless = [source for source in sources.found if source.cause]
    clear = [source for source in before if not source.cause and source.score >= THRESHOLD]
    known = sources.explain(combs, harmless + clear)
    hidden = None
    if known[:1].any() and combs.scores[0] >= THRESHOLD:
        hidden = next((s for s in harmless if sources.explain(combs[:1], [s])[0]), None)
    combs = combs[~known]
    if not len(combs):
        combs = Combs.at(expected)

    pattern = describe(sources, combs)
    sidebands: tuple[float, ...] = ()
    if own and own.spacings and fault in ("inner", "ball"):
        offsets = own.spacings[-(fault == "ball")] * np.array([-1, 1])
        sidebands = _clear(spectra, combs, np.add.outer(pattern.harmonics, offsets).ravel())
    evidence = Evidence(**vars(pattern), fault=fault, expected=expected, sidebands=sidebands)
    # A sound ball or cage has no lines of its own, and a damaged one may strike only now and then.
    share = 1 if fault in ("inner", "outer") else 0.5 * (spectra.sharpest < STRONG_IMPACTS)
    return Finding(evidence, are_impacts(pattern, share), own, hidden)


def are_impacts(pattern: Pattern, share: float = 1) -> bool:
    """Whether a comb is clear, and has this `share` of the depth or sharpness of impacts."""
    return pattern.score >= THRESHOLD and pattern.depth / DEEP + pattern.sharpness / _SHARP >= share


def describe(sources: Sources, combs: Combs) -> Pattern:
    """The first comb, as users see it."""
    spectra = sources.spectra
    frequency, band = float(combs.frequencies[0]), combs.views[0] % len(spectra.bands)
    return Pattern(
        score=float(combs.scores[0]),
        depth=comb_depth(spectra, frequency, sources.shaft.speed),
        sharpness=float(spectra.sharpness[band]),
        band=spectra.edges(band),
        frequency=frequency,
        harmonics=_clear(spectra, combs, frequency * np.arange(1, HARMONICS + 1)),
        envelope=spectra.views[band].copy(),
        step=spectra.step,
        axis=spectra.bands[band].axis,
    )


def _clear(spectra: Spectra, combs: Combs, frequencies: Floats) -> tuple[float, ...]:
    """Those at which the first comb's band has a line, sharp or smeared."""
    view, columns = combs.views[0], spectra.columns(frequencies)
    heights = np.maximum(
        spectra.views[view, columns], spectra.views[view % len(spectra.bands), columns]
    )
    return tuple(frequencies[heights >= 10 ** (FAINT / 10)].tolist())
