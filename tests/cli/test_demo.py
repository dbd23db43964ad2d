def test_the_demo_does_the_whole_job_and_keeps_earlier_results(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first = cli("demo")
    assert first.status == 0
    assert "simulated" in first.out.splitlines()[0]
    answers = {line.split()[0]: line for line in first.out.splitlines() if ".wav" in line}
    for state, finding in [("normal", "no fault"), ("inner", "inner race"), ("ball", "rolling")]:
        assert answers[f"{state}.wav"].split()[1] == state
        assert finding in answers[f"{state}.wav"]
    assert "unfamiliar" in answers["outer_on_another_machine.wav"]

    assert "pump 1, drive end: act since" in first.out
    assert "outer race damage" in (tmp_path / "bearingfast-demo/trend.html").read_text("utf-8")

    page = tmp_path / "bearingfast-demo/report.html"
    assert "Simulated data" in page.read_text(encoding="utf-8")
    page.write_text("annotated")
    monkeypatch.setattr("bearingfast.report.demo._STEPS", 4)
    assert cli("demo").status == 0
    assert page.read_text() == "annotated"
    assert (tmp_path / "bearingfast-demo/run-2/report.html").is_file()
