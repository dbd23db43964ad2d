import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist

from bearingfast.models.blocks import CausalConv, tcn
from bearingfast.models.graph import Bank
from bearingfast.models.tgcfn import WideConv


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("length", [64, 101, 1000, 1024])
@pytest.mark.parametrize("pool", [1, 4])
def test_the_rearranged_convolution_is_torchs(length, pool):
    layer, x = WideConv(4, 8, pool=pool), torch.randn(3, 4, length)
    expected = torch.max_pool1d(torch.nn.Conv1d.forward(layer, x), pool)
    torch.testing.assert_close(layer(x)[:, :, 0], expected)


def test_folding_the_norm_into_the_convolution_changes_nothing():
    layer, x = CausalConv(3, 5, kernel=2, dilation=4), 2 + torch.randn(4, 3, 1, 20)
    torch.nn.init.normal_(layer.norm.weight)
    torch.nn.init.normal_(layer.norm.bias)
    layer(x)
    torch.testing.assert_close(layer.eval()(x), layer.norm(layer.conv(layer.pad(x))))


def test_the_tcn_is_causal_with_the_stated_reach():
    network = tcn(2, (8, 8, 8, 8), kernel=2, activation="selu").eval()
    x = torch.randn(1, 2, 100, requires_grad=True)
    network(x)[..., 60].sum().backward()
    assert x.grad.abs().sum(dim=(0, 1)).nonzero().flatten().tolist() == list(range(30, 61))


def test_the_graph_has_gaussian_weights_between_all_its_nodes():
    points, own = torch.randn(20, 6), torch.randn(1, 6)
    nodes, weights = Bank(points, torch.tensor(2.0), 3)(own, torch.tensor([[4, 0, 7]]))
    expected = torch.cat([own, points[[4, 0, 7]]])
    torch.testing.assert_close(nodes[0], expected)
    np.testing.assert_allclose(weights[0], np.exp(-(cdist(expected, expected) ** 2) / 8), atol=1e-6)
