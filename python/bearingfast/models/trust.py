"""How likely it is that a window comes from a bearing that the model has heard.

Scores compare the classes with each other. They mean little for a window that is of none of them,
as one from a new bearing is, so the answer is a mixture of the scores' and a uniform guess.
"""

import torch
from torch import Tensor, nn

from bearingfast.models.experts import Opinion
from bearingfast.models.familiarity import Likeness
from bearingfast.models.prototypes import LEAST_DISTANCE, Centers, Match, Prototypes, View, energy


class Contrast(nn.Module):
    """How much better each class's prototypes fit a window's shape than featureless noise does."""

    pink_shapes: Tensor
    """(groups, levels, lags): the groups' mean shapes with pink noise added."""
    slope: Tensor
    """(lags, 1): the direction in which noise of any colour, white to brown, lies."""

    def __init__(self, prototypes: Prototypes, pink_shapes: Tensor) -> None:
        super().__init__()
        self.register_buffer("pink_shapes", pink_shapes)
        self.pink = Centers(pink_shapes)
        bins = torch.arange(len(prototypes.basis), dtype=torch.float32)
        slope = prototypes.shapes(torch.log(bins + 1) @ prototypes.basis)
        self.register_buffer("slope", (slope / slope.norm())[:, None], persistent=False)

    def forward(self, prototypes: Prototypes, match: Match, shape: Tensor) -> Tensor:
        """(batch, classes), as the log of the ratio of the distances. `shape` is `Likeness`'s."""
        own = prototypes.shapes(match.cepstra)
        along = own @ self.slope
        from_noise = (energy(own) - along * along).clamp(min=LEAST_DISTANCE)
        return torch.log(from_noise / shape.minimum(prototypes.least(self.pink(own))))


class Trust(nn.Module):
    """Weighs the scores against a guess."""

    contrast_limits: Tensor
    """(classes,): lower for a class that is itself nearly featureless."""

    def __init__(self, prototypes: Prototypes, contrast: Contrast, contrast_limits: Tensor) -> None:
        super().__init__()
        self.contrast = contrast
        self.register_buffer("contrast_limits", contrast_limits)
        self.outlines = View(prototypes.scoring.outline_lags, prototypes.basis)
        self.outline = Centers(self.outlines(prototypes.means @ prototypes.basis))

    def forward(
        self,
        prototypes: Prototypes,
        match: Match,
        opinion: Opinion,
        likeness: Likeness,
        by_scores: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """The final probabilities, from those `by_scores`, and whether each window is familiar."""
        scoring, answer = prototypes.scoring, likeness.answer
        contrast = self.contrast(prototypes, match, likeness.shape) - self.contrast_limits
        contrast = contrast.gather(1, answer)
        # Pink noise peaks in the lowest bins, and the other tests tell it from a tone there.
        usable = likeness.unclipped & ((likeness.tone <= 0) | (match.peak_bin < scoring.pink_bins))
        machine = torch.sigmoid(contrast / scoring.contrast_width) * usable
        near = self._nearness(prototypes, match, opinion, likeness)
        trust = (machine * torch.sigmoid(near / scoring.near_width)).clamp(min=scoring.least_weight)
        familiar, uniform = likeness.familiar & (contrast >= 0), 1 / prototypes.n_classes
        if opinion.hunch is None:
            probabilities = uniform + trust * (by_scores - uniform)
            # Little trust rounds close scores to a tie, and would so get a say in the label.
            others = torch.arange(prototypes.n_classes) != answer
            return probabilities * (1 - 1e-6 * others.to(probabilities.dtype)), familiar
        # A hunch holds only on the same machine, whose resonances every bearing rings.
        shortfall = likeness.shortfall.amin(dim=1, keepdim=True) / scoring.correlation_width
        weight = scoring.hunch_share * machine * torch.sigmoid(-shortfall)
        guess = uniform + weight * (torch.softmax(opinion.hunch, dim=1) - uniform)
        probabilities = guess + trust * (by_scores - guess)
        return probabilities, familiar & (probabilities.argmax(dim=1, keepdim=True) == answer)

    def _nearness(
        self, prototypes: Prototypes, match: Match, opinion: Opinion, likeness: Likeness
    ) -> Tensor:
        """(batch, 1): above 0 where the bearing is more likely one of training than not."""
        scoring, answer = prototypes.scoring, likeness.answer
        # One good reason is enough: a change of load keeps the shape, one of speed the outline.
        outline = prototypes.least(self.outline(self.outlines(match.cepstra)))
        far = torch.minimum(likeness.shape / scoring.near_shape, outline / scoring.near_outline)
        near = torch.log(likeness.limits / far)
        if opinion.surprise is not None:
            near = near.maximum(scoring.near_surprise * likeness.limits - opinion.surprise)
        # A new bearing tends to lie about as far from several classes.
        lead = opinion.scores.gather(1, answer) - opinion.scores.topk(2, dim=1).values[:, 1:]
        near = near.gather(1, answer) + scoring.lead_weight * lead.clamp(max=scoring.longest_lead)
        if opinion.hunch is not None:
            near = near - scoring.varied_margin
        if opinion.at_speed is not None:
            # A new bearing may happen to sound like another class, but it cannot strike like one.
            rhythm = opinion.at_speed.rhythm
            behind = rhythm.amax(dim=1, keepdim=True) - rhythm.gather(1, answer)
            near = near - scoring.discord_weight * (behind - scoring.chance_discord).clamp(min=0)
        return near


def fade(prototypes: Prototypes, likeness: Likeness) -> Tensor:
    """What a model of format 1, which has no `Trust`, scales its scores by: (batch, 1)."""
    scoring = prototypes.scoring
    distance = (likeness.shape / likeness.limits).amin(dim=1, keepdim=True)
    near = 1 / (1 + (distance / scoring.fade_at) ** scoring.fade_power)
    shortfall = likeness.shortfall.amin(dim=1, keepdim=True) / scoring.correlation_width
    structured = torch.sigmoid(scoring.correlation_slack - shortfall)
    usable = likeness.unclipped & (likeness.tone <= 0)
    return (near * structured * usable).clamp(min=scoring.least_trust)
