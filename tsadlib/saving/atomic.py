"""Writing a file so that nothing is lost: neither by a failure, nor by a mistaken name."""

import json
import os
import re
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from secrets import token_hex

_REPORT_HEAD = re.compile(rb"<!doctype html>.*<title>Anomalies in ", re.DOTALL)
_REPORT_FOOT = re.compile(rb"<h2>Settings</h2>\s+<p>tsadlib ")
_LONGEST_HEADER = 100_000_000  # safetensors' own limit


def kind_of(path: Path) -> str | None:
    """Return "report", "model" or "stream" if the content is such an output of ours."""
    with path.open("rb") as file:
        if _REPORT_HEAD.match(start := file.read(1024)):
            return "report" if _REPORT_FOOT.search(start + file.read()) else None
        # A safetensors file starts with the length of its JSON header. Only that is read, so a
        # model whose arrays are damaged can be replaced.
        file.seek(8)
        length = int.from_bytes(start[:8], "little")
        with suppress(ValueError):
            match json.loads(file.read(length)) if length <= _LONGEST_HEADER else None:
                case {"__metadata__": {"format": "tsadlib", **header}}:
                    return str(header.get("kind", "model"))
    return None


def check_output(path: str | os.PathLike[str], kind: str | None = None) -> None:
    """Raise an OSError unless a file of this kind may be written at ``path``.

    It may replace an empty file, or one of the same :func:`kind_of`. Without a kind it may replace
    any file that is not ours, so the caller must know that it may.
    """
    target, cannot = Path(os.path.realpath(path)), f"Cannot write {path}:"
    if not target.parent.is_dir():
        raise FileNotFoundError(f"{cannot} its folder does not exist.")
    if os.path.exists(path):
        if not target.is_file():
            raise FileExistsError(f"{cannot} it is not an ordinary file. Choose another name.")
        if target.stat().st_size and (found := kind_of(target)) != kind:
            what = f"a tsadlib {found}" if found else f"not a tsadlib {kind}"
            raise FileExistsError(f"{cannot} it exists and is {what}. Choose another name.")
        if not os.access(target, os.W_OK):
            raise PermissionError(f"{cannot} it is read-only.")
    if not os.access(target.parent, os.W_OK):
        raise PermissionError(f"{cannot} its folder is read-only.")


def write_atomically(path: str | os.PathLike[str], content: bytes, kind: str | None = None) -> None:
    """Write beside ``path``, then rename: readers see the old file or the new, never a part.

    :func:`check_output` says which files may be replaced. Their permissions are kept.
    """
    check_output(path, kind)
    target = Path(os.path.realpath(path))
    # Not from tempfile, whose files and folders are private, and on Windows pass that on.
    partial = target.with_name(f".tsadlib-{token_hex(8)}")
    try:
        with partial.open("xb") as file:
            if target.exists():
                _copy_permissions(target, partial)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from None
    finally:
        with suppress(OSError):
            partial.unlink()


def _copy_permissions(old: Path, new: Path) -> None:
    """Copy all that we may: a memory stick has no permissions, and only root gives files away."""
    if sys.platform == "win32":
        import ctypes

        windows, access_list = ctypes.WinDLL("advapi32"), 4  # DACL_SECURITY_INFORMATION
        rights, needed = ctypes.create_string_buffer(2**17), ctypes.byref(ctypes.c_ulong())
        if windows.GetFileSecurityW(str(old), access_list, rights, len(rights), needed):
            windows.SetFileSecurityW(str(new), access_list, rights)
    else:
        with suppress(OSError):
            os.chown(new, -1, old.stat().st_gid)
            os.chown(new, old.stat().st_uid, -1)
        with suppress(OSError):
            shutil.copystat(old, new)  # on Linux, an access list too
