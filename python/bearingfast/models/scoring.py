"""The constants that a trained model's answers depend on. They are saved with the model.

Those marked *tuned* were chosen on the development sets. `benches/tune.py` searches around them.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bearingfast.errors import BearingfastError

Lifter = tuple[int, int]
"""A band of the cepstrum: the lag below which it fades, and the number of lags that it keeps."""
Gate = tuple[float, float, float]
"""A soft threshold for a clean window, one for a noisy window, where less shows, and its width."""

_MOST_STEPS = 200


@dataclass(frozen=True, kw_only=True)
class Scoring:
    """How spectra are compared, how the votes are combined, and how sure the answer is.

    A stored model that lacks a field gets its default, so the defaults never change: they are the
    values of format 1 where it had the field. New models use `SCORING`.
    """

    # Views of a log spectrum.
    lag_share: float = 0.45
    """Lags kept per bin. Beyond, the pipeline's smoothing leaves under a tenth of a ripple."""
    most_lags: int = 512
    """Bounds the size of a model of long windows."""
    outline_lags: Lifter = (2, 12)
    """Where the power lies, in strokes of a sixth of the band or wider. Tuned."""
    shape_lags: Lifter = (4, 50)
    """Resonances as humps, without the lines that move with the load. Tuned."""
    detail_lags: Lifter = (10, 128)
    """Resonances and strong lines, without the tilt that a mounting gives. Tuned."""

    # The experts.
    tail_floor: float = 0.1
    """Makes each Gaussian a Student's t with this many degrees of freedom per lag. Tuned."""
    level_sharpness: float = 20.0
    """How sharply the nearest level of noise is picked: 5% more distance counts 1/e. Tuned."""
    noisy_from_level: float = 7.4
    """The index of the level of noise from which a window counts as noisy: 6 dB. Tuned."""
    noise_penalty: float = 0.6
    """On the log distance from a clean window to a noisy prototype. Tuned."""
    burst_weight: float = 0.11
    """Of the log distance in burstiness, beside that of the spectrum. Tuned."""
    novelty_gate: Gate = (0.4, 0.18, 0.07)
    """The Gaussians' surprise past which the machine no longer runs as in training. Tuned."""
    speed_gate: Gate = (0.35, 0.08, 0.04)
    """The log of how much better a guessed speed must fit than that of training. Tuned."""
    vote_weights: tuple[tuple[float, ...], ...] = (
        (60.0, 14.0, 7.0, 3.0),
        (0.0, 20.0, 0.0, 0.1),
        (0.0, 2.0, 13.0, 0.1),
        (0.0, 3.0, 13.0, 0.1),
    )
    """Columns: the Gaussian, plain and speed experts, and the network. Rows: as in training, at
    another load, at a guessed other speed, at a known one. Tuned, so that odds come out right."""
    nearest_weight: float = 25.0
    """The same for the model "nearest", whose one vote is the plain log distance. Tuned."""

    # Other speeds.
    steps_per_octave: int = 20
    """Speeds 3.5% apart, about as well as a nameplate gives them."""
    guessed_steps: tuple[int, int] = (3, 22)
    """From 11% off, past what a load does, to 2.1 times, just past the development sets' range."""
    known_steps: int = 32
    """A known speed is followed to three times, or a third of, that of training."""
    speed_levels: tuple[int, ...] = (0, 8)
    """The levels of noise whose prototypes are moved: clean, and 4.5 dB. More gained nothing."""
    moving_share: float = 0.6
    """The share of a group's own pattern that moves with a guessed speed. Tuned."""
    same_speed_octaves: float = 0.07
    """5%, more than the slip of an induction motor. At twice this, the speed is wholly another."""
    least_novelty: float = 0.97
    """At a known other speed, whatever the Gaussians say: there they fit wrong classes. Tuned."""
    rhythm_weight: float = 5.0
    """Of the rhythm's correlation, beside `vote_weights`, for a novel window. Tuned."""
    shortest_lag: int = 3
    """Of the rhythm: 24 samples, in which the ringing of one impact mostly dies away."""
    leeway_per_octave: float = 0.6
    """By how much the limit on a familiar shape widens with a known change of speed. Tuned."""

    # Trust. The first three are shares of the limit on a familiar shape; the first six are tuned.
    near_shape: float = 0.82
    near_outline: float = 0.4
    near_surprise: float = 1.0
    lead_weight: float = 0.013
    """What each unit of the best score's lead over the next adds to the log of the nearness."""
    longest_lead: float = 24.0
    near_width: float = 0.04
    varied_margin: float = 0.4
    """Off the nearness where training held several bearings or speeds a class: there a window
    at a distance is more likely one more of them than a change of load. Tuned."""
    chance_discord: float = 0.2
    """By how much another class's rhythm can fit better by chance: about twice its scatter."""
    discord_weight: float = 2.0
    """What each unit beyond that takes off the nearness. Tuned."""
    contrast_width: float = 0.02
    """Half the scatter of plain noise's contrast."""
    correlation_width: float = 0.03
    """A third of the scatter of plain noise's correlation."""
    pink_bins: int = 8
    """Where pink noise, at any strength, can hold as much of the power as a tone."""
    least_weight: float = 1e-4
    """Leaves the best class the most probable, even in float32."""
    hunch_weights: tuple[float, float] = (1.5, 16.0)
    """The scale of the scores for a new bearing, without its speed and with. Tuned."""
    hunch_share: float = 0.8
    """The rest is spread evenly, so that a hunch never passes 90%."""

    # Format 1 scaled its scores down instead. All were tuned.
    fade_at: float = 2.0
    fade_power: float = 4.0
    correlation_slack: float = 2.0
    least_trust: float = 0.002

    def __post_init__(self) -> None:
        for name, stored in vars(self).items():
            value, usual = np.asarray(stored, float), getattr(Scoring, name)
            if value.ndim != np.ndim(usual) or not ((value >= 0) & (value < np.inf)).all():
                raise BearingfastError(f"`{name}` cannot be {stored!r:.60}")
        if max(self.known_steps, *self.guessed_steps) * len(self.speed_levels) > _MOST_STEPS:
            raise BearingfastError(f"speeds times levels of noise may be at most {_MOST_STEPS}")

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Scoring":
        """The inverse of `dataclasses.asdict`, after a trip through JSON."""
        return cls(**{name: _frozen(value) for name, value in stored.items()})


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


SCORING = Scoring()
"""What a new model is made with. Tuning states its changes here."""
