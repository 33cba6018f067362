"""What an output may replace, and what the file is like afterwards."""

import errno
import os
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from tsadlib import Report, baselines
from tsadlib.saving.atomic import kind_of, write_atomically

ROWS = np.random.default_rng(0).normal(size=(200, 1))
MODEL = baselines.ZScore().fit(ROWS)
OLD_MODEL = (Path(__file__).parents[1] / "saved/version_1/ZScore.tsad").read_bytes()
# The page of release 0.1.0, without its styles and findings.
OLD_REPORT = b"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Anomalies in today.csv</title>
</head>
<body>
<footer class="quiet">
<h2>Settings</h2>
<p>tsadlib 0.1.0, ZScore:
  sensitivity=1.0.</p>
</footer>
</body>
</html>"""
STREAM = safetensors.numpy.save({}, {"format": "tsadlib", "kind": "stream"})
# What is there, and the one kind of output that may replace it.
EXISTING = {
    "old model": (OLD_MODEL, "model"),
    "model cut short": (OLD_MODEL[:-4], "model"),
    "stream": (STREAM, "stream"),
    "old report": (OLD_REPORT, "report"),
    "report with Windows line ends": (OLD_REPORT.replace(b"\n", b"\r\n"), "report"),
    "table": (b"time,flow\n0,1.5\n", None),
    "one byte": (b"1", None),
    "zeros": (bytes(100), None),
    "binary counts": (np.arange(1, 99).tobytes(), None),
    "other weights": (safetensors.numpy.save({"w": ROWS}, {"format": "pt"}), None),
    "other page": (b"<!doctype html><title>Anomalies in May</title><p>tsadlib says", None),
    "notes that quote a report": (b"My notes\n" + OLD_REPORT, None),
}
WRITERS = {
    "model": MODEL.save,
    "report": Report(MODEL, ROWS[:20]).save,
    "stream": MODEL.stream().save,
}
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions and links")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "plant.dat"


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize("there", EXISTING)
def test_an_output_replaces_only_its_own_kind(path, kind, there):
    content, replaced_by = EXISTING[there]
    path.write_bytes(content)
    if kind == replaced_by:
        WRITERS[kind](path)
        assert kind_of(path) == kind
    else:
        with pytest.raises(FileExistsError, match="plant.dat: it exists and is"):
            WRITERS[kind](path)
        assert path.read_bytes() == content
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("kind", WRITERS)
def test_an_empty_file_holds_nothing_to_lose(path, kind):
    path.touch()
    WRITERS[kind](path)
    assert kind_of(path) == kind


def test_a_write_of_no_kind_spares_our_outputs(path):
    write_atomically(path, b"a,b")
    write_atomically(path, b"c,d")
    assert path.read_bytes() == b"c,d"
    path.write_bytes(OLD_MODEL)
    with pytest.raises(FileExistsError, match="is a tsadlib model"):
        write_atomically(path, b"a,b")


def test_a_new_file_gets_the_usual_permissions_and_may_have_a_long_name(path):
    path.touch()
    MODEL.save(new := path.with_name("n" * (100 if sys.platform == "win32" else 255)))
    assert new.stat().st_mode == path.stat().st_mode


@posix
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_replaced_file_keeps_its_permissions_but_not_its_date(path, mode):
    path.touch()
    path.chmod(mode)
    os.utime(path, (0, 0))
    if os.getuid() == 0:
        os.chown(path, 1234, 5678)
    old = path.stat()
    MODEL.save(path)
    new = path.stat()
    assert (new.st_mode, new.st_uid, new.st_gid) == (old.st_mode, old.st_uid, old.st_gid)
    assert new.st_mtime > 0


@posix
def test_a_link_is_followed_and_stays_a_link(path):
    (link := path.with_name("latest.tsad")).symlink_to(path)
    MODEL.save(link)
    assert (link.is_symlink(), kind_of(path)) == (True, "model")
    path.write_text("1,2")
    with pytest.raises(FileExistsError):
        MODEL.save(link)


def test_a_read_only_file_is_left_alone(path, monkeypatch):
    path.write_bytes(OLD_MODEL)
    monkeypatch.setattr(os, "access", lambda asked, _: asked.is_dir())  # root may write to any
    with pytest.raises(PermissionError, match="it is read-only"):
        MODEL.save(path)


@pytest.mark.parametrize("step", ["fsync", "replace"])
def test_a_failed_write_names_its_file_and_leaves_the_old_one(path, monkeypatch, step):
    def refuse(*_):
        raise OSError(errno.EACCES, "Permission denied", "a temporary file")

    path.write_bytes(OLD_MODEL)
    monkeypatch.setattr(os, step, refuse)
    with pytest.raises(PermissionError) as error:
        MODEL.save(path)
    assert error.value.filename == str(path)
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], OLD_MODEL)
