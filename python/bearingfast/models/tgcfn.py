"""T-GCFN, from "Rolling Bearing Fault Diagnosis via Temporal-Graph Convolutional Fusion"."""

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, max_pool2d, pad

from bearingfast.models.blocks import (
    ACTIVATIONS,
    TCN,
    ChannelAttention,
    Inputs,
    Sizes,
    fixed_sizes,
    tcn,
)
from bearingfast.models.graph import GCN

# The paper's Table 2.
_STEM_CHANNELS = 8
_TCN_WIDTHS = (8, 16, 32, 32)


class WideConv(nn.Conv1d):
    """The 128-wide convolution of stride 8, then max pooling, on (batch, channels, length).

    Blocks of 16 samples become channels, and each block yields two output steps at once, which
    fills the CPU's vectors. The result is `nn.Conv1d`'s, five times sooner, as an image of one row.
    """

    def __init__(self, n_in: int, n_out: int, *, pool: int = 1) -> None:
        super().__init__(n_in, n_out, 128, stride=8, padding=60, bias=False)
        self.pool = pool

    def forward(self, x: Tensor) -> Tensor:
        (n_in, length), n_out = fixed_sizes(x), self.out_channels
        n_blocks = -(-length // 16)
        if length % 16:
            x = pad(x, (0, -length % 16))
        blocks = x.reshape(-1, n_in, n_blocks, 16).transpose(1, 2)
        image = blocks.reshape(-1, 1, n_blocks, 16 * n_in).permute(0, 3, 1, 2)
        # Four blocks of padding are 64 samples, so the two steps' taps start 4 and 12 samples in.
        taps = torch.cat([pad(self.weight, (4, 12)), pad(self.weight, (12, 4))])
        kernel = taps.reshape(2 * n_out, n_in, 9, 16).transpose(2, 3).reshape(2 * n_out, -1, 1, 9)
        pairs = conv2d(image, kernel, padding=(0, 4)).permute(0, 2, 3, 1)
        steps = pairs.reshape(-1, 1, 2 * n_blocks, n_out).permute(0, 3, 1, 2)
        if 2 * n_blocks > length // 8:
            steps = steps[..., : length // 8]
        return max_pool2d(steps, (1, self.pool)) if self.pool > 1 else steps


class TGCFN(nn.Module):
    """A TCN on the series and a GCN on the graph, fused by channel attention.

    Args:
        sizes: A branch for which it has no input is left out.
        attention: Without it, the branches' features are simply joined.
        multi_scale: Without it, only the last temporal block is read, whatever `sizes` says.

    References:
        "Rolling Bearing Fault Diagnosis via Temporal-Graph Convolutional Fusion", section 3.

    Examples:
        >>> network = TGCFN(Sizes(3, 4, 512, "relu", (64, 64)))
        >>> inputs = Inputs(torch.randn(2, 4, 1024), torch.randn(2, 10, 512), torch.ones(2, 10, 10))
        >>> network(inputs).shape
        torch.Size([2, 3])
    """

    def __init__(self, sizes: Sizes, *, attention: bool = True, multi_scale: bool = True) -> None:
        super().__init__()
        self.tcn = self.gcn = self.attention = None
        self.n_fused = len(_TCN_WIDTHS) if multi_scale and sizes.fuse_blocks else 1
        width = 0
        if sizes.n_channels:
            self.tcn = nn.Sequential(
                WideConv(sizes.n_channels, _STEM_CHANNELS, pool=sizes.stem_pool),
                nn.BatchNorm2d(_STEM_CHANNELS),
                ACTIVATIONS[sizes.activation](),
                tcn(_STEM_CHANNELS, _TCN_WIDTHS, kernel=2, activation=sizes.activation),
            )
            width += sum(_TCN_WIDTHS[-self.n_fused :])
        if sizes.n_node_features:
            self.gcn = GCN(sizes.n_node_features, sizes.graph_widths)
            width += sizes.graph_widths[-1]
        if attention:
            self.attention = ChannelAttention(width, reduction=16)
        self.head = nn.Linear(width, sizes.n_classes)

    def forward(self, inputs: Inputs) -> Tensor:
        pooled, peaks = [], []
        if self.tcn is not None:
            stem, norm, activation, blocks = self.tcn
            assert isinstance(blocks, TCN)
            for image in blocks.levels(activation(norm(stem(inputs.series))))[-self.n_fused :]:
                # Pooled as images, whose gradients keep the channels last in memory.
                pooled.append(image.mean(dim=(2, 3)))
                peaks.append(max_pool2d(image, fixed_sizes(image)[1:]).flatten(1))
        if self.gcn is not None:
            nodes = self.gcn(inputs.nodes, inputs.adjacency)
            # The window's own node has already averaged its neighbours by their weights.
            pooled.append(nodes[:, 0])
            peaks.append(nodes.amax(dim=1))
        features = torch.cat(pooled, dim=1)
        if self.attention is not None:
            features = features * self.attention(features, torch.cat(peaks, dim=1))
        return self.head(features)
