"""Prototypes at other shaft speeds, whether the speed is known or has to be guessed.

What all groups share is the machine's response, which stays where it is. What sets a group apart
is largely the spectrum of its impacts, which stretches with the speed.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from bearingfast.models.prototypes import LEAST_DISTANCE, Match, Prototypes, energy

_NEVER = 1e30


class AtSpeed(NamedTuple):
    """Windows beside the prototypes at the windows' own speeds. Most are (batch, classes)."""

    known: Tensor
    """(batch, 1): whether the window has a speed. Without one, `octaves` and `rhythm` are 0."""
    octaves: Tensor
    """From the window's speed to the nearest at which the class was trained."""
    rhythm: Tensor
    """How well the impacts recur at the same angles of the shaft, from -1 to 1."""
    shape: Tensor
    """This and the next two are as in `Match`."""
    detail: Tensor
    correlation: Tensor


def stretched(spectra: Tensor, ratios: Tensor) -> Tensor:
    """Spectra (..., bins) with every frequency times each ratio: (..., ratios, bins)."""
    n_bins = spectra.shape[-1]
    source = torch.arange(n_bins) / ratios[:, None]
    below = source.long().clamp(max=n_bins - 2)
    share = (source - below).to(spectra.dtype)
    return torch.lerp(spectra[..., below], spectra[..., below + 1], share) * (source <= n_bins - 1)


def by_angle(rhythm: Tensor, ratios: Tensor, shortest: int, n_lags: int) -> tuple[Tensor, Tensor]:
    """Rhythms (batch, n_lags) heard at `ratios` (batch, 1) times a speed, as at that speed.

    Also gives the lags at which that is known, as ones; the rhythm is zero at the others.
    """
    lags = torch.arange(n_lags, dtype=torch.float32)
    source = lags / ratios
    # The shortest lags show how long one impact rings, which does not depend on the speed.
    heard = ((source >= shortest) & (lags >= shortest) & (source < n_lags - 1)).float()
    source = source.clamp(max=n_lags - 2)
    below = source.long()
    before, after = rhythm.gather(1, below), rhythm.gather(1, below + 1)
    return (before + (after - before) * (source - below)) * heard, heard


class Ladder(nn.Module):
    """What each prototype gains when all of its own part stretches, on a ladder of speeds."""

    changes: Tensor
    """(groups, levels, steps, lags), as cepstra."""
    weights: Tensor
    offsets: Tensor
    lengths: Tensor
    """(groups, levels, steps): the squared size of each change in the details."""
    guessing: Tensor

    def __init__(self, prototypes: Prototypes, reach: int) -> None:
        super().__init__()
        scoring, details = prototypes.scoring, prototypes.details
        self.reach, self.levels = reach, list(scoring.speed_levels)
        steps = torch.arange(-reach, reach + 1)
        ratios = 2 ** (steps.double() / scoring.steps_per_octave)
        means, basis = prototypes.means[:, self.levels], prototypes.basis[:, : details.n_lags]
        own = means - means.mean(dim=0)
        changes = torch.stack([(stretched(part, ratios) - part[:, None]) @ basis for part in own])
        seen, lengths = details(changes), energy(details(changes))[..., 0]
        self.layout = tuple(lengths.shape)
        nearest, farthest = scoring.guessed_steps
        guessed = (steps.abs() >= nearest) & (steps.abs() <= farthest)
        derived = {
            "changes": changes,
            "weights": seen.flatten(0, 2).T.contiguous(),
            "offsets": -(seen * details(means @ basis)[:, :, None]).sum(dim=3).flatten(),
            "lengths": lengths,
            "guessing": torch.where(guessed, -scoring.moving_share / 2 * lengths, -_NEVER),
        }
        for name, tensor in derived.items():
            self.register_buffer(name, tensor, persistent=False)

    def forward(self, prototypes: Prototypes, match: Match) -> tuple[Tensor, Tensor]:
        """Two things, from which `KnownSpeeds` also works.

        The first is (batch, classes): the distance between the details at the speed that fits best.
        The second is (batch, groups * levels * steps): how far the windows lie along each change.
        Adding a share s of a change takes `s * (2 * along - s * length)` off a distance.
        """
        along = torch.addmm(self.offsets, prototypes.details(match.cepstra), self.weights)
        gain = (along + self.guessing.flatten()).reshape(-1, *self.layout).amax(dim=3)
        moved = match.detail[:, :, self.levels] - 2 * prototypes.scoring.moving_share * gain
        return prototypes.least(moved).clamp(min=LEAST_DISTANCE), along


