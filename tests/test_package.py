import re
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import bearingfast as bf
from bearingfast.training import recipes

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]
# What the released manual showed must keep working.
RELEASED = sorted((ROOT / "tests/fixtures/manual-0.1.0").iterdir())
EXAMPLES = {
    page.relative_to(ROOT).as_posix(): blocks
    for page in PAGES + RELEASED
    if (blocks := re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S))
}


def test_every_public_name_loads():
    assert all(callable(getattr(bf, name)) for name in bf.__all__)


def test_the_kernels_and_the_help_load_nothing_heavy():
    script = (
        "import sys, bearingfast as bf, bearingfast.cli; bf.vmd(range(99)); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"torch", "sklearn", "scipy.signal", "matplotlib"} & set(loaded)


@pytest.mark.parametrize("page", EXAMPLES)
def test_the_examples_in_the_docs_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(EXAMPLES[page]), page, "exec"), {"__name__": "example"})


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/quickstart.md",
        "tests/fixtures/manual-0.1.0/README.md",
        "tests/fixtures/manual-0.1.0/quickstart.md",
    ],
)
def test_the_commands_in_the_docs_run(page, cli, signal_of, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(recipes, "_ROBUST", replace(recipes._ROBUST, steps=4))
    rows = ["path,label,condition,sample_rate"]
    for state in ("normal", "outer"):
        Path("recordings", state).mkdir(parents=True)
        for rpm in (1450, 1480):
            signal = signal_of(state, rpm=rpm, seed=rpm)
            np.savetxt(path := f"recordings/{state}/{rpm}.csv", signal)
            rows.append(f"{path},{state},{rpm},12000")
    Path("route/pump 7").mkdir(parents=True)
    for month in (1, 2, 3):
        np.savetxt(f"route/pump 7/2026-0{month}-05.csv", signal_of("normal", seed=month))
    Path("manifest.csv").write_text("\n".join(rows))
    np.savetxt("new.csv", signal)
    np.savetxt(
        "pump.csv", np.c_[np.arange(len(signal)) / 12000, signal], header="time x", comments=""
    )
    commands = re.findall(r"^bearingfast (.*)", (ROOT / page).read_text("utf-8"), re.M)
    assert len(commands) >= 3
    for command in commands:
        done = cli(*shlex.split(command, comments=True))
        assert done.status == 0, done.err


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_docs_link_to_files_that_exist(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
