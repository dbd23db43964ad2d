"""DCK-CAM-TCN: dual convolutional kernels, channel attention and a temporal convolutional network.

From "Small sample fault diagnosis method based on dual convolutional kernel feature fusion and
channel attention weighted temporal convolutional network", section 3. The layer sizes are ours.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from bearingfast.models.blocks import ChannelAttention, Inputs, Sizes, fixed_sizes, tcn
from bearingfast.models.convolution import ConvBlock

_WIDTH = 96
_WIDE_KERNEL = 127
_BODY_WIDTHS = (32, 32)
_STEP = 128
"""Samples per step of either branch's output."""


class DCKCAMTCN(nn.Module):
    """The paper's steps 2 to 5. Its ablations drop the wide kernel, the attention or the TCN.

    Without the TCN, one plain convolution takes the place of each residual block.

    Examples:
        >>> network, unused = DCKCAMTCN(Sizes(3, 1, 0, "selu", ())), torch.empty(0)
        >>> network(Inputs(torch.randn(2, 1, 1024), unused, unused)).shape
        torch.Size([2, 3])
    """

    def __init__(
        self, sizes: Sizes, *, dual: bool = True, attention: bool = True, temporal: bool = True
    ) -> None:
        super().__init__()
        n_in, activation = sizes.n_channels, sizes.activation
        second = ConvBlock(16, _WIDTH, 3, activation, pool=8)
        self.small = nn.Sequential(ConvBlock(n_in, 16, 9, activation, stride=2, pool=8), second)
        self.wide = self.attention = None
        if dual:
            self.wide = ConvBlock(n_in, _WIDTH, _WIDE_KERNEL, activation, stride=4, pool=32)
            with torch.no_grad():
                self.wide.conv.weight.copy_(_band_passes()[:, None, None])
                # Factors that start near 1 pass each other on; near 0 the product has no slope.
                second.norm.bias.fill_(1)
                self.wide.norm.bias.fill_(1)
        if attention:
            self.attention = ChannelAttention(_WIDTH, reduction=4)
        self.dropout = nn.Dropout(0.1)
        self.body: nn.Module
        if temporal:
            self.body = tcn(_WIDTH, _BODY_WIDTHS, kernel=3, activation=activation)
        else:
            pairs = zip((_WIDTH, *_BODY_WIDTHS), _BODY_WIDTHS, strict=False)
            self.body = nn.Sequential(*(ConvBlock(*pair, 3, activation) for pair in pairs))
        self.head = nn.Linear(_BODY_WIDTHS[-1], sizes.n_classes)

    def stages(self, series: Tensor) -> dict[str, Tensor]:
        """The features after each stage, as (batch, channels, steps)."""
        # Whole steps keep the branches equally long, and batch norm needs at least two.
        _, length = fixed_sizes(series)
        series = pad(series, (0, max(-length % _STEP, 2 * _STEP - length)))
        fused = self.small(series)
        if self.wide is not None:
            fused = fused * self.wide(series)
        weighted = fused
        if self.attention is not None:
            weighted = fused * self.attention(fused.mean(dim=2), fused.amax(dim=2))[:, :, None]
        return {"fusion": fused, "attention": weighted, "TCN": self.body(self.dropout(weighted))}

    def forward(self, inputs: Inputs) -> Tensor:
        return self.head(self.stages(inputs.series)["TCN"].mean(dim=2))


def _band_passes() -> Tensor:
    """Starting taps for the wide kernels: bands spread evenly up to the Nyquist frequency.

    A few hundred windows are too few to train the noise out of random taps.
    """
    centers = (torch.arange(_WIDTH) + 0.5) / (2 * _WIDTH)
    lags = torch.arange(_WIDE_KERNEL) - _WIDE_KERNEL // 2
    envelope = 0.1 * torch.hann_window(_WIDE_KERNEL, periodic=False)
    return envelope * torch.cos(2 * torch.pi * centers[:, None] * lags)