class KnownSpeeds(nn.Module):
    """The speed at which each group was trained, and the rhythm of its impacts."""

    rpm: Tensor
    """(groups,): NaN for a group whose windows had no speed. Such a group is never moved."""
    rhythms: Tensor
    """(groups, lags): each group's mean rhythm, as at the median of `rpm`."""
    still: Tensor
    """For every row of the ladder, the cepstrum of its prototype before the change."""
    rows: Tensor
    """(groups, choices): the ladder's rows to choose from when the speed is that of training."""
    levels: Tensor
    """(choices,): the level of noise of each."""

    def __init__(
        self, prototypes: Prototypes, ladder: Ladder, rpm: Tensor, rhythms: Tensor
    ) -> None:
        super().__init__()
        self.register_buffer("rpm", rpm)
        self.register_buffer("rhythms", rhythms)
        self.usual_rpm, self.n_lags = float(rpm.nanmedian()), rhythms.shape[1]
        # A step either side, since stated speeds are a few percent off and bearings slip.
        near = slice(ladder.reach - 1, ladder.reach + 2)
        rows = torch.arange(ladder.lengths.numel()).view(ladder.layout)[..., near].flatten(1)
        self.layout = tuple(rows.shape)
        still = prototypes.means[:, ladder.levels] @ prototypes.basis[:, : ladder.changes.shape[3]]
        levels = torch.tensor(ladder.levels).repeat_interleave(3)
        for name, tensor in {"rows": rows, "still": still.flatten(0, 1), "levels": levels}.items():
            self.register_buffer(name, tensor, persistent=False)

    def forward(
        self,
        prototypes: Prototypes,
        ladder: Ladder,
        match: Match,
        along: Tensor,
        rpm: Tensor,
        rhythm: Tensor,
    ) -> AtSpeed:
        scoring, rpm = prototypes.scoring, rpm[:, None]
        known = rpm > 0
        octaves = torch.where(known & (self.rpm > 0), torch.log2(rpm / self.rpm), 0)
        step = (
            (octaves * scoring.steps_per_octave).round().clamp(1 - ladder.reach, ladder.reach - 1)
        )
        rows = self.rows + step.long()[:, :, None]
        along = along.gather(1, rows.flatten(1)).reshape(-1, *self.layout)
        lengths = ladder.lengths.flatten()[rows]
        # Electrical lines and a mounting's own resonances stay, so the share that moves is fitted.
        shares = (along / (lengths + LEAST_DISTANCE)).clamp(0, 1)
        details = match.detail[:, :, self.levels] - shares * (2 * along - shares * lengths)
        detail, best = details.min(dim=2, keepdim=True)

        row = rows.gather(2, best)[..., 0]
        moved = self.still[row.div(ladder.layout[2], rounding_mode="trunc")]
        moved = moved + shares.gather(2, best) * ladder.changes.flatten(0, 2)[row]
        shape = energy(prototypes.shapes(match.cepstra)[:, None] - prototypes.shapes(moved))
        own, theirs = energy(prototypes.details(match.cepstra)), energy(prototypes.details(moved))
        own = own[:, None]
        correlation = (own + theirs - detail) / (2 * torch.sqrt(own * theirs) + LEAST_DISTANCE)

        ratios = torch.where(known, rpm / self.usual_rpm, _NEVER)
        rhythm, heard = by_angle(rhythm, ratios, scoring.shortest_lag, self.n_lags)
        norms = energy(rhythm) * (heard @ self.rhythms.square().T)
        return AtSpeed(
            known,
            octaves=prototypes.least(octaves.abs()),
            rhythm=prototypes.most(rhythm @ self.rhythms.T / torch.sqrt(norms + 1e-12)),
            shape=prototypes.least(shape[..., 0]),
            detail=prototypes.least(detail[..., 0]).clamp(min=LEAST_DISTANCE),
            correlation=prototypes.most(correlation[..., 0]),
        )
