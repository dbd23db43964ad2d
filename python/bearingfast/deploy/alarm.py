"""When one channel's windows raise the alarm, and when they clear it."""

from collections import Counter, deque
from typing import Literal

Reason = Literal["fault", "unfamiliar", "level", "sensor"]

LASTING_SECONDS = 1.5
"""A knock has long rung out by then, and the alarm still comes within two seconds."""
_RAISING_SHARE = 0.7
_CLEARING_SHARE = 0.4
"""Apart from the raising share, so that a state near the limit does not flicker."""
_PATIENCE = 4
"""A fault that shows for half of each turn never reaches the raising share. It alarms once it has
kept up the clearing share for this many times `LASTING_SECONDS`, which no few knocks do."""


class Alarm:
    """Takes each window's concern: a `Reason`, or None for one that is familiar and healthy.

    A known fault raises it after `n_agree` windows in a row. Anything else must last: it fills
    most of the last `n_lasting` windows, or a good part of them for much longer. Concerns count
    in any mixture, and the commonest is the reason.
    """

    def __init__(self, n_agree: int, n_lasting: int) -> None:
        self.reason: Reason | None = None
        self._n_agree, self._n_lasting = n_agree, max(n_lasting, n_agree, 2)
        self._recent, self._counts = deque[Reason | None](), Counter[Reason | None]()
        self._in_a_row = self._n_doubtful = 0

    def add(self, concern: Reason | None) -> Reason | None:
        """Why the alarm stands after this window, or None if it does not."""
        recent, counts = self._recent, self._counts
        self._in_a_row = self._in_a_row + 1 if recent and recent[-1] == concern else 1
        recent.append(concern)
        counts[concern] += 1
        if len(recent) > self._n_lasting:
            counts[recent.popleft()] -= 1
        agreed, share = self._in_a_row >= self._n_agree, 1 - counts[None] / len(recent)
        self._n_doubtful = self._n_doubtful + 1 if share >= _CLEARING_SHARE else 0
        lasts = share >= _RAISING_SHARE or self._n_doubtful >= _PATIENCE * self._n_lasting
        # A reason stands for as long as any recent window gives it.
        upheld = self.reason and counts[self.reason]
        if concern is None:
            if agreed and self.reason and (self.reason == "fault" or share < _CLEARING_SHARE):
                self.reason = None
                recent.clear()
                counts.clear()
                self._n_doubtful = 0
        elif concern == "fault" and agreed:
            self.reason = "fault"
        elif len(recent) == self._n_lasting and lasts and not upheld:
            self.reason = max(filter(None, counts), key=counts.__getitem__)
        return self.reason
