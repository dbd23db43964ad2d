"""When one channel's windows raise the alarm, and when they clear it."""

from collections import Counter, deque
from typing import Literal

Reason = Literal["fault", "unfamiliar", "level", "sensor"]

LASTING_SECONDS = 1.5
"""A knock has long rung out by then, and the alarm still comes within two seconds."""
_RAISING_SHARE = 0.7
_CLEARING_SHARE = 0.4
"""Apart from the raising share, so that a state near the limit does not flicker."""


class Alarm:
    """Takes each window's concern: a `Reason`, or None for one that is familiar and healthy.

    A known fault raises it after `n_agree` windows in a row. Anything else must last: it fills
    most of the last `n_lasting` windows, in any mixture, and the commonest concern is the reason.
    """

    def __init__(self, n_agree: int, n_lasting: int) -> None:
        self.reason: Reason | None = None
        self._n_agree, self._n_lasting = n_agree, max(n_lasting, n_agree)
        self._recent, self._counts = deque[Reason | None](), Counter[Reason | None]()
        self._in_a_row = 0

    def add(self, concern: Reason | None) -> Reason | None:
        """Why the alarm stands after this window, or None if it does not."""
        recent, counts = self._recent, self._counts
        self._in_a_row = self._in_a_row + 1 if recent and recent[-1] == concern else 1
        recent.append(concern)
        counts[concern] += 1
        if len(recent) > self._n_lasting:
            counts[recent.popleft()] -= 1
        agreed, share = self._in_a_row >= self._n_agree, 1 - counts[None] / len(recent)
        # A reason stands for as long as any recent window gives it.
        upheld = self.reason and counts[self.reason]
        if concern is None:
            if agreed and self.reason and (self.reason == "fault" or share < _CLEARING_SHARE):
                self.reason = None
                recent.clear()
                counts.clear()
        elif concern == "fault" and agreed:
            self.reason = "fault"
        elif len(recent) == self._n_lasting and share >= _RAISING_SHARE and not upheld:
            self.reason = max(filter(None, counts), key=counts.__getitem__)
        return self.reason
