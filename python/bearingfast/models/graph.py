"""A window's graph, and the graph convolutions over it."""

import warnings

import torch
from torch import Tensor, nn

from bearingfast.models.blocks import fixed_sizes


class Bank(nn.Module):
    """Points kept from training. A window's graph is itself plus its nearest points here.

    Args:
        points: (n_points, n_features).
        bandwidth: Of the Gaussian kernel, in the points' unit.
        n_neighbors: How many join a graph; fewer in a bank that is too small.
    """

    points: Tensor
    bandwidth: Tensor

    def __init__(self, points: Tensor, bandwidth: Tensor, n_neighbors: int) -> None:
        super().__init__()
        self.register_buffer("points", points)
        self.register_buffer("bandwidth", bandwidth)
        self.n_neighbors = min(n_neighbors, len(points) - 1)

    def forward(self, own: Tensor, neighbors: Tensor) -> tuple[Tensor, Tensor]:
        """Nodes and fully connected Gaussian weights (T-GCFN's equation 4)."""
        nodes = torch.cat([own[:, None], self.points[neighbors]], dim=1)
        offsets = nodes - own[:, None]
        gram = offsets @ offsets.transpose(1, 2)
        # The diagonal. Exporters spell `Tensor.diagonal` out in twenty steps.
        n_nodes = fixed_sizes(nodes)[0]
        norms = gram.flatten(1)[:, :: n_nodes + 1]
        squared = (norms[:, :, None] + norms[:, None, :] - 2 * gram).clamp(min=0)
        return nodes, torch.exp(-squared / (2 * self.bandwidth**2))


class GCN(nn.Module):
    """Layers of Z = ReLU(BatchNorm(A X W)), T-GCFN's equation 12, on (batch, nodes, features)."""

    def __init__(self, n_in: int, widths: tuple[int, ...]) -> None:
        super().__init__()
        # Imported here, as it takes seconds and only graph models need it. On import it uses a
        # deprecated part of torch, which users can do nothing about.
        with warnings.catch_warnings(), torch.device("cpu"):
            warnings.filterwarnings("ignore", message=".*torch.jit.script")
            from torch_geometric.nn import DenseGCNConv

        self.layers = nn.ModuleList(
            DenseGCNConv(before, after, bias=False)
            for before, after in zip((n_in, *widths), widths, strict=False)
        )
        self.norms = nn.ModuleList(nn.BatchNorm1d(width) for width in widths)

    def forward(self, nodes: Tensor, adjacency: Tensor) -> Tensor:
        for layer, norm in zip(self.layers, self.norms, strict=True):
            # The adjacency's diagonal already holds the self-loops.
            mixed = layer(nodes, adjacency, add_loop=False)
            n_nodes, width = fixed_sizes(mixed)
            nodes = torch.relu(norm(mixed.reshape(-1, width))).reshape(-1, n_nodes, width)
        return nodes
