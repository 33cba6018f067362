"""The published models, beside our defaults.

    python -m benchmarks.published mscred       # the paper's synthetic set, under many shocks
    python -m benchmarks.published telemanom    # NASA's 81 channels: networks, schedules, rules
    python -m benchmarks.published smd          # all four methods on SMD; OracleAD's fusions
    python -m benchmarks.published smd --models "OracleAD.paper(), short" --machines 1-5 2-3 2-7

Each part takes hours on one core. The networks that the first two train are kept in
_build/published, so another sweep does not train them; delete it after a change of the library.

mscred     An alarm within 100 rows after a shock counts as that shock's, which favours the paper.
           "own" is the model's own alarms, and theta and beta are then chosen in two more ways:
           for the best F1 on the validation rows, into which five shocks of the same kind are put,
           and on the test rows, which is an upper bound and no detector. "copied" is the share of
           a shock's change to the signature matrix that the reconstruction repeats. "later
           validation" gives the same network validation rows that follow all its training rows,
           as the paper's do; the library's lie among them.
telemanom  Each network's forecasts are judged by each set of rules. Events are counted as in the
           paper. "published" is Telemanom.paper() with its full schedule.
smd        One seed. smoothed_vus_pr is after an EWMA of span 10, for a model that has no smoothing.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import joblib
import numpy as np
import torch
from sklearn.base import clone

from benchmarks.record import RESULTS, Row, grid, parser, provenance, record
from benchmarks.smd import BUFFER, HELD_OUT, TUNING, split_of
from tsadlib import MAFLSTM, MSCRED, OracleAD, Telemanom, datasets, metrics, mscred
from tsadlib.detector import Detector
from tsadlib.events import Event, as_ranges, event_rows, runs
from tsadlib.learning import _score_held_out
from tsadlib.mscred.convlstm import AttentionConvLSTM
from tsadlib.mscred.scoring import Rebuilder, Timing
from tsadlib.oraclead.equations import FUSIONS, dual_score
from tsadlib.smoothing import Smoother
from tsadlib.telemanom import Rules
from tsadlib.telemanom.our_rules import AmendedAlarm
from tsadlib.telemanom.scorecard import Scorecard
from tsadlib.training import devices

KEPT = RESULTS.parent.parent / "_build" / "published"


def origin(device: str) -> Row:
    """Say where a model was trained."""
    chosen = devices.choose_device(device)
    gpu = {"hardware": torch.cuda.get_device_name(chosen)} if chosen.type == "cuda" else {}
    return provenance() | gpu


def kept(name: str, device: str, train: Callable[[], Any]) -> tuple[Any, Row]:
    """Return what ``train`` gives, and its origin, from the disk if it has run before."""
    path = KEPT / f"{name}.joblib"
    if not path.exists():
        KEPT.mkdir(parents=True, exist_ok=True)
        joblib.dump((train(), origin(device)), path)
    return joblib.load(path)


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


class AuthorsCode(Swept):
    """Follows the authors' code where it differs from their paper, or from our training loop.

    ConvLSTMs have 2 x 2 kernels and no peepholes, and other layers have no biases. The first four
    fifths of the rows are passed over in order of time, and the last epoch is kept.
    """

    def learn(self, data):
        n_fitting = len(data.rows) * 4 // 5
        data = replace(data, held_out=np.arange(len(data.rows)) >= n_fitting)
        super().learn(data)
        rebuilder, device = self.rebuilder(data.rows), devices.device_of(self.network_)
        optimizer = torch.optim.Adam(self.network_.parameters(), self.learning_rate, fused=True)
        with devices.seeded(0, device):
            for end in torch.arange(109, n_fitting, self.stride, device=device).repeat(PASSES):
                rebuilder.loss(end[None], lag=1).backward()
                optimizer.step()
                optimizer.zero_grad()
        return _score_held_out(self, data)

    def make_network(self):
        network = super().make_network()
        for layer, memory in network.memory.items():
            n_maps, size = memory.peepholes.shape[1:3]
            network.memory[layer] = memory = AttentionConvLSTM(n_maps, 2, size, attention=True)
            memory.peepholes.requires_grad_(False)
            for convolution in (memory.from_input, memory.from_hidden):
                torch.nn.init.xavier_uniform_(convolution.weight)
            memory.from_input.bias.data = torch.tensor([0.0, 1, 0, 0]).repeat_interleave(n_maps)
        for convolution in (*network.encoder, *network.decoder):
            convolution.bias = None
        return network


PASSES, LATER = 5, ", later validation"
SYNTHETIC = {
    "MSCRED.paper()": Swept.paper(),
    "MSCRED.paper()" + LATER: Swept.paper(),
    "as the authors' code": AuthorsCode.paper(epochs=0),  # it trains in its own loop
    "MSCRED.paper(forecast=True)": Swept.paper(forecast=True),
    "MSCRED()": MSCRED(),
}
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


def synthetic(model: str, seed: int, device: str = "auto") -> list[Row]:
    """Train once on one synthetic series, and judge every shape and size of shock."""
    data, detector = datasets.make_shocked_waves(shock=0, random_state=seed), SYNTHETIC[model]

    def train():
        fitted = on(device, detector).fit(data.train)
        fitted.network_.cpu()
        return fitted

    if swept := isinstance(detector, Swept):
        detector, where = kept(f"{model.removesuffix(LATER)} {seed}", device, train)
        detector.network_.to(devices.choose_device(device))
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
        where |= dict(zip(["validation_error", "test_error"], errors, strict=True))
    else:
        detector, where = on(device, detector).fit(data.train), origin(device)

    found = []
    for shape, size in product(SHAPES, SIZES):
        rows = shocked(data.test, data.events, shape, size)
        outside = (rows < data.train.min(axis=0)) | (rows > data.train.max(axis=0))
        shares = [outside[shock.start : shock.stop, shock.causes].mean() for shock in data.events]
        row = {"shape": shape, "size": size, "outside_range": np.mean(shares)}
        if swept:
            counts, row["copied"] = test(shape, size, validation.scores)
            chosen = best(validation(shape, size, validation.scores)[0])
            row["theta"], row["beta"] = chosen
            keys = {"own": (detector.theta, detector.beta), "validation": chosen}
            ways = {way: counts[key] for way, key in (keys | {"test": best(counts)}).items()}
        else:
            ways = {"own": count(data.events, detector.detect(rows))}
        for way, each in ways.items():
            row |= {f"{way}_found": each.found, f"{way}_false": each.false_alarms}
        found.append(row | where)
    return found


def on(device: str, model: Detector) -> Detector:
    """Return an unfitted copy that runs quietly, in one process, on this device."""
    settings = {"device": device, "progress": False, "n_jobs": 1}
    return clone(model).set_params(**{k: v for k, v in settings.items() if k in model.get_params()})


# Telemanom

SIZE = ("hidden", "layers", "dropout", "horizon")
BARE = partial(Telemanom, preparation=False, checks=False)
NETWORKS = {
    "NASA's run": Telemanom.paper(),  # its forecasts are published, for the test rows only
    "published": Telemanom.paper(),
    "published, 2 epochs": Telemanom.paper(epochs=2),
    "our size, published schedule": Telemanom.paper(**{k: getattr(BARE(), k) for k in SIZE}),
    "published size, our schedule": BARE(**{k: getattr(Telemanom.paper(), k) for k in SIZE}),
    "ours": BARE(),
    "Telemanom()": Telemanom(),  # with the alarm layer, so judged by its own events alone
}
RULES = {
    "published": (Rules.published(), 0.13),
    "published, p = 0.2": (Rules.published(), 0.2),
    "ours, no history": (Rules(history=False), 0.2),
    "ours, p = 0.13": (Rules(), 0.13),
    "ours": (Rules(), 0.2),
}
HARD = ["P-1", "M-3"]


def forecasts(network: str, seed: int, channel: str, device: str = "auto") -> tuple[Any, Row]:
    """Return forecasts of the training and the test rows, or a whole detector's events."""

    def train():
        data, model = datasets.load_nasa(channel), on(device, NETWORKS[network])
        model.set_params(value_range=(-1, 1), random_state=seed)
        model.fit(data.train, commands=data.train_commands)
        if model.checks:
            return model.detect(data.test, commands=data.test_commands)
        series = (data.train, data.train_commands), (data.test, data.test_commands)
        return [model.forecast(rows, commands=flags)[:, 0] for rows, flags in series]

    if network == "NASA's run":
        run = datasets.load_nasa_run(channel)
        return [None, np.pad(run.forecast, (run.offset, 0), constant_values=np.nan)], {}
    return kept(f"{network} {seed} {channel}", device, train)


