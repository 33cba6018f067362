"""Bringing a detector from an older file up to today's format."""

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from tsadlib.catalogue import find

Parts = dict[str, Any]


def migrate(name: str, settings: Parts, learned: Parts, version: int) -> tuple[Parts, Parts]:
    """Return the settings and the learned attributes of the detector with this class name."""
    if version < 2:
        # It saw its rows as they came, and has no sensor checks until it is fitted again.
        new = {
            "checks_": None,
            "restless_": None,
            "set_aside_": [],
            "skipped_runs_": [],
            "preparation_": find("Preparation")(),
        }
        learned = {"interval_": None, "baseline_": None, "trained_on_": None} | new | learned
        if name == "Telemanom":
            learned["record_"] = np.zeros(learned["n_features_in_"])
            if rules := settings["rules"]:  # they stay as they were chosen
                settings["rules"] = replace(rules, join=2 * rules.buffer, record=0, hold=0)
        if name == "MAFLSTM":
            settings["branch_steps"] = settings.pop("steps")
            start = learned["calibration_"]  # of smoothed scores, which vary about half as much
            learned["ordinary_distance_"] = start.typical + 2 * start.gap
        if name == "OracleAD":
            learned["network_"] = _one_lstm_a_channel(learned["network_"], settings)
    return settings, learned


def _one_lstm_a_channel(weights: Parts, settings: Parts) -> Parts:
    """Split OracleAD's stacked weights, ``(D, 4 H, inputs + H)``, into those of ``nn.LSTM``."""
    size = settings["hidden_size"]
    for part, n in product(("encoder", "decoder"), range(settings["layers"])):
        stacks = weights.pop(f"{part}.weights.{n}"), weights.pop(f"{part}.biases.{n}")[..., 0]
        for channel, (matrix, bias) in enumerate(zip(*stacks, strict=True)):
            own = {"weight_ih": matrix[:, :-size], "weight_hh": matrix[:, -size:]}
            own |= {"bias_ih": bias, "bias_hh": 0 * bias}
            weights |= {f"{part}.{channel}.{name}_l{n}": array for name, array in own.items()}
    return weights
