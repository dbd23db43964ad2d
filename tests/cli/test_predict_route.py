import json
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def _recording(tmp_path, monkeypatch, write_wav, signal_of):
    monkeypatch.chdir(tmp_path)
    write_wav("a.wav", signal_of("outer", seed=3))


def test_a_row_whose_bearing_or_speed_is_of_no_use_is_still_predicted(cli, model_file):
    rows = ["1800,6205", "1800,6309", "0,6205", "900-2000,6205", ","]
    Path("route.csv").write_text("path,rpm,bearing\n" + "\n".join(f"a.wav,{row}" for row in rows))
    outcome = cli("predict", model_file, "--manifest", "route.csv", "--json")
    answers = json.loads(outcome.out)
    assert (outcome.status, [answer["label"] for answer in answers]) == (0, ["outer"] * 5)
    assert ["diagnosis" in answer for answer in answers] == [True, False, False, False, False]
    assert [len(answer["warnings"]) for answer in answers] == [0, 1, 1, 1, 0]
    assert "6309" in outcome.err


@pytest.mark.parametrize("options", [("--bearing", 6205), ("--rpm", 0), ("--rpm", "900-1500")])
def test_an_option_that_cannot_be_used_is_refused(cli, model_file, options):
    outcome = cli("predict", model_file, "a.wav", *options)
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert "--rpm" in outcome.err
