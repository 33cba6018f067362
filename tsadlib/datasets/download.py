"""Public data files: where they come from, where they are kept, and how they are checked."""

import os
import re
import warnings
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from pathlib import Path

from tqdm import tqdm

with warnings.catch_warnings():
    # In a notebook without ipywidgets, pooch's import warns about a progress bar that we never use.
    warnings.filterwarnings("ignore", "IProgress not found")
    import pooch

HOST = "https://raw.githubusercontent.com"
_TELEMANOM = "khundman/telemanom/2e6c5b6c3558e7835601519b7bdef37c649bdbdc"
_TRANAD = "imperial-qore/TranAD/7ffb98d0c18189cc3d9ab732b4cb0278200a0af0"
_USAD = "severous/USAD/21106430633b7232ed988075a26f6fa27f11429c"
_OMNIANOMALY = "NetManAIOps/OmniAnomaly/7fb0e0acf89ea49908896bcc9f9e80fcfff6baf4"
_RUN = "2018-05-19_15.00.10"

# A file's name, and where it is published. NASA's own link is dead, so its arrays come from copies.
_SOURCES = {
    r"nasa/(labeled_anomalies\.csv)": [_TELEMANOM + "/{}"],
    r"nasa/(\w+/[\w-]+\.npy)": [_TRANAD + "/data/SMAP_MSL/{}", _USAD + "/data/{}"],
    r"nasa_run/results(\.csv)": [f"{_TELEMANOM}/results/{_RUN}{{}}"],
    r"nasa_run/(\w+/[\w-]+\.npy)": [f"{_USAD}/data/{_RUN}/{{}}"],
    r"smd/(\w+/machine-\d-\d+\.txt)": [_OMNIANOMALY + "/ServerMachineDataset/{}"],
    r"skab/(\w+/\d+\.csv)": ["waico/SKAB/b2c0d46c2971dcbfe71e26087b6d231998bb91c2/data/{}"],
    r"nab/([\w/-]+\.(?:csv|json))": ["numenta/NAB/ea702d75cc2258d9d7dd35ca8e5e2539d71f3140/{}"],
}


class DataUnavailableError(OSError):
    """A public data file is not on disk and could not be downloaded.

    >>> from tsadlib import datasets
    >>> try:
    ...     data = datasets.load_nasa("P-1")
    ... except DataUnavailableError:
    ...     data = datasets.make_spacecraft()
    """


def data_folder() -> Path:
    """Return the folder of public data: ``$TSADLIB_DATA`` if set, else the user's cache.

    >>> (data_folder() / "smd").name
    'smd'
    """
    return Path(os.environ.get("TSADLIB_DATA") or pooch.os_cache("tsadlib")).expanduser()


@cache
def checksums() -> dict[str, str]:
    """Return the SHA-256 of every file that has a known one, by name."""
    lines = files(__package__).joinpath("checksums.txt").read_text().splitlines()
    return {name: digest for digest, name in map(str.split, lines)}


def urls(name: str) -> list[str]:
    """Return the addresses of a file, each pinned to a commit, in the order they are tried.

    >>> urls("nasa/test/P-1.npy")[0].endswith("/data/SMAP_MSL/test/P-1.npy")
    True
    """
    for pattern, sources in _SOURCES.items():
        match = re.fullmatch(pattern, name)
        if match and (name in checksums() or name.startswith("smd/")):
            return [f"{HOST}/{source.format(match[1])}" for source in sources]
    raise ValueError(f"{name!r} is not one of the public data files.")


def fetch(name: str, check: Callable[[Path], object] | None = None) -> Path:
    """Return the path of a public data file, downloading it first if it is missing.

    A file that is already there is checked but never changed, so the folder may be read-only.
    ``check`` is called on a fresh download, and raises ``ValueError`` to have it thrown away.
    """
    addresses, path = urls(name), data_folder() / name
    if path.exists():  # pooch would overwrite one that differs
        if name in checksums() and pooch.file_hash(str(path)) != checksums()[name]:
            raise ValueError(
                f"{path} is not the published file: its SHA-256 differs. "
                "Move or delete it, and it will be downloaded again."
            )
        return path
    failures = []
    for url in addresses:
        try:
            _download(url, name, check)
        except (OSError, ValueError) as error:
            failures.append(f"  {type(error).__name__}: {error}")
        else:
            return path
    raise DataUnavailableError(
        f"Could not download {name}. Save\n  {addresses[0]}\nas\n  {path}\n"
        f"or set TSADLIB_DATA to a folder that holds {name}. What went wrong:\n"
        + "\n".join(dict.fromkeys(failures))
    )


def _download(url: str, name: str, check: Callable[[Path], object] | None) -> None:
    if os.environ.get("TSADLIB_OFFLINE") == "1":
        raise ConnectionError("TSADLIB_OFFLINE=1 forbids downloads")

    def downloader(url: str, partial: str, _: object) -> None:
        os.remove(partial)  # pooch made it private, but a class may share the folder
        # disable=None shows the bar on a terminal only, which keeps it out of notebooks and logs.
        with tqdm(desc=name, total=1, unit="B", unit_scale=True, leave=False, disable=None) as bar:
            pooch.HTTPDownloader(not bar.disable and bar, chunk_size=2**16)(url, partial, None)
        if check is not None:
            check(Path(partial))

    path, log = data_folder() / name, pooch.get_logger()
    was_disabled, log.disabled = log.disabled, True  # it writes to standard error
    try:
        pooch.retrieve(url, checksums().get(name), path.name, path.parent, downloader=downloader)
    finally:
        log.disabled = was_disabled
