import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader

from bearingfast.features.preprocess import preprocess
from bearingfast.features.torch_data import WindowDataset


@pytest.fixture
def dataset():
    return WindowDataset(Path(__file__).parents[1] / "fixtures" / "preprocessed-v1")


def test_a_loader_with_workers_gives_every_window_once(dataset):
    dataset[0]
    batches = list(DataLoader(dataset, batch_size=3, num_workers=2))
    for field, kind in (("window", "windows"), ("modes", "modes"), ("spectrum", "spectra")):
        stored = np.concatenate([getattr(r, kind)() for r in dataset.store.recordings])
        np.testing.assert_array_equal(torch.cat([getattr(b, field) for b in batches]), stored)
    labels = torch.cat([batch.label for batch in batches])
    assert [dataset.classes[label] for label in labels] == ["inner"] * 4 + ["normal"] * 4
    assert torch.cat([batch.recording for batch in batches]).tolist() == [0] * 4 + [1] * 4


@pytest.mark.parametrize("by", [None, "time"])
def test_no_sample_lies_on_both_sides_of_a_split(by, write_wav, tmp_path):
    # Each sample's value names it. Every recording is cut into three files that overlap.
    values = np.random.default_rng(0).permutation(4 * 8000).reshape(2, 2, 8000)
    for label, number, part in np.ndindex(2, 2, 3):
        write_wav(
            f"data/{label}/{part}{number}.wav", values[label, number, 2000 * part :][:4000] * 1.0
        )
    dataset = WindowDataset(preprocess(tmp_path / "data", tmp_path / "out").store.folder)
    folds = dataset.split(by)
    assert len(folds) == (1 if by else 2)
    for fold in folds:
        train, test = (next(iter(DataLoader(side, batch_size=1000))) for side in fold)
        assert not np.intersect1d(train.window, test.window).size
        assert set(train.label.tolist()) == set(test.label.tolist()) == {0, 1}


def test_a_spawned_worker_is_sent_no_samples(dataset):
    modes = dataset[-1].modes
    sent = pickle.dumps(dataset)
    assert len(sent) < modes.nbytes
    assert torch.equal(pickle.loads(sent)[7].modes, modes)


def test_graph_edges_run_from_each_nearest_spectrum_to_its_node(dataset):
    graph = dataset.to_pyg()
    assert graph.validate()
    neighbours, nodes = graph.edge_index
    nearest = torch.cdist(graph.x, graph.x).argsort(dim=1)[:, 1:4]
    assert all(torch.equal(neighbours[nodes == i], nearest[i]) for i in range(len(dataset)))
    assert graph.edge_weight.shape == nodes.shape
    assert graph.y.tolist() == graph.recording.tolist() == [0] * 4 + [1] * 4
