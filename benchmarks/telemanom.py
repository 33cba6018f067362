"""Telemanom on NASA's telemetry, and on the plain faults.

scratch  the defaults, trained on all 81 channels, and our rules turned off one by one
speed    the defaults against the published recipe on P-1 and M-3, in CPU seconds on one thread
faults   every plain fault, and every background with no fault and with a step, in four channels
         (eight if "wide")
"""

from collections import defaultdict
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.meters import timed
from benchmarks.record import Experiment, Row, grid
from tsadlib import Telemanom
from tsadlib.datasets import BACKGROUNDS, FAULTS, load_nasa, make_fault, nasa_channels
from tsadlib.metrics import fault_failures
from tsadlib.telemanom import Rules, forecast_errors
from tsadlib.telemanom.scorecard import Scorecard

RANGE = (-1, 1)
VARIANTS = {
    "defaults": {},
    "p = 0.13": {"p": 0.13},
    "floor = 0.05": {"rules": Rules(floor=0.05)},
    "no history": {"rules": Rules(history=False)},
    "no start_floor": {"rules": Rules(start_floor=0)},
    "no spike": {"rules": Rules(spike=0)},
    "no forget_events": {"rules": Rules(forget_events=False)},
    "no hold": {"rules": Rules(hold=0)},
    "join = 50": {"rules": Rules(join=50)},
    "no trim": {"rules": Rules(trim=False)},
    "published rules, p = 0.13": {"rules": Rules.published(), "p": 0.13},
}


def scratch(seed: int, spacecraft: str) -> list[Row]:
    events, seconds, errors = defaultdict(dict), 0.0, []
    for channel in (name for name, craft in nasa_channels().items() if craft == spacecraft):
        data = load_nasa(channel)
        model = Telemanom(value_range=RANGE, device="cpu", random_state=seed, progress=False)
        seconds += timed(partial(model.fit, data.train, commands=data.train_commands))[1]
        forecast = model.forecast(data.test, commands=data.test_commands)
        errors.append(np.nanmean(forecast_errors(data.test, forecast)) / np.ptp(data.test))
        defaults = model.get_params()
        for variant, settings in VARIANTS.items():
            model.set_params(**defaults | settings)
            events[variant][channel] = model.detect(data.test, commands=data.test_commands)
        # The same network, so that the layer's part in the result shows.
        model.set_params(**defaults).checks_ = None
        events["no sensor checks"][channel] = model.detect(data.test, commands=data.test_commands)
    card, shared = Scorecard(), {"fit_seconds": seconds, "forecast_error": float(np.mean(errors))}
    return [
        {"variant": name, **card.count(each).iloc[0], **shared} for name, each in events.items()
    ]


def speed(channel: str) -> list[Row]:
    data, rows = load_nasa(channel), []
    for recipe, make, repeats in [("defaults", Telemanom, 3), ("published", Telemanom.paper, 1)]:
        model = make(value_range=RANGE, device="cpu", progress=False)
        detect = partial(model.detect, data.test, commands=data.test_commands)
        score = partial(model.decision_function, data.test, commands=data.test_commands)
        _, fit = timed(partial(model.fit, data.train, commands=data.train_commands), repeats)
        events, detecting = timed(detect, repeats)
        model.set_params(stateful=False)
        windowed, by_window = timed(score, repeats)
        model.set_params(stateful=True)
        carried, in_one_pass = timed(score, 3)
        rows.append(
            {"recipe": recipe, "epochs": len(model.history_[0].train_loss)}
            | {"fit_seconds": fit, "detect_seconds": detecting}
            | {"window_per_row_seconds": by_window, "one_pass_seconds": in_one_pass}
            | {"largest_score_difference": float(np.abs(windowed - carried).max())}
            | dict(Scorecard().count({channel: events}).iloc[0])
        )
    return rows


def faults(seed: int) -> list[Row]:
    cases = [(fault, "plain") for fault in FAULTS if fault != "step"]
    cases += [(fault, background) for background in BACKGROUNDS for fault in (None, "step")]
    rows = []
    for fault, background in cases:
        width = 8 if background == "wide" else 4
        data = make_fault(fault, background, n_channels=width, random_state=seed)
        model = Telemanom(n_jobs=1, device="cpu", progress=False)
        model.fit(pd.DataFrame(data.train, data.train_times))
        test = pd.DataFrame(data.test, data.test_times)
        row = {"fault": fault or "none", "background": background}
        row["failures"] = "; ".join(fault_failures(data, model.detect(test)))
        model.checks_ = None
        rows.append(row | {"passes_without_checks": not fault_failures(data, model.detect(test))})
    return rows


def settings(**_: object) -> Row:
    return Telemanom(rules=Rules()).get_params()


def both_settings(channel: str) -> Row:
    return settings() | {"published": Telemanom.paper().get_params()}


ours = partial(Experiment, uses=["telemanom"])
EXPERIMENTS = [
    ours("telemanom_scratch", scratch, grid(seed=range(3), spacecraft=["SMAP", "MSL"]), settings),
    ours("telemanom_faults", faults, grid(seed=range(3)), settings),
    ours("telemanom_speed", speed, grid(channel=["P-1", "M-3"]), both_settings),
]
