import pytest
from scipy import constants

from bearingfast import BearingfastError
from bearingfast.io.units import parse_unit

SPELLINGS = {
    ("g", "acceleration", constants.g): ["G", "[g]", "g's", "gn", "g-force"],
    ("mg", "acceleration", constants.g / 1000): ["mG", "milli-g"],
    ("m/s2", "acceleration", 1): [
        "m/s²",
        "m/s^2",
        "m/s**2",
        "m/s/s",
        "m s^-2",
        "m·s⁻²",
        "m/sec2",
        "mps2",
    ],
    ("mm/s", "velocity", 1e-3): ["mm/sec", "MM/S", "mm s-1", "mm_s", "millimetres per second"],
    ("in/s", "velocity", constants.inch): ["ips", "inch/s", "in/sec"],
    ("um/s", "velocity", 1e-6): ["µm/s", "μm/s"],
}


@pytest.mark.parametrize(("expected", "spellings"), SPELLINGS.items())
def test_every_spelling_gives_the_canonical_unit(expected, spellings):
    for unit in map(parse_unit, [expected[0], *spellings]):
        assert (unit.name, unit.quantity, unit.to_si) == pytest.approx(expected)


@pytest.mark.parametrize("spelling", ["V", "mV/g", "kg", "mm", "ms", "g²/Hz", "", 9.81])
def test_other_units_are_refused(spelling):
    with pytest.raises(BearingfastError, match="no known acceleration or velocity"):
        parse_unit(spelling)
