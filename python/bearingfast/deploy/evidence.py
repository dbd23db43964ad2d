"""Class probabilities from a diagnosis, for a recording that the model does not know."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bearingfast.physics import Diagnosis
from bearingfast.physics.labels import HEALTHY, states_named

# The odds of any other class against one that the evidence points to.
_AGAINST_A_FAULT = 0.025
"""A named part has not been wrong on the development rigs, but they hold few bearings."""
_AGAINST_HEALTH = 0.08
"""Some damaged bearings show no sign, and are cleared."""
_AGAINST_A_GUESS = 0.7
"""Leaves a guess under 60% even between two classes: the bearing may well be sound."""


def weigh(
    probabilities: NDArray[np.float64], classes: Sequence[Any], diagnosis: Diagnosis
) -> NDArray[np.float64] | None:
    """Probabilities whose largest is a class that the evidence points to, if it points to any.

    Where several labels name the same part, such as its sizes, the model ranks them.
    """
    named = [states_named(label) for label in classes]
    parts = set().union(*named) - {HEALTHY}
    if not parts:
        return None
    if diagnosis.faults:
        found = set(diagnosis.faults)
        odds, chosen = _AGAINST_A_FAULT, _closest(named, found, diagnosis.faults)
        if not chosen.any():
            # No label has this part. Still, the answer must not be "healthy".
            odds, chosen = _AGAINST_A_GUESS, np.array([HEALTHY not in own for own in named])
    elif diagnosis.verdict == "no_fault_found" and {HEALTHY} in named:
        odds, chosen = _AGAINST_HEALTH, _closest(named, {HEALTHY}, [])
    elif diagnosis.evidence and (best := next((p for p in diagnosis.suspects if p in parts), None)):
        odds, chosen = _AGAINST_A_GUESS, _closest(named, {best}, [best])
    else:
        return None
    # The model has not heard this bearing, so it may rank the chosen classes but not be sure.
    rank = np.sqrt(probabilities / max(probabilities[chosen].max(), 1e-300)).clip(0.5, 1)
    weights = np.where(chosen, rank, odds)
    return weights / weights.sum()


def _closest(named: list[set[str]], states: set[str], in_turn: list[str]) -> NDArray[np.bool_]:
    """The classes that name just these states, or else one of them alone, or else among others."""
    choices = [[own == states for own in named]]
    choices += [[own == {state} for own in named] for state in in_turn]
    choices += [[state in own for own in named] for state in in_turn]
    return np.array(next(filter(any, choices), choices[0]))
