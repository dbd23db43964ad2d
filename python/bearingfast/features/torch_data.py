"""A preprocessed folder as torch and torch-geometric data."""

from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset, Subset

from bearingfast._files import StrPath
from bearingfast.datasets.splits import WindowLayout, split, strictest_split
from bearingfast.features.pipeline import Floats
from bearingfast.features.store.folder import KINDS, Store, place_stored

if TYPE_CHECKING:
    from torch_geometric.data import Data

# Each mapped array holds a file descriptor, of which macOS gives a process 256.
_OPEN_SHARDS = 48


class Sample(NamedTuple):
    """One window, or a DataLoader's batch of them.

    Attributes:
        window: Raw samples, shape (frame_length,).
        modes: Its VMD modes, shape (n_modes, frame_length).
        spectrum: Shape (n_bins,).
        label: A position in the data set's `classes`.
        recording: A position in the data set's `store.recordings`.
    """

    window: Tensor
    modes: Tensor
    spectrum: Tensor
    label: Tensor
    recording: Tensor


class DatasetFold(NamedTuple):
    """Windows to train on and to test on. No sample lies on both sides."""

    train: Subset[Sample]
    test: Subset[Sample]


class WindowDataset(Dataset[Sample]):
    """The windows of a preprocessed folder, read from disk as they are asked for.

    Args:
        folder: What `preprocess` wrote.

    Raises:
        BearingfastError: If the folder is unfinished or damaged.

    Examples:
        >>> import pathlib, tempfile
        >>> from bearingfast.features.preprocess import preprocess
        >>> from bearingfast.io import Entry
        >>> noise = np.random.default_rng(0).random(8192)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     np.save(path := pathlib.Path(folder, "a.npy"), noise)
        ...     _ = preprocess([Entry(path, label="normal", sample_rate=12000)], f"{folder}/out")
        ...     [(train, test)] = WindowDataset(f"{folder}/out").split("time")
        ...     len(train), len(test), tuple(test[0].modes.shape)
        (16, 5, (4, 1024))
    """

    def __init__(self, folder: StrPath) -> None:
        self.__setstate__({"store": Store(folder)})

    @property
    def classes(self) -> list[str]:
        return self.store.classes

    def __len__(self) -> int:
        return len(self.store)

    def __getitem__(self, place: int) -> Sample:
        at = self.store.index[place]
        arrays = self._shard(int(at["recording"]), int(at["shard"]))
        window, modes, spectrum = (torch.from_numpy(array[at["row"]].copy()) for array in arrays)
        label, recording = torch.tensor(int(at["label"])), torch.tensor(int(at["recording"]))
        return Sample(window, modes, spectrum, label, recording)

    def split(self, by: str | None = None) -> list[DatasetFold]:
        """The folds of a split without leaks: copies and overlapping files stay on one side.

        Args:
            by: "time", "recording", "bearing" or "condition", as in `evaluate`. By condition, the
                test is the other conditions. By default, the strictest that the data allows.

        Returns:
            One `(train, test)` per fold. Their `.indices` also select the nodes of `to_pyg`.

        Raises:
            BearingfastError: If the data does not allow that split, or two labels share samples.
        """
        files, length = self.store.recordings, self.store.settings.framing.frame_length
        layout = WindowLayout.of(files, [f.offsets for f in files], length, place_stored(files))
        return [
            DatasetFold(
                Subset(self, fold.train.tolist()),
                Subset(self, (fold.test if fold.cross is None else fold.cross).tolist()),
            )
            for fold in split(layout, by or strictest_split(layout))
        ]

    def to_pyg(self) -> "Data":
        """The stored graph, with one node per window.

        `x` holds the spectra and `y` the labels; `recording` and `offset` allow a split without
        overlap. Edges run from the neighbour, `edge_index[0]`, to the node.
        """
        from torch_geometric.data import Data

        neighbours = torch.from_numpy(np.array(self.store.graph("indices"), np.int64))
        nodes = torch.arange(len(self)).repeat_interleave(neighbours.shape[1])
        label, recording, offset = (
            torch.from_numpy(self.store.index[name].astype(np.int64))
            for name in ("label", "recording", "offset")
        )
        return Data(
            x=torch.from_numpy(np.concatenate([r.spectra() for r in self.store.recordings])),
            edge_index=torch.stack([neighbours.ravel(), nodes]),
            edge_weight=torch.from_numpy(np.array(self.store.graph("weights")).ravel()),
            y=label,
            recording=recording,
            offset=offset,
        )

    def __getstate__(self) -> dict[str, Any]:
        return {"store": self.store}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.store: Store = state["store"]
        recordings = self.store.recordings

        @lru_cache(_OPEN_SHARDS)
        def shard(recording: int, number: int) -> list[Floats]:
            return [np.asarray(recordings[recording].shard(number, kind)) for kind in KINDS]

        self._shard = shard
