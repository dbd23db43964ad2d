import csv
import json
import re
import subprocess
import sys
from base64 import b64decode

import numpy as np
import pytest

from bearingfast.datasets.plant import simulate_plant, write_route
from bearingfast.datasets.simulator import simulate_tach

WORN = "pump 1, drive end"


@pytest.fixture(scope="module")
def route(tmp_path_factory):
    return write_route(simulate_plant(), tmp_path_factory.mktemp("plant"))


def test_json_has_the_points_worst_first_each_with_its_history(cli, route):
    outcome = cli("trend", route, "--json")
    assert (outcome.status, outcome.err) == (0, "")
    points = json.loads(outcome.out)
    assert [point["status"] for point in points] == ["act", "watch", "skipped", "ok", "ok", "ok"]
    worn, history = points[0], points[0]["history"]
    assert (worn["point"], worn["faults"], worn["moved_first"]) == (WORN, ["outer"], [WORN])
    assert worn["since"] == next(entry["time"] for entry in history if entry["status"] == "watch")
    assert history[0] == {
        "path": str(route.parent / "pump-1-drive-end/2025-01-06.wav"),
        "time": "2025-01-06T00:00:00",
        "status": "baseline",
        "faults": [],
        "reason": "baseline: 1 of 10",
    }
    assert re.fullmatch("b{10}o{4,}w+a+", "".join(entry["status"][0] for entry in history))
    assert points[-1]["since"] is None


def test_a_folder_needs_no_manifest_and_takes_its_facts_from_options(cli, route):
    folder = route.parent / "pump-1-drive-end"
    assert "regular impacts" in cli("trend", folder, "--baseline", 5).out
    outcome = cli("trend", folder, "--rpm", 1480, "--bearing", 6205, "--unit", "g")
    assert outcome.out.startswith("pump-1-drive-end: act since 2025-0")
    assert "outer race damage" in outcome.out
    assert "dB a week" in outcome.out


def test_it_runs_without_torch(route):
    code = (
        "import atexit, sys; from bearingfast.cli import main; "
        "atexit.register(lambda: print({'torch', 'sklearn', 'matplotlib'} & set(sys.modules))); "
        "main()"
    )
    done = subprocess.run([sys.executable, "-c", code, "trend", route], capture_output=True)
    assert (done.returncode, done.stdout.split()[-1]) == (0, b"set()")


def test_the_page_and_the_table_keep_users_text_as_text(cli, route, tmp_path):
    name = "=1+1 <b>$x$</b>\x1b[31m"
    manifest = route.with_name("odd.csv")
    rows = route.read_text().replace(WORN, name).replace(",pump 1,", ",@asset,").splitlines()
    manifest.write_text("\n".join(row for row in rows if "free end" not in row))
    page, table = tmp_path / "week.html", tmp_path / "week.csv"
    outcome = cli("trend", manifest, "--report", page, "--csv", table)
    assert outcome.status == 0
    assert "\x1b" not in outcome.out

    html = page.read_text(encoding="utf-8")
    assert "<b>" not in html
    assert html.index("=1+1 &lt;b&gt;") < html.index("mixer") < html.index("conveyor")
    assert html.count("<polyline") == 5
    assert re.findall(r'<h2 id="(.*?)"', html) == ["point-0", "point-1"]
    pictures = [b64decode(data).decode() for data in re.findall(r'base64,(.*?)"', html)]
    for picture, text in zip(
        pictures, ["Outer race lines", "2025-06-30", "Baseline"], strict=False
    ):
        assert text in picture
    assert len(html) < 2 * 10e6 / 30

    with table.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 5 * 26
    assert (rows[0]["point"][:5], rows[0]["asset"], rows[0]["unit"]) == ("'=1+1", "'@asset", "g")
    signal = simulate_plant(weeks=1)[WORN][0].signal
    assert float(rows[0]["RMS"]) == pytest.approx(signal.std(), rel=1e-3)
    assert (rows[51]["status"], rows[51]["RMS"]) == ("skipped", "")


def test_outputs_replace_neither_an_input_nor_an_earlier_result(cli, route, tmp_path):
    before = route.read_bytes()
    outcome = cli("trend", route, "--csv", route, "--overwrite")
    assert (outcome.status, route.read_bytes()) == (2, before)
    (table := tmp_path / "week.csv").write_text("notes")
    assert "--overwrite" in cli("trend", route, "--csv", table).err
    assert table.read_text() == "notes"


def test_a_missing_file_is_named_and_the_rest_are_finished(cli, route, tmp_path):
    manifest = route.with_name("missing.csv")
    rows = route.read_text().replace("fan/2025-01-13", "fan/gone").splitlines()
    manifest.write_text("\n".join(row for row in rows if row.startswith(("path", "fan"))))
    outcome = cli("trend", manifest, "--json", "--report", tmp_path / "week.html")
    assert outcome.status == 2
    assert outcome.err.startswith("error: ")
    assert "gone.wav: no such file" in outcome.err
    assert json.loads(outcome.out)[0]["status"] == "ok"
    assert "gone.wav" in (tmp_path / "week.html").read_text(encoding="utf-8")


def test_the_question_about_dates_names_its_option(cli, write_wav, signal_of, tmp_path):
    write_wav("fan/01-02-2024.wav", signal_of("normal"))
    outcome = cli("trend", tmp_path)
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert "--date-order" in outcome.err


def test_a_dask_cluster_gives_the_same_answer(cli, route):
    distributed = pytest.importorskip("distributed")
    local = {"processes": False, "dashboard_address": "127.0.0.1:0", "n_workers": 1}
    with distributed.LocalCluster(protocol="tcp", host="127.0.0.1", **local) as cluster:
        outcome = cli("trend", route, "--json", "--scheduler", cluster.scheduler_address)
    assert outcome.out == cli("trend", route, "--json").out


def test_a_row_states_its_own_tachometers_pulses(cli, write_wav, signal_of, tmp_path):
    tach = simulate_tach(1800, duration=2, sample_rate=12000, pulses_per_turn=4)
    write_wav("a.wav", np.c_[signal_of("outer", duration=2), tach])
    manifest = tmp_path / "route.csv"
    manifest.write_text("path,point,time,channel,tach,pulses_per_turn\na.wav,p,0,0,1,4\n")
    [point] = json.loads(cli("trend", manifest, "--bearing", "6205", "--json").out)
    assert point["faults"] == ["outer"]
