"""Saved models and streams: arrays in a safetensors file, and the rest as JSON in its header.

Opening a file never imports or runs what it names.
"""

import json
import os
from dataclasses import is_dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.numpy import save as serialise

from tsadlib.saving.atomic import write_atomically
from tsadlib.saving.plain import Arrays, decode, encode

FORMAT_VERSION = 2


def save(state: Any, path: str | os.PathLike[str]) -> None:
    """Write a model or a stream, whole or not at all. It replaces only a file of its own kind."""
    arrays: Arrays = {}
    description = json.dumps(encode(state, arrays))
    decode(json.loads(description), arrays, FORMAT_VERSION, "cpu")  # write nothing that won't open
    header = {
        "format": "tsadlib",
        "version": str(FORMAT_VERSION),
        "kind": "stream" if is_dataclass(state) else "model",
        "model": description,
        "sha256": _digest(description, arrays),
    }
    write_atomically(path, serialise(arrays, header), header["kind"])


def load(path: str | os.PathLike[str], device: str = "auto") -> Any:
    """Open a model or a stream that ``save`` wrote, with its network, if any, on ``device``.

    The file does not depend on the device that trained the model. With ``"auto"``, a model whose
    own ``device`` setting is ``"cpu"`` stays on the CPU. A detector of your own opens once its
    class is defined.

    Examples
    --------
    >>> import tempfile, tsadlib
    >>> model = tsadlib.baselines.ZScore().fit([1.0, 3.0] * 100)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     model.save(f"{folder}/pump.tsad")
    ...     tsadlib.load(f"{folder}/pump.tsad").decision_function([7.0]).tolist()
    [5.0]
    """
    if not Path(path).is_file():
        raise FileNotFoundError(f"There is no model file at {path}.")
    try:
        with safe_open(path, "numpy") as file:
            header = file.metadata() or {}
            _check_header(header, path)
            arrays = {key: file.get_tensor(key).copy() for key in file.keys()}  # noqa: SIM118
    except SafetensorError as error:
        raise ValueError(f"{path} is not a tsadlib model, or has been cut short.") from error
    if header.get("sha256") != _digest(header.get("model", ""), arrays):
        raise ValueError(f"{path} is damaged: its contents do not match its checksum.")
    try:
        return decode(json.loads(header["model"]), arrays, int(header["version"]), device)
    except ValueError as error:
        raise ValueError(f"Cannot open {path}. {error}") from None


def _check_header(header: dict[str, str], path: object) -> None:
    if header.get("format") != "tsadlib" or not header.get("version", "").isdecimal():
        raise ValueError(f"{path} is a safetensors file, but not a tsadlib model.")
    if int(header["version"]) > FORMAT_VERSION:
        raise ValueError(
            f"{path} was saved by a newer tsadlib, in format version {header['version']}; "
            f"this one reads up to {FORMAT_VERSION}. Upgrade tsadlib."
        )


def _digest(description: str, arrays: Arrays) -> str:
    digest = sha256(description.encode())
    for key in sorted(arrays):
        digest.update(f"{key} {arrays[key].dtype} {arrays[key].shape}".encode())
        digest.update(arrays[key].tobytes())
    return digest.hexdigest()