def alarms(data: datasets.Dataset, forecast: Any, rules: Rules, p: float) -> list[Event]:
    """Judge one channel's forecasts as Telemanom does."""
    first = int(np.isnan(forecast[1]).sum())
    before, values = data.train[first:, 0][-rules.window :], data.test[first : len(forecast[1]), 0]
    history, start = np.empty((2, 0)), None
    if rules.history:
        errors = abs(before - forecast[0][-len(before) :])
        history = np.stack([Smoother(105, errors.mean())(errors), before])
        start = np.median(history[0])
    alarm = AmendedAlarm(rules, p, 0.0, *history, span=105)
    alarm.update(Smoother(105, start)(abs(values - forecast[1][first:])), values, last=True)
    return [Event(event.start + first, event.stop + first) for event in alarm.events]


def nasa(model: str, seed: int, device: str = "auto") -> list[Row]:
    """Count the events of one network under each set of rules."""
    events, errors, origins = defaultdict(dict), defaultdict(lambda: np.nan), []
    for channel in datasets.nasa_channels():
        data = datasets.load_nasa(channel)
        forecast, where = forecasts(model, seed, channel, device)
        origins.append(where)
        if NETWORKS[model].checks:
            events["ours"][channel] = forecast
            continue
        values = data.test[: len(forecast[1]), 0]
        errors[channel] = np.nanmean(abs(values - forecast[1])) / np.ptp(values)
        for name, (rules, p) in RULES.items():
            if forecast[0] is not None or not rules.history:
                events[name][channel] = alarms(data, forecast, rules, p)
    # Kept forecasts may come from several machines.
    where = {key: " | ".join(sorted({each[key] for each in origins})) for key in where}
    crafts, card, rows = datasets.nasa_channels(), Scorecard(), []
    for name, group in product(events, ["SMAP", "MSL", *HARD]):
        chosen = [channel for channel, craft in crafts.items() if group in (channel, craft)]
        counts = card.count({channel: events[name][channel] for channel in chosen}).iloc[0]
        error = {"forecast_error": np.mean([errors[channel] for channel in chosen])}
        rows.append({"rules": name, "channels": group, **counts} | error | where)
    return rows


