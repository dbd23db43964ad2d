"""The five networks that T-GCFN's paper compares it with (section 4.4.2).

The paper names them and gives no sizes. These are the usual forms of each kind.
"""

import torch
from torch import Tensor, nn

from bearingfast.models.blocks import ACTIVATIONS, Inputs, Sizes, fixed_sizes
from bearingfast.models.convolution import ConvBlock
from bearingfast.models.graph import GCN

_WIDTH = 64
_HIDDEN = 128


def _stem(sizes: Sizes) -> nn.Sequential:
    """A wide convolution and a small one: (batch, _WIDTH, length / 32)."""
    return nn.Sequential(
        ConvBlock(sizes.n_channels, _WIDTH // 2, 63, sizes.activation, stride=4, pool=4),
        ConvBlock(_WIDTH // 2, _WIDTH, 3, sizes.activation, pool=2),
    )


class LightCNN(nn.Module):
    """The stem, then depthwise separable convolutions and global average pooling."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.layers = _stem(sizes)
        for n_in in (_WIDTH, _HIDDEN):
            self.layers.append(nn.Conv1d(n_in, n_in, 5, padding=2, groups=n_in, bias=False))
            self.layers.append(ConvBlock(n_in, _HIDDEN, 1, sizes.activation))
        self.head = nn.Linear(_HIDDEN, sizes.n_classes)

    def forward(self, inputs: Inputs) -> Tensor:
        return self.head(self.layers(inputs.series).mean(dim=2))


class Transformer(nn.Module):
    """Two encoder layers over a convolutional token per 32 samples, with sinusoidal positions."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.embedding = ConvBlock(sizes.n_channels, _WIDTH, 63, sizes.activation, stride=8, pool=4)
        self.encoder = nn.Sequential(
            *(
                nn.TransformerEncoderLayer(
                    _WIDTH, 4, _HIDDEN, 0.0, ACTIVATIONS[sizes.activation](), batch_first=True
                )
                for _ in range(2)
            )
        )
        self.head = nn.Linear(_WIDTH, sizes.n_classes)

    def forward(self, inputs: Inputs) -> Tensor:
        tokens = self.embedding(inputs.series).transpose(1, 2)
        rates = 1e4 ** -(torch.arange(0, _WIDTH, 2, device=tokens.device) / _WIDTH)
        angles = torch.arange(fixed_sizes(tokens)[0], device=tokens.device)[:, None] * rates
        positions = torch.cat([angles.sin(), angles.cos()], dim=1)
        return self.head(self.encoder(tokens + positions).mean(dim=1))


class RecurrentCNN(nn.Module):
    """CNN-GRU and CNN-LSTM: the stem, then a recurrent layer whose outputs are averaged."""

    def __init__(self, sizes: Sizes, *, cell: type[nn.GRU] | type[nn.LSTM]) -> None:
        super().__init__()
        self.stem = _stem(sizes)
        self.recurrent = cell(_WIDTH, _HIDDEN, batch_first=True)
        self.head = nn.Linear(_HIDDEN, sizes.n_classes)

    def forward(self, inputs: Inputs) -> Tensor:
        steps, _ = self.recurrent(self.stem(inputs.series).transpose(1, 2))
        return self.head(steps.mean(dim=1))


class GCNLSTM(nn.Module):
    """T-GCFN's graph, then an LSTM over the nodes from the farthest to the window's own."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.gcn = GCN(sizes.n_node_features, (_HIDDEN, _HIDDEN))
        self.recurrent = nn.LSTM(_HIDDEN, _HIDDEN, batch_first=True)
        self.head = nn.Linear(_HIDDEN, sizes.n_classes)

    def forward(self, inputs: Inputs) -> Tensor:
        steps, _ = self.recurrent(self.gcn(inputs.nodes, inputs.adjacency).flip(1))
        return self.head(steps[:, -1])
