"""The published models. The slow cases are kept from one release to the next.

mscred     The paper's synthetic set, under many shocks. An alarm within 100 rows after a shock
           counts as that shock's, which favours the paper. "own" is the model's own alarms, and
           theta and beta are then chosen in two more ways: for the best F1 on the validation rows,
           into which five shocks of the same kind are put, and on the test rows, which is an upper
           bound and no detector. "copied" is the share of a shock's change to the signature matrix
           that the reconstruction repeats. "later validation" gives the same network validation
           rows that follow all its training rows, as the paper's do; the library's lie among them.
telemanom  Three networks' forecasts of NASA's 81 channels, judged by the published rules. Events
           are counted as in the paper.
smd        MAF-LSTM, and OracleAD's fusions. smoothed_vus_pr is after an EWMA of span 10.
"""

from dataclasses import replace
from functools import cache, partial
from itertools import product

import numpy as np
import torch
from sklearn.base import clone

from benchmarks.record import Experiment, Row, grid
from benchmarks.smd import BUFFER, TEN, THREE, hits, split_of
from tsadlib import MAFLSTM, MSCRED, Detector, OracleAD, Telemanom, datasets, metrics, mscred
from tsadlib.events import Event, as_ranges, event_rows, runs
from tsadlib.mscred.scoring import Rebuilder, Timing
from tsadlib.oraclead.equations import FUSIONS, dual_score
from tsadlib.smoothing import Smoother
from tsadlib.telemanom import find_events
from tsadlib.telemanom.scorecard import Scorecard
from tsadlib.training import devices


def settings(model: Detector, *unused: str) -> Row:
    """Return the settings that the results depend on."""
    unused += ("device", "n_jobs", "progress")
    return {name: value for name, value in model.get_params().items() if name not in unused}


# MSCRED


class Swept(MSCRED):
    """MSCRED, which also remembers its validation rows."""

    def learn(self, data):
        self.validation_ = runs(data.held_out)
        return super().learn(data)

    def rebuilder(self, scaled):
        timing = Timing.of(self.windows, self.history, self.stride, self.forecast)
        series = devices.as_tensor(scaled, devices.device_of(self.network_))
        return Rebuilder(self.network_, timing, series, mean=None)


SWEPT, LATER = Swept.paper(), ", later validation"
# Each takes the rows since the shock began, as a column, and the shock's length.
SHAPES = {
    "step": lambda t, n: np.ones_like(t),
    "hump": lambda t, n: np.sin(np.pi * (t + 0.5) / n),
    "ringing": lambda t, n: np.sin(2 * np.pi * t / 10),
}
SIZES = (0.75, 1.5, 2.25, 3.0, 4.5, 6.0, 9.0)
THETAS, BETAS = 0.005**0.5 * 2 ** np.arange(-3, 2.1, 0.25), np.linspace(1, 2, 11)
ECHO, LONGEST = 100, 300  # rows


def shocked(rows, shocks, shape, size):
    """Return the rows with a shock added to the causes of each event, up or down at random."""
    rows, rng = rows.copy(), np.random.default_rng(0)
    for shock in shocks:
        length = shock.stop - shock.start
        wave = SHAPES[shape](np.arange(length)[:, None], length)
        rows[shock.start : shock.stop, shock.causes] += size * wave * rng.choice([-1, 1], 3)
    return rows


def count(shocks, alarms):
    """Count events. A long alarm is cut up, or one that never ended would be perfect."""
    ranges = as_ranges(alarms, "alarms").tolist()
    pieces = [(row, min(row + LONGEST, b)) for a, b in ranges for row in range(a, b, LONGEST)]
    return metrics.event_counts([(shock.start, shock.stop + ECHO) for shock in shocks], pieces)


def drawings(model, rows, ends):
    """Return the shortest window's matrices at these rows, and their reconstructions."""
    with devices.evaluating(model.network_) as device:
        rebuilder = model.rebuilder(model.scaler_(rows))
        ends, lead = torch.from_numpy(ends).to(device), rebuilder.timing.leads[0]
        drawn = [rebuilder.rebuild(batch)[0][:, 0] for batch in (ends - lead).split(32)]
        return np.stack([devices.as_array(rebuilder.matrices(ends)[:, 0]), np.concatenate(drawn)])


def broken(pair):
    """Return the paper's score for each theta, ``(thetas, samples)``."""
    residuals = mscred.residual_matrix(*pair)
    return np.array([mscred.broken_cells(residuals, theta).sum(axis=(1, 2)) for theta in THETAS])


