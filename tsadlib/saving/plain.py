"""States as plain data: JSON-able values, and arrays by name. Nothing is pickled."""

import sys
from dataclasses import fields, is_dataclass
from datetime import date, datetime, time, timedelta
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from tsadlib.catalogue import State, find, label
from tsadlib.saving.migrations import migrate

Arrays = dict[str, np.ndarray]


def encode(value: Any, arrays: Arrays, where: str = "") -> Any:
    """Return a JSON-able form of the value, moving its arrays into ``arrays``."""
    inside = partial(encode, arrays=arrays, where=where)
    torch = sys.modules.get("torch")  # a baseline is saved and opened without it
    match value:
        case np.bool_() | np.integer() | np.floating():
            return value.item()
        case None | str() | int() | float():
            return value
        case np.ndarray() | pd.Series() if np.asarray(value).dtype.kind in "biuf":
            arrays[key := str(len(arrays))] = np.array(value, order="C")
            return {"array": key}
        case list() | range():
            return [inside(item) for item in value]
        case tuple():
            return {"tuple": inside(list(value))}
        case dict() if all(isinstance(key, str) for key in value):
            return {"dict": {key: encode(item, arrays, key) for key, item in value.items()}}
        case dict():
            return {"pairs": inside([list(pair) for pair in value.items()])}
        case datetime():  # pandas' too
            zone = getattr(value.tzinfo, "key", getattr(value.tzinfo, "zone", None))  # or pytz's
            return {"time": [value.isoformat(), zone]}
        case date() | time():
            return {"date" if isinstance(value, date) else "clock": value.isoformat()}
        case timedelta():
            return {"duration": str(pd.Timedelta(value))}
        case pd.Period():
            return {"period": [value.ordinal, value.freqstr]}
        case State() if is_dataclass(value):
            parts = {field.name: getattr(value, field.name) for field in fields(value)}
            return {"record": [label(type(value)), inside(parts)]}
        case State() if hasattr(value, "get_params"):
            learned = {name: part for name, part in vars(value).items() if name.endswith("_")}
            return {"detector": inside([label(type(value)), value.get_params(False), learned])}
    if torch is not None and isinstance(value, torch.nn.Module) and where == "network_":
        return inside({name: tensor.cpu().numpy() for name, tensor in value.state_dict().items()})
    if torch is not None and isinstance(value, torch.device):
        return str(value)
    raise ValueError(
        f"Cannot save {where}, which holds the type {type(value).__name__}. A file takes arrays, "
        "numbers, text, times, lists, dicts, dataclasses based on tsadlib.State, and one network_."
    )


def decode(value: Any, arrays: Arrays, version: int, device: str) -> Any:
    """Undo :func:`encode`. Only a ``State`` that is already defined, or is ours, can be built."""
    inside = partial(decode, arrays=arrays, version=version, device=device)
    match value:
        case list():
            return [inside(item) for item in value]
        case {"array": key}:
            return arrays[key]
        case {"tuple": items}:
            return tuple(inside(items))
        case {"dict": items}:
            return {name: inside(item) for name, item in items.items()}
        case {"pairs": items}:
            return dict(inside(items))
        case {"time": [text, zone]}:
            return pd.Timestamp(text).tz_convert(zone) if zone else pd.Timestamp(text)
        case {"date": text}:
            return date.fromisoformat(text)
        case {"clock": text}:
            return time.fromisoformat(text)
        case {"duration": text}:
            return pd.Timedelta(text)
        case {"period": [ordinal, frequency]}:
            return pd.Period(ordinal=ordinal, freq=frequency)
        case {"record": [name, parts]}:
            record = object.__new__(find(name))  # it is to resume, not to start afresh
            vars(record).update(inside(parts))
            return record
        case {"detector": [name, settings, learned]}:
            kind = find(name)
            settings, learned = migrate(name, inside(settings), inside(learned), version)
            return _restore(kind(**settings), learned, device)
    return value


def _restore(model: Any, learned: dict[str, Any], device: str) -> Any:
    vars(model).update(learned, _fitted_with=model.get_params(deep=False))
    if "network_" in learned:
        from tsadlib.training.devices import restore_network

        # A reader's method that has no such setting knows only the CPU.
        on_cpu = device == "auto" and getattr(model, "device", "cpu") == "cpu"
        model.network_ = restore_network(
            model.make_network, model.network_, "cpu" if on_cpu else device
        )
    return model
