"""The constants that a trained model's answers depend on. They are saved with the model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Scoring:
    """How spectra are compared, how the votes are combined, and how sure the answer is."""

    lag_share: float = 0.45
    most_lags: int = 512
    shape_lags: tuple[int, int] = (4, 50)
    detail_lags: tuple[int, int] = (10, 128)
    tail_floor: float = 0.1
    level_sharpness: float = 20.0
    noisy_from_level: float = 7.4
    noise_penalty: float = 0.6
    burst_weight: float = 0.11
    steps_per_octave: int = 20
    speed_steps: tuple[int, int] = (3, 22)
    speed_levels: tuple[int, ...] = (0, 8)
    moving_share: float = 0.6
    novelty_gate: tuple[float, float, float] = (0.4, 0.18, 0.07)
    speed_gate: tuple[float, float, float] = (0.35, 0.08, 0.04)
    as_trained_weights: tuple[float, ...] = (60.0, 14.0, 7.0, 3.0)
    other_load_weights: tuple[float, ...] = (0.0, 20.0, 0.0, 0.1)
    other_speed_weights: tuple[float, ...] = (0.0, 2.0, 13.0, 0.1)
    nearest_weight: float = 25.0
    fade_at: float = 2.0
    fade_power: float = 4.0
    correlation_width: float = 0.03
    correlation_slack: float = 2.0
    least_trust: float = 0.002

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> "Scoring":
        """The inverse of `dataclasses.asdict`, after a trip through JSON."""
        given: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in fields.items()
        }
        return cls(**given)


VERSION_1 = Scoring()
"""What a file of format 1, which stores no constants, was made with."""
