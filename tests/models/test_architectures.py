"""One suite for every row of the table, at the level of the nn.Module."""

import pytest
import torch

from bearingfast.models.blocks import ACTIVATIONS, Inputs, Sizes
from bearingfast.models.table import ARCHITECTURES

N_CLASSES = 3
N_FEATURES = 24

every_architecture = pytest.mark.parametrize("name", ARCHITECTURES)


def build(name, activation="relu"):
    row = ARCHITECTURES[name]
    n_channels = {None: 0, "signal": 1, "modes": 4}[row.series]
    torch.manual_seed(0)
    sizes = Sizes(
        N_CLASSES, n_channels, N_FEATURES if row.graph else 0, activation, (16, 16), True, 4
    )
    return row.build(sizes), sizes


def batch(sizes, n, length=256):
    series = nodes = adjacency = torch.empty(n, 0)
    if sizes.n_channels:
        series = torch.randn(n, sizes.n_channels, length)
    if sizes.n_node_features:
        nodes = torch.randn(n, 10, sizes.n_node_features)
        adjacency = torch.exp(-torch.cdist(nodes, nodes).square() / N_FEATURES)
    return Inputs(series, nodes, adjacency)


@every_architecture
@pytest.mark.parametrize("length", [64, 65, 127, 253, 1000, 4099])
def test_trains_on_a_single_window_of_any_length(name, length):
    network, sizes = build(name)
    logits = network(batch(sizes, 1, length))
    assert logits.shape == (1, N_CLASSES)
    assert logits.isfinite().all()


@every_architecture
def test_every_parameter_shapes_the_output(name):
    network, sizes = build(name)
    network(batch(sizes, 8)).square().sum().backward()
    idle = [key for key, p in network.named_parameters() if p.grad is None or not p.grad.any()]
    assert not idle


@every_architecture
def test_a_window_gets_the_same_answer_in_any_batch(name):
    network, sizes = build(name)
    inputs = batch(sizes, 5)
    network(inputs)  # moves the batch-norm statistics off their start
    with torch.inference_mode():
        together = network.eval()(inputs)
        alone = network(Inputs(*(part[3:4] for part in inputs)))
    torch.testing.assert_close(alone, together[3:4], atol=1e-5, rtol=1e-5)


@every_architecture
def test_learns_to_tell_tones_apart(name):
    network, sizes = build(name)

    def tones(n):
        inputs, targets = batch(sizes, n), torch.arange(n) % N_CLASSES
        for part in (inputs.series, inputs.nodes):
            if part.numel():
                phase = (0.4 + 0.7 * targets)[:, None, None] * torch.arange(part.shape[2])
                part += 3 * torch.cos(phase)
        return inputs, targets

    optimizer = torch.optim.Adam(network.parameters(), 3e-3)
    for _ in range(30):
        inputs, targets = tones(12)
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(network(inputs), targets).backward()
        optimizer.step()
    inputs, targets = tones(30)
    assert (network.eval()(inputs).argmax(dim=1) == targets).float().mean() > 0.9


def test_no_two_rows_are_the_same_model():
    kinds = {(str(build(name)[0]), row.series, row.graph) for name, row in ARCHITECTURES.items()}
    assert len(kinds) == len(ARCHITECTURES)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_dck_cam_tcn_uses_the_chosen_activation_outside_its_attention(activation):
    network, _ = build("dck-tcn", activation)
    used = {type(module) for module in network.modules()} & {
        type(make()) for make in ACTIVATIONS.values()
    }
    assert used == {type(ACTIVATIONS[activation]())}


def test_dck_cam_tcn_multiplies_its_branches_then_scales_each_channel():
    network, sizes = build("dck-cam-tcn", "selu")
    series = batch(sizes, 4, 1024).series
    stages = network.eval().stages(series)
    torch.testing.assert_close(stages["fusion"], network.small(series) * network.wide(series))
    weights = stages["attention"] / stages["fusion"]
    torch.testing.assert_close(weights, weights[:, :, :1].expand_as(weights))
    assert ((weights > 0) & (weights < 1)).all()


@every_architecture
def test_is_restored_from_its_state_alone(name):
    network, sizes = build(name)
    with torch.device("meta"):
        restored, _ = build(name)
    restored.load_state_dict(network.state_dict(), assign=True)
    inputs = batch(sizes, 2)
    torch.testing.assert_close(restored.eval()(inputs), network.eval()(inputs))
