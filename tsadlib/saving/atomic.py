"""Writing a file so that a failure leaves the old one as it was."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    """Write beside ``path``, then rename: readers see the old file or the new, never a part."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: its folder does not exist.")
    # A folder, not a temporary file, so that the file gets the usual permissions.
    with TemporaryDirectory(dir=target.parent, prefix=".tsadlib-") as folder:
        partial = Path(folder) / target.name
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
