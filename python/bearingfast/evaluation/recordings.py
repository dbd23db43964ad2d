"""Whole files in an evaluation: their answers as `predict` gives them, and a split's list."""

import csv
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np

from bearingfast._files import StrPath, write_whole
from bearingfast._text import spreadsheet_text
from bearingfast.datasets.splits import Fold, Indices
from bearingfast.deploy.answer import Prediction, predict_recording
from bearingfast.errors import BearingfastError
from bearingfast.features.corpus import Corpus
from bearingfast.io import Recording
from bearingfast.physics import Bearing
from bearingfast.training.classifier import FaultClassifier


class WholeRecordings:
    """Answers a corpus's files with each one's speed and bearing.

    Attributes:
        notes: The bearings that cannot be used, and why.
    """

    def __init__(
        self, corpus: Corpus, bearing: str | None, catalogue: Mapping[str, Bearing] | None
    ) -> None:
        self._layout, self.notes = corpus.layout, []
        self._default = Bearing.parse(bearing, catalogue) if bearing else None
        self._named: dict[str, Bearing] = {}
        for name in sorted({file.bearing for file in corpus.layout.files if file.bearing}):
            try:
                self._named[name] = Bearing.parse(name, catalogue)
            except BearingfastError as error:
                self.notes.append(f"no physical evidence for the bearing {name}: {error}")

    def held_out(self, fold: Fold) -> Indices:
        """One test window of each file that gives the fold no training window."""
        files, first = np.unique(self._layout.file[fold.test], return_index=True)
        return fold.test[first[~np.isin(files, self._layout.file[fold.train])]]

    def answers(self, clf: FaultClassifier, rows: Indices) -> list[Prediction]:
        """For the file of each of these windows."""
        return [self._answer(clf, self._layout.files[at].read()) for at in self._layout.file[rows]]

    def _answer(self, clf: FaultClassifier, recording: Recording) -> Prediction:
        bearing = self._named.get(recording.bearing) if recording.bearing else self._default
        with suppress(BearingfastError):  # as for a recording too short to diagnose
            return predict_recording(clf, recording, rpm=recording.rpm, bearing=bearing)
        return predict_recording(clf, recording, rpm=recording.rpm)


def write_splits(path: StrPath, corpus: Corpus, folds: Sequence[Fold]) -> None:
    """Write a CSV row for each fold, side and file, with the stretch that its windows cover."""
    layout, rate = corpus.layout, corpus.framing.sample_rate
    facts = ["label", "bearing_id", "condition"]
    with write_whole(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as out:
        table = csv.writer(out)
        table.writerow(["fold", "side", "path", *facts, "recording", "start_s", "end_s", "windows"])
        for number, fold in enumerate(folds, 1):
            sides = {"train": fold.train, "test": fold.test, "other conditions": fold.cross}
            for side, rows in sides.items():
                if rows is None:
                    continue
                rows = np.sort(rows)
                for own in np.split(rows, np.flatnonzero(np.diff(layout.file[rows])) + 1):
                    file = layout.files[layout.file[own[0]]]
                    texts = [file.name, *(getattr(file, fact) or "" for fact in facts)]
                    start, end = layout.start[own[[0, -1]]] + [0, layout.frame_length]
                    numbers = [layout.recording[own[0]], start / rate, end / rate, len(own)]
                    table.writerow([number, side, *map(spreadsheet_text, texts), *numbers])
