"""The plain convolutional block of DCK-CAM-TCN and of T-GCFN's rivals."""

from torch import Tensor, nn

from bearingfast.models.blocks import ACTIVATIONS, fixed_sizes


class ConvBlock(nn.Module):
    """Convolution, max pooling, batch norm and activation, on (batch, channels, length).

    The kernel is odd, and the output has ceil(length / stride) // pool steps. Pooling comes
    early so that the norm and the activation run on fewer of them.
    """

    def __init__(
        self, n_in: int, n_out: int, kernel: int, activation: str, *, stride: int = 1, pool: int = 1
    ) -> None:
        super().__init__()
        self.conv = nn.Conv2d(n_in, n_out, (1, kernel), (1, stride), (0, kernel // 2), bias=False)
        self.pool = nn.MaxPool2d((1, pool)) if pool > 1 else nn.Identity()
        self.norm = nn.BatchNorm2d(n_out)
        self.activation = ACTIVATIONS[activation]()

    def forward(self, x: Tensor) -> Tensor:
        # An image of one row with the channels last in memory, the layout that CPUs run fastest.
        n_channels, length = fixed_sizes(x)
        image = x.transpose(1, 2).reshape(-1, length * n_channels)
        image = image.reshape(-1, 1, length, n_channels).permute(0, 3, 1, 2)
        return self.activation(self.norm(self.pool(self.conv(image)))).squeeze(2)
