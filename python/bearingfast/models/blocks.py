"""What the networks share: their inputs, their sizes, the residual block and channel attention."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d

ACTIVATIONS: dict[str, Callable[[], nn.Module]] = {
    "relu": partial(nn.ReLU, inplace=True),
    "leaky-relu": nn.LeakyReLU,
    "elu": nn.ELU,
    "softplus": nn.Softplus,
    "selu": nn.SELU,
}


class Inputs(NamedTuple):
    """One batch. A part that the architecture does not ask for is empty."""

    series: Tensor
    """(batch, channels, length): the normalised window, or its VMD modes."""
    nodes: Tensor
    """(batch, nodes, features): the window first, then its neighbours in the bank."""
    adjacency: Tensor
    """(batch, nodes, nodes): Gaussian edge weights."""


@dataclass(frozen=True)
class Sizes:
    """What a network needs to know of its data and recipe.

    Attributes:
        n_classes: The number of logits.
        n_channels: Of `Inputs.series`; 0 without one.
        n_node_features: Of `Inputs.nodes`; 0 without a graph.
        activation: A key of `ACTIVATIONS`. This and the rest are the `Recipe`'s.
        graph_widths: The widths of the graph layers.
        fuse_blocks: Whether all temporal blocks are read, or only the last.
        stem_pool: The max pooling after the first convolution.
    """

    n_classes: int
    n_channels: int
    n_node_features: int
    activation: str
    graph_widths: tuple[int, ...]
    fuse_blocks: bool = False
    stem_pool: int = 1


def fixed_sizes(x: Tensor) -> list[int]:
    """The sizes after the batch's, as numbers that an exported graph need not compute."""
    return [int(size) for size in x.shape[1:]]


class CausalConv(nn.Module):
    """A dilated causal convolution (T-GCFN's equation 1) and batch norm, on images of one row."""

    def __init__(self, n_in: int, n_out: int, *, kernel: int, dilation: int) -> None:
        super().__init__()
        self.pad = nn.ZeroPad2d(((kernel - 1) * dilation, 0, 0, 0))
        self.conv = nn.Conv2d(n_in, n_out, (1, kernel), dilation=(1, dilation), bias=False)
        self.norm = nn.BatchNorm2d(n_out)

    def forward(self, x: Tensor) -> Tensor:
        if self.training:
            return self.norm(self.conv(self.pad(x)))
        # Once trained, the norm is a fixed scale and shift, which the convolution can apply.
        norm: Any = self.norm
        scale = norm.weight * torch.rsqrt(norm.running_var + norm.eps)
        weight = self.conv.weight * scale.view(-1, 1, 1, 1)
        shift = norm.bias - scale * norm.running_mean
        return conv2d(self.pad(x), weight, shift, dilation=self.conv.dilation)


class ResidualBlock(nn.Module):
    """Two causal convolutions and a shortcut: y = F(x) + x."""

    def __init__(
        self, n_in: int, n_out: int, *, kernel: int, dilation: int, activation: str
    ) -> None:
        super().__init__()
        self.body = nn.Sequential(
            CausalConv(n_in, n_out, kernel=kernel, dilation=dilation),
            ACTIVATIONS[activation](),
            CausalConv(n_out, n_out, kernel=kernel, dilation=dilation),
            ACTIVATIONS[activation](),
        )
        self.shortcut = nn.Identity() if n_in == n_out else nn.Conv2d(n_in, n_out, 1)

    def forward(self, x: Tensor) -> Tensor:
        return self.body(x) + self.shortcut(x)


class TCN(nn.Sequential):
    """Residual blocks on (batch, channels, length)."""

    def forward(self, x: Tensor) -> Tensor:
        # CPUs run narrow convolutions about three times faster with the channels last in memory,
        # a layout that torch offers for images only.
        image = x[:, :, None].contiguous(memory_format=torch.channels_last)
        return super().forward(image).squeeze(2)

    def levels(self, image: Tensor) -> list[Tensor]:
        """The output of each block. All are images of one row: (batch, channels, 1, length)."""
        return [image := block(image) for block in self]


def tcn(n_in: int, widths: tuple[int, ...], *, kernel: int, activation: str) -> TCN:
    """Residual blocks of these widths, with dilations 1, 2, 4, ..."""
    return TCN(
        *(
            ResidualBlock(before, after, kernel=kernel, dilation=2**level, activation=activation)
            for level, (before, after) in enumerate(zip((n_in, *widths), widths, strict=False))
        )
    )


class ChannelAttention(nn.Module):
    """A weight per channel: sigmoid(MLP(average) + MLP(maximum)), T-GCFN's equation 15."""

    def __init__(self, n_channels: int, *, reduction: int) -> None:
        super().__init__()
        hidden = max(n_channels // reduction, 4)
        self.mlp = nn.Sequential(
            nn.Linear(n_channels, hidden), nn.ReLU(), nn.Linear(hidden, n_channels)
        )

    def forward(self, average: Tensor, maximum: Tensor) -> Tensor:
        return torch.sigmoid(self.mlp(average) + self.mlp(maximum))
