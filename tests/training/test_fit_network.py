import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace

import numpy as np
import pytest
import torch

import bearingfast as bf
from bearingfast.models.table import ARCHITECTURES
from bearingfast.training.fit_network import Examples, build_network, fit_network
from bearingfast.training.recipes import Recipe, get_recipe
from bearingfast.training.runners import make_graph

EXAMPLES = Examples(
    np.random.default_rng(0).standard_normal((24, 1024), np.float32), np.arange(24) % 2
)
BRIEF = replace(get_recipe("robust", "tgcfn"), steps=6)
PAPER = replace(get_recipe("paper", "tgcfn"), epochs=1)


def fit(recipe=BRIEF, model="tgcfn", *, progress=None, **options):
    rng = np.random.default_rng(0)
    row = ARCHITECTURES[model]
    return fit_network(row, recipe, EXAMPLES, rng, validation=None, progress=progress, **options)


def weights(fitted):
    return torch.cat([tensor.flatten() for tensor in fitted[0].state_dict().values()])


def torch_settings():
    cudnn = torch.backends.cudnn
    state = torch.get_rng_state().tolist()
    return torch.get_num_threads(), cudnn.deterministic, cudnn.benchmark, state


@pytest.fixture
def three_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    yield
    torch.set_num_threads(before)


@pytest.fixture
def gpu_without_kernels(monkeypatch):
    def ones(*size, device=None, real=torch.ones, **options):
        if device == "cuda":
            raise RuntimeError("CUDA error: no kernel image is available\nFor debugging consider")
        return real(*size, device=device, **options)

    # Seen once: torch's own code asks later, and would look for a driver.
    seen = iter([True])
    monkeypatch.setattr(torch.cuda, "is_available", lambda: next(seen, False))
    monkeypatch.setattr(torch, "ones", ones)


def test_every_step_is_taken_and_the_last_epoch_may_be_short():
    steps = []
    _, _, history = fit(
        replace(BRIEF, steps=27, batch_size=20), progress=lambda *n: steps.append(n)
    )
    assert steps == [(step, 27) for step in range(1, 28)]
    assert len(history.loss) == 2


@pytest.mark.parametrize("model", ["tgcfn", "dck-cam-tcn"])
def test_the_weights_depend_neither_on_torchs_threads_nor_on_other_fits(model, three_threads):
    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(lambda _: weights(fit(model=model)), range(2)))
    torch.set_num_threads(1)
    alone = weights(fit(model=model))
    assert all(torch.equal(alone, each) for each in together)


def test_an_interrupted_fit_restores_torch_and_leaves_no_thread(three_threads, monkeypatch):
    def interrupt(done, total):
        assert torch.get_num_threads() == 1
        raise KeyboardInterrupt

    monkeypatch.setattr(torch.backends.cudnn, "benchmark", True)
    before = torch_settings(), threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        fit(progress=interrupt)
    assert (torch_settings(), threading.active_count()) == before


def test_it_trains_after_cudnns_precision_was_set():
    expected, conv = weights(fit(device="cpu")), torch.backends.cudnn.conv
    before, conv.fp32_precision = conv.fp32_precision, "ieee"
    try:
        assert torch.equal(weights(fit(device="cpu")), expected)
        assert conv.fp32_precision == "ieee"
    finally:
        conv.fp32_precision = before


def test_a_gpu_without_kernels_gives_way_to_the_cpu_with_a_note(gpu_without_kernels, caplog):
    assert torch.equal(weights(fit()), weights(fit(device="cpu")))
    [note] = caplog.messages
    assert "(CUDA error: no kernel image is available); training on the CPU" in note


@pytest.mark.parametrize("device", ["cuda", "gpu", "cuda:99", "meta", 1.5])
def test_a_device_that_was_asked_for_and_fails_is_an_error(gpu_without_kernels, device):
    with pytest.raises(bf.BearingfastError, match=r"^torch cannot compute on .*`device` to cpu$"):
        fit(device=device)


def test_the_paper_recipe_has_ten_neighbours_and_reads_all_four_blocks():
    network, bank, _ = fit(PAPER)
    assert bank.n_neighbors == 10
    assert network.head.in_features == 8 + 16 + 32 + 32 + 256


def test_a_stored_recipe_without_the_wiring_gets_that_of_format_1():
    stored = asdict(PAPER)
    del stored["n_neighbors"], stored["fuse_blocks"], stored["stem_pool"]
    recipe = Recipe.from_dict(stored)
    assert (recipe.n_neighbors, recipe.stem_pool) == (9, 1)
    assert build_network(ARCHITECTURES["tgcfn"], recipe, 2).head.in_features == 32 + 256


@pytest.mark.parametrize("change", [{"stem_pool": 0}, {"stem_pool": 5}, {"n_neighbors": 0}])
def test_wiring_that_cannot_be_built_is_refused(change):
    with pytest.raises(bf.BearingfastError, match=next(iter(change))):
        replace(BRIEF, **change)


@pytest.mark.parametrize("model", ARCHITECTURES)
def test_every_network_is_traced_into_a_graph_for_any_batch_size(model):
    recipe = replace(get_recipe("paper", model), epochs=1)
    clf = bf.FaultClassifier(model, recipe).fit(EXAMPLES.windows[:6, :250], EXAMPLES.targets[:6])
    header = {"classes": [0, 1], "sample_rate": None, "pipeline": asdict(clf.recipe_.pipeline)}
    # A graph is returned only if it gives torch's answers at two other batch sizes.
    assert make_graph(clf.whole_, header, patient=False) is not None
