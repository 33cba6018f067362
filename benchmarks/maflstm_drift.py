"""MAF-LSTM's two extensions on a simulated transformer that ages, over five seeds.

    python -m benchmarks.maflstm_drift

Each series has 30,000 test rows and twelve faults. A fault is found if any of its rows is in
alarm, and a false alarm is a run of alarms that touches no fault. false_alarm_rate is the share
of normal rows in alarm, so it also counts the smoothed score's decay after each fault.

With the layer "off" the model is bare: its alarms are its score's runs above a fixed level. With
it "on", the default, the level can learn and the sensor checks raise alarms too.
"""

from benchmarks.record import Row, grid, parser, record
from benchmarks.smd import BUFFER
from tsadlib import MAFLSTM, datasets, metrics
from tsadlib.events import event_rows

SERIES = {"n_test": 30_000, "rounds": 3}
AGEING = [0.0, 1.0, 2.0]
WINDOWS = {"default": MAFLSTM().windows, "periods": "periods"}
LAYERS: dict[str, Row] = {"off": {"preparation": False, "checks": False}, "on": {}}
MEMORIES = {"fixed": None, "following": MAFLSTM().drift_memory}


def judge(model: MAFLSTM, data: datasets.Dataset) -> Row:
    scores, _, events = model.judge(data.test)
    alarms = event_rows(events, len(scores))
    counts = metrics.event_counts(data.labels, alarms)
    return {
        "false_alarms": counts.false_alarms,
        "false_alarm_rate": metrics.false_alarm_rate(data.labels, alarms),
        "found": counts.found,
        "faults": len(data.events),
        "vus_pr": metrics.vus(data.labels, scores, buffer=BUFFER)[1],
    }


def trial(windows: str, layer: str, seed: int) -> list[Row]:
    series = [datasets.make_transformer(**SERIES, ageing=a, random_state=seed) for a in AGEING]
    # Neither the ageing nor the memory has a part in training, so one fit serves all.
    model = MAFLSTM(windows=WINDOWS[windows], random_state=seed, **LAYERS[layer])
    model.fit(series[0].train)
    return [
        {"ageing": ageing, "covariance": covariance}
        | judge(model.set_params(drift_memory=memory), data)
        for ageing, data in zip(AGEING, series, strict=True)
        for covariance, memory in MEMORIES.items()
    ]


if __name__ == "__main__":
    args = parser(__doc__).parse_args()
    cases = grid(windows=WINDOWS, layer=LAYERS, seed=range(5))
    settings = MAFLSTM().get_params() | SERIES | {"ageing": AGEING}
    table = record("maflstm_drift", trial, cases, settings, fresh=args.fresh, jobs=args.jobs)
    groups = table.drop(columns="seed").groupby(["ageing", "windows", "layer", "covariance"])
    print(groups.mean().round(4).to_string())
