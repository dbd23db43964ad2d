from dataclasses import replace

import numpy as np
import pytest

from bearingfast import BearingfastError
from bearingfast.evaluation.papers import runner
from bearingfast.evaluation.papers.protocols import Sampling
from bearingfast.evaluation.papers.results import Results
from bearingfast.evaluation.papers.runner import run_paper
from bearingfast.evaluation.papers.spec import Cell, Experiment, Paper, Setting, Target

HALF = Setting("cnn", "jnu", "600rpm", 50, change=("epochs", 25))
PAPER = Paper(
    "tiny",
    "A tiny paper",
    {"jnu": Sampling(8, 1024), "cwru": Sampling(8, 1024)},
    [
        Experiment(
            "shares", "", "", [Cell("", "50%", HALF), Cell("", "75%", replace(HALF, share=75))], {}
        ),
        Experiment("speed", "", "", [Cell("", "", HALF, Target("800rpm"))], {}),
        Experiment("noise", "", "", [Cell("", "", HALF, Target(snr_db=-40))], {}),
        Experiment("absent", "", "", [Cell("", "", Setting("cnn", "cwru", "0hp", 50))], {}),
    ],
)


@pytest.fixture
def jnu(tmp_path):
    """Files of JNU's shape. Each class is a tone, and at 800 rpm another class's tone."""
    folder = tmp_path / "data" / "jnu"
    folder.mkdir(parents=True)
    rng = np.random.default_rng(0)
    for shift, rpm in enumerate((600, 800)):
        for i, name in enumerate(["n{}_3", "ib{}", "ob{}", "tb{}"]):
            tone = np.sin((0.1 + 0.6 * ((i + shift) % 4)) * np.arange(8192))
            np.savetxt(folder / f"{name.format(rpm)}_2.csv", rng.normal(tone, 0.1), "%.5f")
    return folder


@pytest.fixture
def run(jnu, tmp_path):
    def run(paper=PAPER, out="out", n_seeds=1, **options):
        return run_paper(paper, tmp_path / out, data=jnu.parent, n_seeds=n_seeds, **options)

    return run


def test_one_fit_serves_every_experiment_that_names_it_and_is_recorded(run, tmp_path):
    notes = []
    results = run(note=notes.append)
    [fit] = results.fits
    assert fit.accuracy["test"] == 100
    assert fit.accuracy["800rpm"] == 0
    assert fit.accuracy["test -40dB"] < 60
    assert results.settings[fit.setting]["recipe"]["epochs"] == 25
    assert {"bearingfast", "torch"} <= set(results.versions)
    assert "holds no cwru" in notes[0]
    assert Results.load(tmp_path / "out" / "results.json") == results


def test_progress_shows_the_figure_of_the_chosen_table_under_its_name(run):
    notes = []
    run(only=["speed"], note=notes.append)
    assert notes == [f"1/1 {HALF.name}, seed 0: 0.00% on 800rpm"]


def test_an_interrupted_run_resumes_to_the_same_results(run):
    def interrupt(text):
        raise KeyboardInterrupt

    options = {"only": ["shares"], "n_seeds": 2}
    with pytest.raises(KeyboardInterrupt):
        run(note=interrupt, **options)
    notes = []
    resumed, straight = run(note=notes.append, **options), run(out="other", **options)
    assert [note.split(":")[0] for note in notes] == [f"1/1 {HALF.name}, seed 1"]
    timeless = [[replace(fit, cpu_seconds=0) for fit in r.fits] for r in (resumed, straight)]
    assert timeless[0] == timeless[1]
    assert resumed.fits[0].final_loss != resumed.fits[1].final_loss


def test_the_grid_adds_shares_and_a_smaller_request_loses_nothing(run):
    first = run(only=["noise"])
    grid = run(grid=True)
    assert grid.fits[0] == first.fits[0]
    assert [fit.setting for fit in grid.fits] == [HALF.name, replace(HALF, share=75).name]
    assert run(only=["speed"]) == grid


def test_results_of_other_data_papers_or_versions_are_never_mixed(run, jnu, tmp_path, monkeypatch):
    run()
    saved = (tmp_path / "out" / "results.json").read_bytes()
    with pytest.raises(BearingfastError, match="holds results of tiny"):
        run(replace(PAPER, name="other"))
    monkeypatch.setattr(runner, "current_versions", lambda: {"torch": "99"})
    with pytest.raises(BearingfastError, match="other library versions"):
        run(n_seeds=2)
    (jnu / "ib800_2.csv").write_bytes((jnu / "ob800_2.csv").read_bytes())
    with pytest.raises(BearingfastError, match="other data or settings"):
        run()
    assert (tmp_path / "out" / "results.json").read_bytes() == saved
    assert run(overwrite=True).versions == {"torch": "99"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("report.html", "mine"),
        ("results.json", '{"paper": "tiny", "ver'),
        ("results.json", "[1, 2]"),
        ("results.json", '{"paper": "tiny", "versions": {}, "fits": [], "format_version": 2}'),
    ],
)
def test_other_files_in_the_folder_are_left_alone(run, tmp_path, name, text):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / name).write_text(text)
    with pytest.raises(BearingfastError, match="`overwrite`"):
        run()
    assert [path.read_text() for path in (tmp_path / "out").iterdir()] == [text]


def test_nothing_to_run_is_an_error_and_writes_nothing(run, tmp_path):
    with pytest.raises(BearingfastError, match="holds no cwru"):
        run(only=["absent"])
    assert not (tmp_path / "out").exists()
