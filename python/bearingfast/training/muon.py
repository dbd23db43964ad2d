"""Muon, the optimiser of the robust recipe."""

import math
from collections.abc import Iterable

import torch
from torch import Tensor

_SMALLEST_MATRIX = 1024
"""Entries. A smaller layer gains too little to pay for the fifteen products of each step."""
_MOMENTUM = 0.9
_ADAM_BETAS = (0.9, 0.99)
"""Memories short enough for a fit of a few hundred steps."""
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
_NEWTON_SCHULZ_STEPS = 5
"""Jordan's polynomial, and the steps after which it has brought most singular values near 1."""
_ADAM_RMS = 0.2
"""The usual size of Adam's update (Liu et al.), matched so that one learning rate serves both."""


class Muon(torch.optim.Adam):
    """Momentum that moves a layer equally far in all its directions, and Adam for small layers.

    Neighbouring bins of a spectrum are nearly alike, so a few directions dominate the gradient.
    Evening them out reaches Adam's accuracy in half the steps. `torch.optim.Muon` takes no
    convolutions, and computes in bfloat16, which many CPUs lack.

    Args:
        parameters: All of a network's.
        lr: The learning rate, on Adam's scale.

    References:
        K. Jordan et al., "Muon: An optimizer for hidden layers in neural networks" (2024).
        J. Liu et al., "Muon is Scalable for LLM Training", arXiv:2502.16982.

    Examples:
        >>> layer = torch.nn.Linear(64, 64)
        >>> optimizer = Muon(layer.parameters(), lr=0.01)
        >>> layer(torch.ones(64)).sum().backward()
        >>> optimizer.step()
    """

    def __init__(self, parameters: Iterable[Tensor], lr: float) -> None:
        parameters = list(parameters)
        super().__init__(parameters, lr, betas=_ADAM_BETAS, fused=True)
        self._momenta = {
            weights: torch.zeros_like(weights)
            for weights in parameters
            if weights.ndim > 1 and weights.numel() >= _SMALLEST_MATRIX
        }

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        """Update the weights. This uses up the gradients of the large layers."""
        rate = self.param_groups[0]["lr"]
        for weights, momentum in self._momenta.items():
            if weights.grad is None:
                continue
            momentum.lerp_(weights.grad, 1 - _MOMENTUM)
            update = orthogonalized(weights.grad.lerp(momentum, _MOMENTUM).flatten(1))
            size = _ADAM_RMS * math.sqrt(max(update.shape))
            weights.sub_(update.reshape(weights.shape), alpha=rate * size)
            weights.grad = None  # so that Adam passes it over
        super().step()


def orthogonalized(matrix: Tensor) -> Tensor:
    """The matrix with the same singular vectors, and singular values of about 0.7 to 1.2."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalized(matrix.T).T
    a, b, c = _NEWTON_SCHULZ
    x = matrix / matrix.norm().clamp(min=torch.finfo(matrix.dtype).eps)
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