class Sweep:
    """Judges one series under any shock; only the samples that read a shock are run again."""

    def __init__(self, model, rows, ends, shocks):
        self.model, self.rows, self.ends, self.shocks = model, rows, ends, shocks
        self.calm = drawings(model, rows, ends)
        self.scores = broken(self.calm)
        reach = [(s.start <= ends) & (ends < s.stop + model.warmup_) for s in shocks]
        self.near = np.any(reach, axis=0)

    def __call__(self, shape, size, normal):
        """Return the counts for each (theta, beta), and the share of the shocks that is copied."""
        rows, scores = shocked(self.rows, self.shocks, shape, size), self.scores.copy()
        pair = drawings(self.model, rows, self.ends[self.near])
        scores[:, self.near], counts = broken(pair), {}
        for (i, theta), beta in product(enumerate(THETAS), BETAS):
            above = runs(scores[i] > mscred.alarm_level(normal[i], beta))
            alarms = [(self.ends[a], self.ends[b - 1] + self.model.stride) for a, b in above]
            counts[theta, beta] = count(self.shocks, alarms)
        change, repeated = pair - self.calm[:, self.near]
        return counts, float((change * repeated).sum() / (change * change).sum())


def best(counts):
    """Return the (theta, beta) of the best F1; of several, the one nearest to their middle."""
    most = max(each.f1 for each in counts.values())
    tied = [key for key, each in counts.items() if each.f1 == most]
    return tied[np.square(np.log(tied) - np.log(tied).mean(axis=0)).sum(axis=1).argmin()]


@cache
def trained(seed: int) -> Swept:
    return clone(SWEPT).fit(datasets.make_shocked_waves(shock=0, random_state=seed).train)


