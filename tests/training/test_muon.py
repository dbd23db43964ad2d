import numpy as np
import pytest
import torch

from bearingfast.training.muon import Muon, orthogonalized


@pytest.mark.parametrize("shape", [(8, 50), (50, 8)])
def test_orthogonalizing_keeps_the_singular_vectors_and_evens_out_the_values(shape):
    u, _, v = np.linalg.svd(np.random.default_rng(0).standard_normal(shape), full_matrices=False)
    matrix = u * np.geomspace(1e3, 10, 8) @ v
    core = u.T @ orthogonalized(torch.tensor(matrix)).numpy() @ v.T
    np.testing.assert_allclose(core, np.diag(core.diagonal()), atol=1e-9)
    assert 0.65 < core.diagonal().min() <= core.diagonal().max() < 1.25


def test_a_gradient_of_zero_moves_nothing():
    assert not orthogonalized(torch.zeros(3, 4)).any()


def test_a_matrix_moves_as_under_torchs_muon_and_a_bias_as_under_adam():
    torch.manual_seed(0)
    ours, theirs = ([torch.zeros(shape) for shape in ((32, 64), (32,))] for _ in range(2))
    settings = {"weight_decay": 0, "momentum": 0.9, "adjust_lr_fn": "match_rms_adamw"}
    optimizers = [
        Muon([*ours, torch.zeros(64, 64)], lr=0.1),  # the last never gets a gradient
        torch.optim.Muon(theirs[:1], 0.1, **settings),
        torch.optim.Adam(theirs[1:], 0.1, betas=(0.9, 0.99)),
    ]
    for _ in range(3):
        for one, other in zip(ours, theirs, strict=True):
            one.grad = torch.randn_like(one)
            other.grad = one.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    assert (ours[0] - theirs[0]).norm() < 0.03 * theirs[0].norm()  # theirs is in bfloat16
    torch.testing.assert_close(ours[1], theirs[1])
