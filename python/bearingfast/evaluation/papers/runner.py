"""The one runner of both papers' experiments. It saves after every fit, and resumes."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from bearingfast._files import StrPath
from bearingfast.datasets.downloads import NotInFolderError, fetch
from bearingfast.errors import BearingfastError
from bearingfast.evaluation.papers.measure import Load, measure, recipe_of
from bearingfast.evaluation.papers.protocols import Pool, cut
from bearingfast.evaluation.papers.results import Results, current_versions
from bearingfast.evaluation.papers.spec import Paper, Setting
from bearingfast.training.loop import Progress

RESULTS_FILE = "results.json"
_ELSEWHERE = "choose another folder, or pass `overwrite` to start afresh"


def run_paper(
    paper: Paper,
    out: StrPath,
    *,
    data: StrPath | None = None,
    only: Sequence[str] = (),
    grid: bool = False,
    n_seeds: int = 5,
    overwrite: bool = False,
    note: Callable[[str], None] = lambda text: None,
    progress: Progress | None = None,
) -> Results:
    """Add the fits that `out`/results.json still lacks, and return all that it then holds.

    Args:
        paper: One of `PAPERS`.
        out: The folder for the results.
        data: A folder of the data sets. Those that it lacks are skipped. By default, download.
        only: Names of experiments. By default, all.
        grid: Run every training share, not only each experiment's smallest.
        n_seeds: Repeats of each fit.
        overwrite: Start afresh, in place of resuming.
        note: Told of each finished fit, and of what is skipped.
        progress: Told the steps done and the total, of the fit in hand.

    Raises:
        BearingfastError: `out` holds other files, or results of other data, settings or versions.
    """
    if n_seeds < 1:
        raise BearingfastError(f"the number of seeds must be at least 1, not {n_seeds}")
    cells = [
        cell for each in paper.choose(only) for cell in (each.cells if grid else each.smallest())
    ]
    path = Path(out) / RESULTS_FILE
    results = _resume(paper, path, overwrite=overwrite)

    @cache
    def load(dataset: str, condition: str) -> Pool:
        return cut(fetch(dataset, condition=condition, folder=data), paper.protocols[dataset])

    # All data is read and checked before the first fit.
    settings = []
    skipped: dict[str, NotInFolderError] = {}
    for setting in dict.fromkeys(cell.setting for cell in cells):
        try:
            described = _describe(paper, setting, load)
        except NotInFolderError as error:
            skipped.setdefault(setting.dataset, error)
            continue
        if results.settings.setdefault(setting.name, described) != described:
            raise BearingfastError(f"{path}: was made from other data or settings; {_ELSEWHERE}")
        settings.append(setting)
    if not settings:
        raise next(iter(skipped.values()))
    for problem in skipped.values():
        note(f"skipped: {problem}")

    done = {(fit.setting, fit.seed) for fit in results.fits}
    # Seed by seed, so that an interrupted run has a figure for every cell as early as possible.
    jobs = [(s, seed) for seed in range(n_seeds) for s in settings if (s.name, seed) not in done]
    if jobs and results.versions != current_versions():
        raise BearingfastError(f"{path}: was begun with other library versions; {_ELSEWHERE}")
    path.parent.mkdir(parents=True, exist_ok=True)
    for number, (setting, seed) in enumerate(jobs, start=1):
        fit = measure(paper, setting, seed, load, progress=progress)
        results.fits.append(fit)
        results.save(path)
        # The figures that the tables will show, each with the name of its test.
        tests = dict.fromkeys(cell.target.name for cell in cells if cell.setting == setting)
        scores = ", ".join(f"{fit.accuracy[test]:.2f}% on {test}" for test in tests)
        note(f"{number}/{len(jobs)} {setting.name}, seed {seed}: {scores}")
    return results


def _resume(paper: Paper, path: Path, *, overwrite: bool) -> Results:
    out = path.parent
    if not overwrite and path.exists():
        results = Results.load(path)
        if results.paper != paper.name:
            raise BearingfastError(f"{path}: holds results of {results.paper}; {_ELSEWHERE}")
        return results
    if not overwrite and any(out.glob("[!.]*")):
        raise BearingfastError(f"{out}: holds other files; {_ELSEWHERE}")
    return Results(paper.name, current_versions())


def _describe(paper: Paper, setting: Setting, load: Load) -> dict[str, Any]:
    """All that a fit depends on but its seed, as it reads back from JSON."""
    others = (target.condition for target in paper.targets(setting) if target.condition)
    windows = {name: load(setting.dataset, name) for name in (setting.condition, *others)}
    described = {
        "setting": asdict(setting),
        "protocol": asdict(paper.protocols[setting.dataset]),
        "recipe": asdict(recipe_of(setting)),
        "classes": windows[setting.condition].classes,
        "windows_sha256": {name: each.sha256 for name, each in windows.items()},
    }
    return json.loads(json.dumps(described))
