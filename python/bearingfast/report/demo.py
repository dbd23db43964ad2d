"""The product from end to end, on simulated recordings: a plant's trends, and a model."""

from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

import soundfile

from bearingfast._files import StrPath, write_whole
from bearingfast.datasets.plant import simulate_plant, write_route
from bearingfast.datasets.simulator import simulate
from bearingfast.deploy.answer import Prediction, predict_recording
from bearingfast.evaluation import holdout
from bearingfast.features.corpus import load_corpus
from bearingfast.history import Trend, trend
from bearingfast.io import Recording, read
from bearingfast.report.learning import training_page
from bearingfast.report.page import Page
from bearingfast.report.prediction import add_prediction
from bearingfast.report.trend import trend_page
from bearingfast.training.classifier import load
from bearingfast.training.loop import Progress
from bearingfast.training.recipes import get_recipe

NOTICE = "All recordings here are simulated. Real ones are harder, so this shows use, not accuracy."
MODEL, REPORT, TRAINING, NEW = "model.safetensors", "report.html", "training", "new"
PLANT, TRENDS = "plant", "trend.html"

_RATE = 12000
_STEPS = 80  # a short training, which is enough for four clean classes
_NEW_RPM = 1760
_TRAINING_RPM = (1730, 1790)
_STATES = {"normal": (), "inner": "inner", "outer": "outer", "ball": "ball"}


@dataclass(frozen=True)
class Demo:
    """The test during training, and a prediction for each new recording by its file's name."""

    training: holdout.Training
    predictions: dict[str, Prediction]


def free_folder(out: StrPath) -> Path:
    """`out`, or where it holds earlier results, the first of its run-2, run-3... that does not."""
    for run in count(1):
        folder = Path(out) if run == 1 else Path(out, f"run-{run}")
        if not any(
            (folder / name).exists() for name in (MODEL, REPORT, TRAINING, NEW, PLANT, TRENDS)
        ):
            break
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def run_plant(folder: Path) -> list[Trend]:
    """Record half a year of a simulated plant, follow its points, and write their page."""
    trends = trend(write_route(simulate_plant(), folder / PLANT))
    trend_page(trends, "Trends: a simulated plant").save(folder / TRENDS)
    return trends


def run_demo(folder: Path, *, progress: Progress | None = None) -> Demo:
    """Simulate recordings, train, predict and diagnose, and leave every file in `folder`."""
    seeds = count()

    def record(name: str, state: str, rpm: float, machine: int = 0) -> Path:
        signal = simulate(
            _STATES[state], duration=3, rpm=rpm, snr_db=6, machine=machine, seed=next(seeds)
        )
        path = folder / f"{name}.wav"
        path.parent.mkdir(parents=True, exist_ok=True)
        with write_whole(path) as scratch:
            soundfile.write(scratch, signal / 50, _RATE, subtype="FLOAT")
        return path

    for state in _STATES:
        for rpm in _TRAINING_RPM:
            record(f"{TRAINING}/{state}/{rpm}rpm", state, rpm)
    paths = [record(f"{NEW}/{state}", state, _NEW_RPM) for state in _STATES]
    paths.append(record(f"{NEW}/outer_on_another_machine", "outer", _NEW_RPM, machine=2))

    recipe = replace(get_recipe("robust", "tgcfn"), steps=_STEPS)
    training = holdout.train(load_corpus(folder / TRAINING), recipe=recipe, progress=progress)
    training.classifier.save(folder / MODEL)
    clf = load(folder / MODEL)
    recordings = {path.name: read(path) for path in paths}
    predictions = {
        name: predict_recording(clf, recording, rpm=_NEW_RPM, bearing="6205")
        for name, recording in recordings.items()
    }
    demo = Demo(training, predictions)
    _page(demo, recordings).save(folder / REPORT)
    return demo


def answers(demo: Demo) -> list[list[str]]:
    """A header, then what the model and the physics say of each new recording."""
    return [
        ["recording", "model", "diagnosis without training"],
        *(
            [name, p.headline if p.familiar else "unfamiliar", p.diagnosis.headline]
            for name, p in demo.predictions.items()
            if p.diagnosis
        ),
    ]


def _page(demo: Demo, recordings: dict[str, Recording]) -> Page:
    page = Page("bearingfast demo")
    page.add_verdict("Simulated data", NOTICE, tone="unsure")
    page.add_text(f"The simulated plant's trends are in {TRENDS}, beside this page.")
    header, *rows = answers(demo)
    page.add_table(header, rows, "New recordings, at a speed that the model was not trained on.")
    page.add_heading("One recording in full: inner.wav")
    add_prediction(page, recordings["inner.wav"], demo.predictions["inner.wav"])
    page.add_heading("Training")
    page.add_page(training_page(demo.training))
    return page