def synthetic(model: str, seed: int) -> list[Row]:
    """Train once on one synthetic series, and judge every shape and size of shock."""
    data, detector = datasets.make_shocked_waves(shock=0, random_state=seed), trained(seed)
    stride, first = detector.stride, detector.warmup_
    known, stretches = data.train, detector.validation_
    if model.endswith(LATER):  # the same waves run on: 2,000 rows to validate, then the test
        longer = datasets.make_shocked_waves(shock=0, n_rows=22_000, random_state=seed)
        known, later = np.split(np.vstack([longer.train, longer.test]), [12_000])
        data, stretches = replace(data, test=later), [(10_000, 12_000)]
    ends = np.concatenate([np.arange(max(a, first), b, stride) for a, b in stretches])
    starts = ends[(np.arange(5) * len(ends)) // 5] + 2 * stride
    moved = [
        Event(start, start + shock.stop - shock.start, causes=shock.causes)
        for start, shock in zip(starts.tolist(), data.events, strict=True)
    ]
    validation = Sweep(detector, known, ends, moved)
    test = Sweep(detector, data.test, np.arange(first, len(data.test), stride), data.events)
    errors = [np.sqrt(np.mean(np.square(np.subtract(*s.calm)))) for s in (validation, test)]

    found = []
    for shape, size in product(SHAPES, SIZES):
        rows = shocked(data.test, data.events, shape, size)
        outside = (rows < data.train.min(axis=0)) | (rows > data.train.max(axis=0))
        shares = [outside[shock.start : shock.stop, shock.causes].mean() for shock in data.events]
        row = {"shape": shape, "size": size, "outside_range": np.mean(shares)}
        counts, row["copied"] = test(shape, size, validation.scores)
        row["theta"], row["beta"] = chosen = best(validation(shape, size, validation.scores)[0])
        keys = {"own": (detector.theta, detector.beta), "validation": chosen, "test": best(counts)}
        for way, key in keys.items():
            row |= {f"{way}_found": counts[key].found, f"{way}_false": counts[key].false_alarms}
        found.append(row | dict(zip(["validation_error", "test_error"], errors, strict=True)))
    return found


# Telemanom

NETWORKS = {
    "NASA's run": Telemanom.paper(),  # its forecasts are published
    "published, 2 epochs": Telemanom.paper(epochs=2),
    "ours": Telemanom(preparation=False, checks=False),
}
PRUNING = {"published": 0.13, "published, p = 0.2": 0.2}
HARD = ["P-1", "M-3"]


@cache
def forecasts(network: str, seed: int, channel: str) -> np.ndarray:
    """Return the forecasts of a channel's test rows; the first rows have none, and hold NaN."""
    if network == "NASA's run":
        run = datasets.load_nasa_run(channel)
        return np.pad(run.forecast, (run.offset, 0), constant_values=np.nan)
    data = datasets.load_nasa(channel)
    model = clone(NETWORKS[network]).set_params(value_range=(-1, 1), random_state=seed)
    model.fit(data.train, commands=data.train_commands)
    return model.forecast(data.test, commands=data.test_commands)[:, 0]


def alarms(data: datasets.Dataset, forecast: np.ndarray, p: float) -> list[Event]:
    """Judge one channel's forecasts as Telemanom.paper() does."""
    first = int(np.isnan(forecast).sum())
    values = data.test[first : len(forecast), 0]
    _, events = find_events(Smoother(105, None)(abs(values - forecast[first:])), values, p=p)
    return [Event(event.start + first, event.stop + first) for event in events]


def nasa(model: str, seed: int, rules: str) -> list[Row]:
    """Count the events of one network, on each spacecraft and on each hard channel."""
    crafts, card, events, errors, rows = datasets.nasa_channels(), Scorecard(), {}, {}, []
    for channel in crafts:
        data, forecast = datasets.load_nasa(channel), forecasts(model, seed, channel)
        values = data.test[: len(forecast), 0]
        errors[channel] = np.nanmean(abs(values - forecast)) / np.ptp(values)
        events[channel] = alarms(data, forecast, PRUNING[rules])
    for group in ["SMAP", "MSL", *HARD]:
        chosen = [channel for channel, craft in crafts.items() if group in (channel, craft)]
        counts = card.count({channel: events[channel] for channel in chosen}).iloc[0]
        error = np.mean([errors[channel] for channel in chosen])
        rows.append({"channels": group, **counts, "forecast_error": error})
    return rows


# SMD

# About as many steps as the full recipe, on smaller batches. The paper gives no hidden size.
SHORT = partial(OracleAD.paper, hidden_size=32, epochs=10, steps=40, batch_size=64)
ORACLES = {
    "OracleAD.paper(), short": SHORT(),
    "OracleAD.paper(autoregressive=False), short": SHORT(autoregressive=False),
}
SERVERS = {"MAFLSTM.paper()": MAFLSTM.paper()} | ORACLES
# The rows of machine 2-7 in the top-three table of OracleAD's paper.
CASE_ROWS = [14936, 15065, 18641]


def server(model: str, machine: str) -> Row:
    """Fit one model to one machine, and measure its scores, alarms and causes."""
    data = datasets.load_smd(machine)
    detector = clone(SERVERS[model]).fit(data.train)
    scores, _, events = detector.judge(data.test)
    result = metrics.evaluate(data.labels, scores, event_rows(events, len(scores)), buffer=BUFFER)
    names = ["vus_pr", "best_threshold_f1", "f1", "event_f1", "false_alarm_rate"]
    row = {"split": split_of(machine)} | {name: result[name] for name in names}
    row["smoothed_vus_pr"] = metrics.vus(data.labels, Smoother(10, None)(scores), BUFFER).pr
    row["events_with_causes"] = sum(bool(event.causes) for event in data.events)
    if isinstance(detector, OracleAD):
        return row | fusions(detector, data)
    return row | {"hit_at_3": hits(data, detector.channel_scores(data.test))}


def fusions(model: OracleAD, data: datasets.Dataset) -> Row:
    """Judge each way to join OracleAD's two unsmoothed scores, and each ranking of causes."""
    signals, row = model.signals(data.test), {}
    pair = signals.prediction, signals.structure
    scores = {fusion: dual_score(*pair, fusion) for fusion in FUSIONS}
    scores["balanced"] = pair[0] / model.usual_prediction_ + pair[1] / model.usual_structure_
    for name, each in scores.items():
        row[f"{name}_vus_pr"] = metrics.vus(data.labels, each, BUFFER).pr
        row[f"{name}_f1"] = metrics.best_threshold_f1(data.labels, each, grid=200).f1
    row["usual_prediction"], row["usual_structure"] = (np.median(each) for each in pair)
    row["row_sums_hit_at_3"] = hits(data, signals.row_sums)
    row["errors_hit_at_3"] = hits(data, abs(signals.errors))
    row["validation_loss"] = min(model.history_.validation_loss)
    for case in CASE_ROWS if data.name.endswith("2-7") else []:
        row[f"top_three_{case}"] = " ".join(map(str, np.argsort(-signals.row_sums[case])[:3]))
    return row


SWEEPS = grid(model=["MSCRED.paper()", "MSCRED.paper()" + LATER], seed=[0])
EXPERIMENTS = [
    Experiment(
        "published_mscred",
        synthetic,
        SWEEPS,
        lambda **_: settings(SWEPT),
        uses=["mscred"],
        kept=SWEEPS,
    ),
    Experiment(
        "published_telemanom",
        nasa,
        grid(model=NETWORKS, seed=[0], rules=PRUNING),
        lambda model, **_: settings(NETWORKS[model], "rules", "p"),  # only its forecasts are used
        uses=["telemanom"],
        kept=grid(model=["published, 2 epochs"], seed=[0], rules=PRUNING),
    ),
    Experiment(
        "published_smd",
        server,
        grid(model=["MAFLSTM.paper()"], machine=TEN) + grid(model=ORACLES, machine=THREE),
        lambda model, machine: settings(SERVERS[model]),
        uses=["maflstm", "oraclead"],
    ),
]
