"""What rolling without slip implies for a bearing's fault orders.

With Z balls, and r the ratio of ball to pitch diameter times the cosine of the contact angle:
cage = (1 - r) / 2, outer = Z cage, inner = Z - outer, ball = (1 / r - r) cos(angle).
"""

import math

from bearingfast.dsp.checks import number
from bearingfast.errors import BearingfastError
from bearingfast.physics.bearing_text import HOW

# The share of the pitch circle that the rolling elements fill, times the cosine of the contact
# angle. It is 0.6 in a 6203 and a 6205, less at a steep angle, and near 1 without a cage.
_FILL = (0.35, 0.95)
_MOST_RATIO = 0.4  # beyond it there is hardly room for a shaft
_STEEPEST_RADIAL = math.radians(45)  # steeper contact makes a thrust bearing
_ROUNDING = 0.051  # of a figure that is given to one decimal
_SLIP = 0.02  # by which measured orders may differ from the kinematic ones
_MOST_BALLS = 1000  # more than a slewing ring has


def ball_count(n_balls: float) -> int:
    """Return the number of rolling elements, or refuse it."""
    if number(n_balls, name="n_balls") % 1 or not 3 <= n_balls <= _MOST_BALLS:
        raise BearingfastError(
            f"n_balls must be a whole number from 3 to {_MOST_BALLS}, not {n_balls!r}"
        )
    return int(n_balls)


def agree(first: float, second: float) -> bool:
    """Whether rounding and slip explain the difference between two values of one order."""
    return math.isclose(first, second, rel_tol=_SLIP, abs_tol=_ROUNDING)


def possible_orders(n_balls: int, cage: float | None) -> dict[str, tuple[float, float]]:
    """The range of each fault order, in bearings of usual proportions."""
    small, large = (min(fill * math.sin(math.pi / n_balls), _MOST_RATIO) for fill in _FILL)
    ball = 1 / large - large, 1 / small - small
    if cage and (ratio := 1 - 2 * cage) >= small:
        ball = (1 / ratio - ratio) * math.cos(_STEEPEST_RADIAL), 1 / ratio - ratio
    slow, fast = (1 - large) / 2, (1 - small) / 2
    return {
        "inner": (n_balls * (1 - fast), n_balls * (1 - slow)),
        "outer": (n_balls * slow, n_balls * fast),
        "ball": ball,
        "cage": (slow, fast),
    }


def completed(orders: dict[str, float], n_balls: float) -> dict[str, float]:
    """Add the figures that follow from those given, and refuse any that contradict the rest."""
    inner, outer, cage = orders.get("inner"), orders.get("outer"), orders.get("cage")
    if (cage or 0) >= 1 or (inner or 2) <= 1 or max(inner or 0, outer or 0) > _MOST_BALLS:
        raise BearingfastError(
            "the cage order must be below 1 and the inner one above; "
            "give multiples of the shaft speed, not frequencies"
        )
    if inner and outer:
        n = ball_count(n_balls) if n_balls else round(inner + outer)
        if n < 3 or abs(inner + outer - n) > max(2 * _ROUNDING, _SLIP * n):
            raise BearingfastError(
                f"the inner and outer orders add up to {inner + outer:.4g}, but in any bearing "
                f"their sum is the number of balls{f' ({n})' if n_balls else ''}; check both, and "
                "give multiples of the shaft speed, not frequencies"
            )
    elif n_balls:
        n = ball_count(n_balls)
        if not orders:
            return {"n_balls": n}
        if not (inner or outer or cage):
            raise BearingfastError("the ball order needs a race's beside it; add inner or outer")
        outer = outer or (n - inner if inner else n * orders["cage"])
        inner = inner or n - outer
    else:
        raise BearingfastError(f"too little is known of it; {HOW}")
    if inner < outer:
        raise BearingfastError(
            f"the inner order ({inner:g}) is below the outer one ({outer:g}), "
            "which no bearing has; swap them"
        )
    ratio = (inner - outer) / (inner + outer)
    doubt = 2 * _ROUNDING / n
    if outer <= 0 or ratio - doubt > math.sin(math.pi / n):
        raise BearingfastError(
            f"inner={inner:g} and outer={outer:g} would take {n} balls too large to fit; check "
            "both, and give multiples of the shaft speed, not frequencies"
        )
    if cage and not agree(cage, (1 - ratio) / 2):
        raise BearingfastError(
            f"these races give a cage order of {(1 - ratio) / 2:.3g}, not {cage:g}; correct it, "
            "or leave it out"
        )
    if "ball" in orders:
        _check_ball(orders["ball"], n, ratio, doubt)
    return orders | {"inner": inner, "outer": outer, "cage": cage or (1 - ratio) / 2, "n_balls": n}


def _check_ball(ball: float, n_balls: int, ratio: float, doubt: float) -> None:
    """Tables list either the spin or twice the spin, and often do not say which."""
    least, most = ratio - doubt, ratio + doubt
    if least > 0 and ball > (1 + _SLIP) * (1 / least - least):
        raise BearingfastError(
            f"these races allow a ball order of at most {1 / ratio - ratio:.4g}, not {ball:g}; "
            f"if the table's figure is twice the spin already, give ball={ball / 2:g}"
        )
    if ball < (1 - _SLIP) * (1 - most**2) / math.sin(math.pi / n_balls):
        raise BearingfastError(
            f"a ball order of {ball:g} would take {n_balls} balls too large to fit; "
            f"if the table's figure is the spin itself, give bsf={ball:g}"
        )
