"""The downloader, against a loopback server."""

import hashlib
import io
import re
import socket
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tsadlib.datasets import DataUnavailableError, data_folder, download

NAME = "nasa/test/P-1.npy"
UNCHECKED = "smd/test/machine-1-1.txt"
BODY = b"telemetry" * 20_000


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        replies = self.server.replies
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        self.send_response(404 if reply == "missing" else 200)
        self.send_header("Content-Length", str(len(BODY)))
        self.end_headers()
        self.wfile.write({"cut": BODY[:1000], "corrupt": BODY[::-1]}.get(reply, BODY))

    def log_message(self, *args):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.replies = [], ["ok"]
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(download, "HOST", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setitem(download.checksums(), NAME, hashlib.sha256(BODY).hexdigest())
        monkeypatch.setenv("TSADLIB_DATA", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("TSADLIB_OFFLINE", raising=False)
        yield server
        server.shutdown()


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_downloads_once_and_silently(server, tmp_path, capfd, monkeypatch):
    log = download.pooch.get_logger()
    monkeypatch.setattr(log.handlers[0], "stream", sys.stderr)  # the one that is captured
    assert download.fetch(NAME) == download.fetch(NAME) == tmp_path / NAME
    assert (tmp_path / NAME).read_bytes() == BODY
    assert len(server.requests) == 1
    assert files_in(tmp_path) == [tmp_path / NAME]
    assert capfd.readouterr() == ("", "")
    assert not log.disabled


def test_a_download_gets_the_usual_permissions(server, tmp_path):
    (tmp_path / "usual").touch()
    assert download.fetch(NAME).stat().st_mode == (tmp_path / "usual").stat().st_mode


def test_a_terminal_gets_a_progress_bar(server, monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr("sys.stderr", terminal)
    download.fetch(NAME)
    assert NAME in terminal.getvalue()


@pytest.mark.parametrize(
    ("name", "reply"), [(NAME, "cut"), (NAME, "corrupt"), (NAME, "missing"), (UNCHECKED, "cut")]
)
def test_a_bad_download_leaves_nothing(server, tmp_path, name, reply):
    server.replies = [reply]
    with pytest.raises(DataUnavailableError):
        download.fetch(name)
    assert files_in(tmp_path) == []


def test_the_second_source_stands_in_for_the_first(server):
    server.replies = ["missing", "ok"]
    assert download.fetch(NAME).read_bytes() == BODY
    assert [path.split("/")[2] for path in server.requests] == ["TranAD", "USAD"]


def test_a_check_can_refuse_a_file_without_checksum(server, tmp_path):
    def refuse(path):
        raise ValueError(f"{path.stat().st_size} bytes is the wrong size")

    with pytest.raises(DataUnavailableError, match="180000 bytes is the wrong size"):
        download.fetch(UNCHECKED, refuse)
    assert files_in(tmp_path) == []
    assert download.fetch(UNCHECKED).read_bytes() == BODY


def test_offline_error_says_which_file_goes_where(server, tmp_path, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setattr(download, "HOST", f"http://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(DataUnavailableError) as error:
            download.fetch(NAME)
    assert f"{download.urls(NAME)[0]}\nas\n  {tmp_path / NAME}" in str(error.value)


def test_offline_mode_makes_no_request(server, monkeypatch):
    monkeypatch.setenv("TSADLIB_OFFLINE", "1")
    with pytest.raises(DataUnavailableError, match="forbids downloads"):
        download.fetch(NAME)
    assert server.requests == []


def test_a_changed_file_is_reported_and_kept(server, tmp_path):
    path = download.fetch(NAME)
    path.write_bytes(b"my edits")
    with pytest.raises(ValueError, match="not the published file"):
        download.fetch(NAME)
    assert path.read_bytes() == b"my edits"
    assert len(server.requests) == 1


def test_reading_writes_nothing_so_the_folder_may_be_read_only(server, tmp_path):
    download.fetch(NAME)
    paths = [tmp_path, *tmp_path.rglob("*")]
    before = [path.stat().st_mtime_ns for path in paths]
    download.fetch(NAME)
    assert [path.stat().st_mtime_ns for path in paths] == before


def test_a_folder_that_cannot_be_made_is_explained(server, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("TSADLIB_DATA", str(tmp_path / "file" / "data"))
    with pytest.raises(DataUnavailableError, match="set TSADLIB_DATA"):
        download.fetch(NAME)


@pytest.mark.parametrize("name", ["nasa/test/Z-9.npy", "smd/../machine-1-1.txt", "other.csv"])
def test_unknown_names_are_refused_before_any_request(server, name):
    with pytest.raises(ValueError, match="not one of the public data files"):
        download.fetch(name)
    assert server.requests == []


def test_every_file_has_an_address_pinned_to_a_commit():
    for name in download.checksums():
        assert all(re.search("/[0-9a-f]{40}/", url) for url in download.urls(name))


@pytest.mark.parametrize(
    ("name", "ending"),
    [
        ("nasa/labeled_anomalies.csv", "649bdbdc/labeled_anomalies.csv"),
        ("nasa/train/A-1.npy", "0a0af0/data/SMAP_MSL/train/A-1.npy"),
        ("nasa_run/results.csv", "649bdbdc/results/2018-05-19_15.00.10.csv"),
        ("nasa_run/y_hat/A-1.npy", "11429c/data/2018-05-19_15.00.10/y_hat/A-1.npy"),
        (UNCHECKED, "f6baf4/ServerMachineDataset/test/machine-1-1.txt"),
    ],
)
def test_addresses(name, ending):
    assert download.urls(name)[0].endswith(ending)


def test_the_default_folder_is_the_user_cache(monkeypatch):
    monkeypatch.setenv("TSADLIB_DATA", "")
    assert data_folder().is_absolute()
    assert "tsadlib" in data_folder().parts
