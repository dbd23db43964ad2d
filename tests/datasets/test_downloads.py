import csv
import hashlib
import re
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from types import SimpleNamespace

import numpy as np
import pytest

from bearingfast import BearingfastError
from bearingfast.datasets import downloads
from bearingfast.datasets.downloads import SOURCES, NotInFolderError, fetch

LISTING = downloads._listing()


@pytest.fixture(autouse=True)
def publisher(tmp_path, monkeypatch):
    """A loopback server in place of every publisher, with one column of numbers in each file."""
    root, requests, drops, listing = tmp_path / "site", [], [], []
    for i, row in enumerate(LISTING):
        path = root / SOURCES[row["dataset"]].subfolder / row["file"]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"{i}.{k}\n" for k in range(1, 10)))
        listing.append(row | {"sha256": hashlib.sha256(path.read_bytes()).hexdigest()})

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.path = re.sub("^/(main|[0-9a-f]{40})/", "/", self.path)
            if drops == ["before the answer"]:
                drops.pop()
            else:
                super().do_GET()

        def copyfile(self, source, target):
            target.write(source.read(5 if drops and drops.pop() else -1))

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=root)) as server:
        url = f"http://127.0.0.1:{server.server_port}/"
        monkeypatch.setattr(
            downloads, "SOURCES", {name: replace(s, url=url) for name, s in SOURCES.items()}
        )
        monkeypatch.setattr(downloads, "_listing", lambda: listing)
        monkeypatch.setenv("BEARINGFAST_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda seconds: None))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield SimpleNamespace(root=root, requests=requests, drops=drops, cache=tmp_path / "cache")
        server.shutdown()


def test_downloads_only_the_condition_asked_for_and_only_once(publisher):
    entries = fetch("jnu", condition="800rpm")
    assert fetch("jnu", condition="800rpm") == entries
    names = [request.rpartition("/")[2] for request in publisher.requests]
    assert names == ["n800_3_2.csv", "ib800_2.csv", "ob800_2.csv", "tb800_2.csv"]
    assert [entry.label for entry in entries] == ["normal", "inner", "outer", "roller"]
    recording = entries[1].read()
    assert recording.sample_rate == 50_000
    np.testing.assert_allclose(recording.signal, np.loadtxt(publisher.root / "ib800_2.csv"), 1e-6)


@pytest.mark.parametrize(("name", "count"), [("cwru", 40), ("jnu", 12), ("spectraquest", 21)])
def test_each_set_has_one_recording_per_class_and_condition(publisher, name, count):
    entries = fetch(name)
    assert len({(entry.label, entry.condition) for entry in entries}) == len(entries) == count
    assert all(entry.path.parent == publisher.cache / name for entry in entries)


@pytest.mark.parametrize("when", ["before the answer", "within the file"])
def test_a_dropped_connection_is_tried_again(publisher, when):
    publisher.drops.append(when)
    path = fetch("cwru", condition="0hp")[0].path
    assert publisher.requests.count(f"/{path.name}") == 2
    assert path.read_bytes() == (publisher.root / path.name).read_bytes()


def test_spectraquest_is_taken_from_commits(publisher):
    fetch("spectraquest")
    assert [bool(re.match("/[0-9a-f]{40}/Spectra", r)) for r in publisher.requests] == [True] * 21


def test_a_bad_download_is_refused_and_not_kept(publisher):
    (publisher.root / "97.mat").write_text("<html>Sign in</html>")
    with pytest.raises(BearingfastError, match=r"97\.mat.*SHA-256"):
        fetch("cwru", condition="0hp")
    assert not list((publisher.cache / "cwru").iterdir())


def test_a_failed_download_names_the_file_and_the_remedy(publisher):
    (publisher.root / "97.mat").unlink()
    with pytest.raises(BearingfastError, match=r"97\.mat: the download failed.*404.*folder"):
        fetch("cwru", condition="0hp")


def test_a_damaged_cached_file_is_downloaded_again(publisher):
    path = fetch("jnu", condition="600rpm")[0].path
    path.write_text("1.0\n")
    fetch("jnu", condition="600rpm")
    assert path.read_bytes() == (publisher.root / path.name).read_bytes()


@pytest.mark.parametrize("name", SOURCES)
def test_a_folder_is_used_without_downloading(publisher, name):
    assert all(
        entry.path.is_relative_to(publisher.root) for entry in fetch(name, folder=publisher.root)
    )
    assert not publisher.requests


def test_a_folder_that_lacks_files_is_an_error_and_never_a_download(publisher, tmp_path):
    with pytest.raises(NotInFolderError, match="holds no cwru"):
        fetch("cwru", folder=tmp_path)
    with pytest.raises(BearingfastError, match="no such folder"):
        fetch("cwru", folder=tmp_path / "typo")
    (publisher.root / "105.mat").unlink()
    with pytest.raises(BearingfastError, match=r"105\.mat: is missing"):
        fetch("cwru", folder=publisher.root)
    assert not publisher.requests


def test_unknown_names_list_the_choices():
    with pytest.raises(BearingfastError, match="cwru, jnu, spectraquest"):
        fetch("femto")
    with pytest.raises(BearingfastError, match="0hp, 1hp, 2hp, 3hp"):
        fetch("cwru", condition="4hp")


def test_the_listed_hashes_are_the_publishers(data):
    with (data / "originals.csv").open() as file:
        known = {
            (r["dataset"], r["file"].split("/")[-1]): r["sha256"] for r in csv.DictReader(file)
        }
    assert all(known[row["dataset"], row["file"]] == row["sha256"] for row in LISTING)


@pytest.mark.parametrize("name", ["cwru", "spectraquest"])
def test_real_recordings_are_read_from_the_data_folder_or_their_own(data, name):
    entries = fetch(name, folder=data)
    assert entries == fetch(name, folder=data / name)
    assert min(len(entry.read().signal) for entry in entries) >= 103_168
