"""MAFLSTM() beside the LSTMAD of the tsb-ad package, on the SMD machines, in one run.

    pip install --no-deps tsb-ad==1.5 torchinfo
    python -m benchmarks.maflstm_lstmad

Times are CPU seconds on one thread, for fitting on the training series and scoring the test
series. LSTMAD has the settings of tsb-ad's run_LSTMAD, and standardises each series by that
series' own mean and deviation. Its scores are also reported after MAFLSTM's smoothing.
"""

import contextlib
import io

import numpy as np
import torch

from benchmarks.record import Row, grid, parser, record, timed
from benchmarks.smd import BUFFER, HELD_OUT, TUNING
from tsadlib import MAFLSTM, datasets, metrics
from tsadlib.smoothing import Smoother

LSTMAD_SETTINGS = {"window_size": 100, "pred_len": 1, "lr": 0.0008, "batch_size": 128}


def trial(machine: str) -> list[Row]:
    np.Inf = np.inf  # tsb-ad predates NumPy 2  # noqa: NPY201
    from TSB_AD.models.LSTMAD import LSTMAD

    data, ours = datasets.load_smd(machine), MAFLSTM(device="cpu", progress=False)

    def run_lstmad() -> np.ndarray:
        torch.manual_seed(0)
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            model = LSTMAD(feats=data.train.shape[1], **LSTMAD_SETTINGS)
            model.fit(data.train)
            return model.decision_function(data.test)

    torch.set_num_threads(1)
    MAFLSTM(epochs=1, batches_per_epoch=1).fit(data.train)  # torch's first step loads modules
    theirs, seconds = timed(run_lstmad)
    runs = {
        "MAFLSTM": timed(lambda: ours.fit(data.train).decision_function(data.test)),
        "LSTMAD": (theirs, seconds),
        "LSTMAD, smoothed": (Smoother(ours.smoothing, None)(theirs), seconds),
    }
    return [
        {
            "detector": name,
            "seconds": seconds,
            "vus_pr": metrics.vus(data.labels, scores, buffer=BUFFER)[1],
            "best_threshold_f1": metrics.best_threshold_f1(data.labels, scores).f1,
        }
        for name, (scores, seconds) in runs.items()
    ]


if __name__ == "__main__":
    args = parser(__doc__).parse_args()
    table = record(
        "maflstm_lstmad",
        trial,
        grid(machine=TUNING + HELD_OUT),
        MAFLSTM().get_params() | {"LSTMAD": LSTMAD_SETTINGS},
        packages=["tsb-ad"],
        fresh=args.fresh,
        jobs=args.jobs,
    )
    print(table.drop(columns="machine").groupby("detector").mean().round(3))
