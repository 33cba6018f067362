"""Our four defaults beside LSTMAD and USAD from tsb-ad, on SMD, in one run.

Times are CPU seconds on one thread. A peer fits the training series and scores the test series.
Ours fit and judge, so their times include the alarm layer. The peers have the settings of tsb-ad's
run_LSTMAD and run_USAD. Our scores are smoothed and theirs are not, so the columns "smoothed" give
theirs MAFLSTM's smoothing too. LSTMAD is slow, so of the tuning machines only two are run.
"""

import contextlib
import io
from functools import partial
from importlib import import_module

import numpy as np
import torch

from benchmarks.meters import timed
from benchmarks.record import METHODS, Experiment, Row, grid
from benchmarks.smd import BUFFER, HELD_OUT, split_of
from benchmarks.speed import MODELS, warm_up
from tsadlib import MAFLSTM, datasets, metrics
from tsadlib.smoothing import Smoother

PEERS = {
    "LSTMAD": {"window_size": 100, "pred_len": 1, "lr": 0.0008, "batch_size": 128},
    "USAD": {"win_size": 5, "lr": 1e-4},
}


def theirs(name: str, data: datasets.Dataset) -> tuple[np.ndarray, float]:
    np.Inf = np.inf  # tsb-ad predates NumPy 2  # noqa: NPY201
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        peer = getattr(import_module(f"TSB_AD.models.{name}"), name)
        torch.manual_seed(0)
        # Building one imports torch's compiler, which is not timed.
        model = peer(feats=data.train.shape[1], **PEERS[name])
        _, fitting = timed(partial(model.fit, data.train))
        scores, scoring = timed(partial(model.decision_function, data.test))
    return scores.ravel(), fitting + scoring


def ours(name: str, data: datasets.Dataset) -> tuple[np.ndarray, float]:
    warm_up(name)
    return timed(lambda: MODELS[name]().fit(data.train).judge(data.test)[0])


def trial(machine: str) -> list[Row]:
    torch.set_num_threads(1)
    data, rows = datasets.load_smd(machine), []
    for name in [*PEERS, *MODELS]:
        scores, seconds = theirs(name, data) if name in PEERS else ours(name, data)
        smoothed = Smoother(MAFLSTM().smoothing, None)(scores) if name in PEERS else scores
        row = {"split": split_of(machine), "detector": name, "seconds": seconds}
        for prefix, each in [("", scores), ("smoothed_", smoothed)]:
            row[f"{prefix}vus_pr"] = metrics.vus(data.labels, each, buffer=BUFFER).pr
            row[f"{prefix}best_threshold_f1"] = metrics.best_threshold_f1(data.labels, each).f1
        rows.append(row)
    return rows


def settings(machine: str) -> Row:
    return PEERS | {name: make().get_params() for name, make in MODELS.items()}


CASES = grid(machine=["1-5", "2-1", *HELD_OUT])
EXPERIMENTS = [Experiment("peers", trial, CASES, settings, uses=METHODS, packages=["tsb-ad"])]