# SMD

# About as many steps as the full recipe, on smaller batches. The paper gives no hidden size.
SHORT = partial(OracleAD.paper, hidden_size=32, epochs=10, steps=40, batch_size=64)
SERVERS = {
    "OracleAD.paper(), short": SHORT(),
    "OracleAD.paper(autoregressive=False), short": SHORT(autoregressive=False),
    "OracleAD.paper()": OracleAD.paper(),
    "OracleAD.paper(autoregressive=False)": OracleAD.paper(autoregressive=False),
    "OracleAD()": OracleAD(),
    "MAFLSTM.paper()": MAFLSTM.paper(),
    "MAFLSTM()": MAFLSTM(),
    "MSCRED.paper()": MSCRED.paper(),
    "MSCRED()": MSCRED(),
    "Telemanom.paper(epochs=2)": Telemanom.paper(epochs=2),
    "Telemanom()": Telemanom(),
}
# The rows of machine 2-7 in the top-three table of OracleAD's paper.
CASE_ROWS = [14936, 15065, 18641]


def server(model: str, machine: str, device: str = "auto") -> Row:
    """Fit one model to one machine, and measure its scores, alarms and causes."""
    data = datasets.load_smd(machine)
    detector = on(device, SERVERS[model]).fit(data.train)
    scores, _, events = detector.judge(data.test)
    result = metrics.evaluate(data.labels, scores, event_rows(events, len(scores)), buffer=BUFFER)
    names = ["vus_pr", "best_threshold_f1", "f1", "event_f1", "false_alarm_rate"]
    row = {"split": split_of(machine)} | {name: result[name] for name in names}
    smoothed = Smoother(10, None)(scores) if detector.smoothing == 1 else scores
    row["smoothed_vus_pr"] = metrics.vus(data.labels, smoothed, BUFFER).pr
    row["events_with_causes"] = sum(bool(event.causes) for event in data.events)
    if isinstance(detector, OracleAD):
        return row | fusions(detector, data) | origin(device)
    return row | {"hit_at_3": hits(data, detector.channel_scores(data.test))} | origin(device)


def hits(data: datasets.Dataset, blame: Any) -> float:
    causes = [event.causes for event in data.events]
    return metrics.hit_at_k(causes, metrics.rank_causes(blame, data.events), 3)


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


PARTS = {"mscred": (synthetic, SYNTHETIC), "telemanom": (nasa, NETWORKS), "smd": (server, SERVERS)}


def run(part: str, cases: list[Row], device: str = "auto", **options: Any) -> Any:
    """Record what results/published_PART.csv lacks. ``options`` are those of ``record``."""
    trial, models = PARTS[part]

    def settings(**case: Any) -> Row:
        return models[case["model"]].get_params()

    return record(f"published_{part}", partial(trial, device=device), cases, settings, **options)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("part", choices=PARTS)
    options.add_argument("--models", nargs="+", help="default: all of the part's")
    options.add_argument("--machines", nargs="+", default=TUNING + HELD_OUT)
    options.add_argument("--seeds", type=int, default=3, help="how many, counted from 0")
    options.add_argument("--device", default="auto")
    args = options.parse_args()
    known = PARTS[args.part][1]
    if unknown := set(args.models or []) - set(known):
        options.error(f"unknown models {sorted(unknown)}; choose from {list(known)}")
    axes = {"model": args.models or known}
    axes |= {"machine": args.machines} if args.part == "smd" else {"seed": range(args.seeds)}
    print(run(args.part, grid(**axes), args.device, fresh=args.fresh, jobs=args.jobs).to_string())
