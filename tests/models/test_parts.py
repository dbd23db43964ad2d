import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist

from bearingfast.models.blocks import CausalConv, tcn
from bearingfast.models.experts import Gaussians, guessed_ratios, warped
from bearingfast.models.graph import Bank
from bearingfast.models.scoring import Scoring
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


def test_gaussians_give_the_mahalanobis_distance():
    centers, x = torch.randn(3, 2, 7).double(), torch.randn(5, 7).double()
    precisions, directions = torch.rand(2, 7) + 1, 0.1 * torch.randn(3, 2, 4, 7)
    volumes = torch.randn(3, 2)
    metric = (torch.diag_embed(precisions) - directions.mT @ directions).double()
    offsets = x[:, None, None] - centers
    squared = torch.einsum("bgli,glij,bglj->bgl", offsets, metric, offsets)
    found = Gaussians(centers, precisions, directions, volumes)(x, 0.1)
    expected = torch.log(squared / 7 + 0.1) + volumes / 1.1
    torch.testing.assert_close(found, expected, atol=1e-6, rtol=0)


def test_a_change_of_speed_moves_a_groups_own_peak_and_not_the_shared_one():
    bins = torch.arange(400.0)
    shared, own = (torch.exp(-(((bins - center) / 4) ** 2)) for center in (330, 100))
    doubled = warped(torch.stack([shared + own, shared - own])[:, None], Scoring())[0, 0]
    assert doubled[guessed_ratios(Scoring()).index(2), [100, 200, 330]].tolist() == pytest.approx(
        [0.4, 0.6, 1]
    )
