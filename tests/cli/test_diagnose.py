import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from bearingfast.cli import answers
from bearingfast.datasets.simulator import simulate

OPTIONS = ("--rpm", "1800", "--bearing", "6205", "--sample-rate", "12000")


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savetxt("outer.csv", simulate("outer"))
    np.save("sound.npy", simulate())
    return "outer.csv", "sound.npy"


def test_each_file_gets_a_verdict_in_words(cli, files):
    outcome = cli("diagnose", *files, *OPTIONS)
    assert outcome.status == 0
    assert "outer.csv: outer race fault" in outcome.out
    assert "sound.npy: no fault found" in outcome.out


def test_a_bad_file_is_named_and_the_rest_are_diagnosed(cli, files, tmp_path):
    outcome = cli("diagnose", "gone.csv", *files, *OPTIONS, "--json", "--report", "page.html")
    assert outcome.status == 2
    assert "gone.csv" in outcome.err
    results = json.loads(outcome.out)
    assert [(r["path"], r["verdict"], r["faults"]) for r in results] == [
        ("outer.csv", "fault", ["outer"]),
        ("sound.npy", "no_fault_found", []),
    ]
    assert set(results[1]["scores"]) == {"inner", "outer", "ball", "cage"}
    assert "No result: gone.csv" in (tmp_path / "page.html").read_text()


def test_a_report_replaces_nothing_unasked_and_never_a_recording(cli, files, tmp_path):
    (tmp_path / "old.html").write_text("mine")
    assert cli("diagnose", files[0], *OPTIONS, "--report", "old.html").status == 2
    assert (tmp_path / "old.html").read_text() == "mine"
    assert cli("diagnose", *OPTIONS, "--overwrite", "--report", *files).status == 2
    assert np.loadtxt("outer.csv").size == 12000
    assert cli("diagnose", files[0], *OPTIONS, "--report", "old.html", "--overwrite").status == 0
    assert "Outer race fault" in (tmp_path / "old.html").read_text()


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("--bearing", "6999"),
        ("--bearing", "bpfi=5.415,bpfo=3.585,bsf=4.714,ftf=0.398"),
        *(("--rpm", text) for text in ["-3", "1500-900", "0-900", "900-", "1,480", "nan"]),
        ("--unit", "furlong"),
        ("--machine-class", "huge"),
        ("--catalogue", "gone.csv"),
    ],
)
def test_a_bad_option_ends_in_one_line(cli, files, option, value):
    outcome = cli("diagnose", *files, *OPTIONS, option, value)
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert value in outcome.err


def test_no_slow_library_is_loaded(files):
    command = [sys.executable, "-X", "importtime", "-m", "bearingfast", "diagnose", *files]
    imports = subprocess.run(
        [*command, *OPTIONS], capture_output=True, text=True, check=True
    ).stderr
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "numpy" in loaded
    assert not loaded & {"torch", "sklearn", "scipy.signal", "matplotlib"}


@pytest.mark.parametrize("given", [(), ("a.wav",), ("a.wav", "--rpm", "9", "--manifest", "b.csv")])
def test_it_takes_files_with_a_speed_or_else_a_manifest(cli, given):
    outcome = cli("diagnose", *given)
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert re.search("--manifest|--rpm.*--tach", outcome.err)


@pytest.fixture
def route(files):
    """A manifest whose rows run from the best to the worst."""
    time = np.arange(48000) / 12000
    sound = simulate(duration=4) / 1000
    sound *= 0.05 / sound.std()
    unbalance = 0.3 * np.sin(2 * np.pi * 30 * time)
    outer = simulate("outer", duration=4, rpm=1200, snr_db=6)
    np.savez("fine", x=sound)
    np.savez("shaking", x=sound + unbalance)
    np.savez("axes", x=np.random.default_rng(0).normal(size=48000), y=outer)
    np.savez("pulsed", x=outer, tach=(time * 40) % 1 < 0.2)
    Path("own.csv").write_text("bearing,inner,outer\nfan end,5.4152,3.5848")
    Path("route.csv").write_text(
        "path,point,time,rpm,bearing,channel,tach,pulses_per_turn,unit,scale,machine_class\n"
        "fine.npz,fine,2026-03-14 09:30,,,,,,mg,100,large-flexible\n"
        "fine.npz,unknown,,,6309\n"
        "gone.npz,gone\n"
        "axes.npz,axes,,1000-1500,fan end,all\n"
        "pulsed.npz,pulsed,,,n_balls=9,,tach,2\n"
        "shaking.npz,shaking,morning,,,,,,g,,medium-rigid\n"
    )
    return "diagnose", "--manifest", "route.csv", "--catalogue", "own.csv", *OPTIONS


def test_each_row_of_a_route_has_its_own_settings(cli, route):
    outcome = cli(*route, "--json")
    assert outcome.status == 2
    unknown, gone = outcome.err.splitlines()
    assert re.search("fine.npz.*6309.*--catalogue", unknown)
    assert "gone.npz: no such file" in gone
    fine, axes, pulsed, shaking = json.loads(outcome.out)
    assert (fine["point"], fine["time"]) == ("fine", "2026-03-14T09:30:00")
    assert fine["levels"]["rms"] == pytest.approx(5, rel=1e-3)
    assert (axes["channel"], axes["faults"], pulsed["faults"]) == ("y", ["outer"], ["outer"])
    assert [axes["rpm"], pulsed["rpm"]] == pytest.approx([1200, 1200], rel=0.01)
    assert (fine["levels"]["zone"], shaking["levels"]["zone"], shaking["faults"]) == ("A", "D", [])


def test_a_routes_report_is_small_ranked_and_never_green_in_zone_d(cli, route):
    cli(*route, "--report", "page.html")
    html = Path("page.html").read_text("utf-8")
    rows = re.findall(r'<tr class="(\w+)">.*?>(\w+) \(', html, re.DOTALL)
    assert [tone for tone, _ in rows] == ["bad"] * 3 + ["unsure"] * 2 + ["good"]
    assert [rows[0][1], *(name for _, name in rows[3:])] == ["shaking", "unknown", "gone", "fine"]
    for text in [
        "once per turn",
        "Channel y, the clearest of 2",
        "2026-03-14 09:30",
        "in mg",
        "morning",
    ]:
        assert text in html
    assert "Shaft speed, from the tachometer" in html
    assert max(map(len, html.split("<h2"))) < 100_000


def test_of_very_many_only_the_worst_are_drawn(cli, files, monkeypatch):
    monkeypatch.setattr(answers, "MOST_IN_DETAIL", 1)
    cli("diagnose", "gone.csv", *files[::-1], *OPTIONS, "--report", "page.html")
    html = Path("page.html").read_text("utf-8")
    assert re.findall('<h2 id="r1">([^<]+)', html) == ["outer.csv"]
    assert (html.count("<h2 id"), html.count("<tr class")) == (1, 3)


def test_axes_in_different_units_are_converted_or_refused(cli, files):
    x = simulate()
    for name, unit in [("same.csv", "mg"), ("other.csv", "mm/s")]:
        columns = np.column_stack([x, 2000 * x])
        np.savetxt(name, columns, delimiter=",", header=f"x (g),y ({unit})", comments="")
    outcome = cli("diagnose", "same.csv", "other.csv", *OPTIONS, "--channel", "all", "--json")
    assert json.loads(outcome.out)[0]["levels"]["rms"] == pytest.approx(2 * x.std())
    assert re.search("other.csv.*mm/s.*--channel", outcome.err)
