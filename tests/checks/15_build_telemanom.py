CUT = "return spans[:, :W], spans[:, W:, -1]"
LSTM = "self.lstm = nn.LSTM(m, H, num_layers=2, dropout=0.3, batch_first=True)"
STATES = "states, _ = self.lstm(windows)"
OUTPUT = "return self.output(self.dropout(states[:, -1]))"
LOSS = "(forecasts - targets).square().mean()"
BATCHES = "torch.randperm(len(windows)).split(batch_size)"
ERRORS = "(targets[:, 0] - network(windows)[:, 0]).abs().numpy()"
BEST = "max(candidates[::-1], key=lambda level: objective(scores, level, buffer))"
KEPT = "[pair for pair, peak in zip(found, peaks) if peak >= lowest]"
NEW = "found = [(max(start, old), stop) for start, stop in found if stop > old]"
LOAD = "network.load_state_dict(weights)"
TWO_LSTMS = {
    LSTM: "self.top, self.first = nn.LSTM(H, H), nn.LSTM(m, H)",
    STATES: "_, (last, _) = self.top(self.dropout(self.first(windows.transpose(0, 1))[0]))",
    "states[:, -1]": "last[0]",
    LOAD: "network.load_state_dict({(n.replace('lstm', 'top')[:-1] + '0' if n[-1] == '1' else "
    "n.replace('lstm', 'first')): w for n, w in weights.items()})",
}
SETUP = """
def run(heater=0.08, alarms=((770, 840), (1680, 1820)), losses=(0.11, 0.05), W=20):
    t = np.arange(W, 2400)
    scores = 0.04 + 0.2 * (t >= 800) * 0.98 ** abs(t - 800) + heater * 0.98 ** abs(t - 1800)
    return losses, scores, 0 * t + 0.1, sum((a <= t) & (t < b) for a, b in alarms) + 0 * t
"""
RUN = "losses, scores, levels, alarms = run"

RIGHT = [
    (1, {CUT: "return rows[:-horizon].unfold(0, W, 1).mT, rows[W:, -1].unfold(0, horizon, 1)"}),
    (1, {CUT: "return [spans[:, :W].double(), spans[:, -horizon:, -1].double()]"}),
    (2, TWO_LSTMS),
    (2, {OUTPUT: "return self.output(self.dropout(states))[:, -1]"}),
    (3, {LOSS: "nn.MSELoss()(forecasts, targets)"}),
    (3, {LOSS: "torch.dist(forecasts, targets) ** 2 / targets.numel()"}),
    (4, {BATCHES: "torch.utils.data.DataLoader(range(len(windows)), batch_size, True)"}),
    (4, {"optimiser.zero_grad()": "", "optimiser.step()": "optimiser.step(); network.zero_grad()"}),
    (4, {"total / len(windows)": "loss(network(windows), targets).item() + 8"}),
    (5, {ERRORS: "np.abs([network(w[None])[0, 0] - x for w, x in zip(windows, rows[W:, -1])])"}),
    (5, {"total / weight": "total * (1 - fade) / (1 - fade ** (len(scores) + 1))"}),
    (6, {"    return found\n": "    return np.array(found)\n"}),
    (6, {"np.flatnonzero(flags).tolist()": "np.where(flags)[0]"}),
    (7, {BEST: "max((objective(scores, c, buffer), c) for c in candidates)[1]"}),
    (7, {"scores[scores <= level]": "scores[scores < level]"}),
    (8, {KEPT: "np.array(found)[np.array(peaks) >= lowest]"}),
    (8, {"(high - low) / high >= p": "low < (1 - p) * high"}),
    (9, {"threshold(recent, buffer)": "threshold(recent, buffer - 1)"}),
    (9, {"return levels, alarms": "return [levels.tolist(), alarms.astype(int)]"}),
    (10, TWO_LSTMS),
    (10, {LOAD: "nn.utils.vector_to_parameters(nn.utils.parameters_to_vector(weights.values()), "
     "network.parameters())"}),
    (11, RUN + "(W=50)"),
    (11, "levels, alarms = map(list, raise_alarms(scores, 750, p=0.1))"),
    (11, RUN + "(alarms=[(100, 400), (770, 840), (1680, 1750)])"),
]  # fmt: skip

CONSTANTS = [
    (1, CUT, "return 0", "two tensors"),
    (1, CUT, "return 0 * spans[:, :W], 0 * spans[:, W:, -1]", "first W rows"),
    (2, OUTPUT, "return torch.zeros(len(windows), 4)", "ignores row -1"),
    (3, LOSS, "torch.tensor(5.0)", "No gradient"),
    (4, "    losses = []\n", "    return [1.0] * epochs\n", "No gradient reached"),
    (5, ERRORS, "np.zeros(len(windows))", "errors start 3, 4, 5"),
    (6, "    return found\n", "    return []\n", "Neighbouring rows"),
    (7, "benefit / (n_rows + len(found) ** 2)", "0.25", "level of 11"),
    (7, BEST, "1.5", "should have z = 8.0"),
    (8, KEPT, "[]", "Fig. 2"),
    (9, "return levels, alarms", "return 0 * levels, alarms", "first turn"),
    (10, "    return network\n", "    return 0\n", "network itself"),
    (11, RUN + "(alarms=[(0, 2400)])", "too many normal rows"),
]

MISTAKES = [
    (1, "spans[:, W:, -1]", "spans[:, W - 1 : -1, -1]", "inside its own window"),
    (1, "spans[:, W:, -1]", "spans[:, W:, 0]", "a command flag"),
    (1, "spans[:, W:, -1]", "spans[:, W:]", "one column"),
    (1, "spans[:, :W],", "spans[:, :W].mT,", "Its rows come first"),
    (1, "len(rows) - length + 1", "len(rows) - length", "4 samples fit"),
    (2, ", batch_first=True", "", "batch_first"),
    (2, "states[:, -1]", "states", "last row's state"),
    (2, "states[:, -1]", "states[:, 0]", "ignores row -1"),
    (2, "states[:, -1]", "_[0][0]", "top one's state"),
    (2, "states[:, -1]", "_[1][-1]", "not the memory c"),
    (2, "states[:, -1]", "states.mean(1)", "a mean over the rows"),
    (2, "states[:, -1]", "states[:, -1].relu()", "an activation"),
    (2, "num_layers=2, dropout=0.3,", "", "two LSTM layers"),
    (2, "self.dropout(states[:, -1])", "states[:, -1]", "needs an nn.Dropout"),
    (2, "self.dropout(states[:, -1])", "nn.functional.dropout(states[:, -1], 0.3)", "still differ"),
    (2, OUTPUT, OUTPUT + ".tanh()", "nothing after the linear"),
    (3, LOSS, LOSS + ".item()", "No gradient"),
    (3, ".square().mean()", ".square().sum()", "That is the sum"),
    (3, ".square().mean()", ".square().sum() / (10 * len(targets))", "3 here, not 10"),
    (3, ".square().mean()", ".abs().mean()", "absolute error"),
    (3, ".square().mean()", ".mean().square()", "Square first"),
    (3, ".square().mean()", "[:, 0].square().mean()", "not only the first"),
    (4, "optimiser.zero_grad()", "", "pile up"),
    (4, "optimiser.step()", "", "never moved"),
    (4, "optimiser.step()", "optimiser.zero_grad(); optimiser.step()", "never moved"),
    (4, "network.train()", "", "network.train()"),
    (4, "torch.randperm", "torch.arange", "Shuffle"),
    (4, "targets[batch]", "targets[batch.sort().values]", "other windows' targets"),
    (4, ", lr=learning_rate", "", "Use Adam and `learning_rate`"),
    (4, "return losses", "return None", "each epoch's mean loss"),
    (4, "total / len(windows)", "total", "each epoch's mean loss"),
    (5, "network.eval()", "", "network.eval()"),
    (5, "horizon=1)", "horizon=10)", "one target, not ten"),
    (5, ".abs().numpy()", ".numpy()", "absolute value"),
    (5, ".abs().numpy()", ".square().numpy()", "error is absolute"),
    (5, "network(windows)[:, 0]", "network(windows).mean(1)", "first of the ten"),
    (5, "targets[:, 0]", "windows[:, -1, -1]", "row after the window"),
    (5, "total / weight", "total * (1 - fade)", "usual recursion"),
    (5, "1 - 2 / (span + 1)", "1 - 1 / span", "Is lambda"),
    (5, "1 - 2 / (span + 1)", "2 / (span + 1)", "fade by 1 - lambda"),
    (6, "    return found\n", "    return flags\n", "(start, stop) pairs"),
    (6, "t + buffer + 1", "t + buffer", "one past its last row"),
    (6, "max(t - buffer, 0)", "t", "each side"),
    (6, "max(t - buffer, 0)", "t - buffer", "ends of the series"),
    (7, "0.5) * scores.std()", "0.5) * scores.std(ddof=1)", "NumPy's .std()"),
    (7, BEST, "max(c for c in candidates if c < scores.max())", "largest objective"),
    (7, "len(found) ** 2", "len(found)", "Square the number"),
    (7, "sum(stop - start for start, stop in found)", "(scores > level).sum()", "widened rows"),
    (7, "rest.std() / scores.std()", "rest.std(ddof=1) / scores.std(ddof=1)", "NumPy's .std()"),
    (7, "return -np.inf", "return 0", "-np.inf"),
    (7, "candidates[::-1]", "candidates", "highest"),
    (7, "np.arange(2.5, 10.5, 0.5)", "np.arange(2.5, 10, 0.5)", "z = 10"),
    (7, "np.arange(2.5, 10.5, 0.5)", "np.arange(2, 10.5, 0.5)", "start at z = 2.5"),
    (7, "objective(scores, level, buffer))", "objective(scores, level, 0))", "Pass `buffer`"),
    (8, KEPT, "found", "Fig. 2"),
    (8, ", normal.max()]", "]", "largest score outside"),
    (8, "min(above_cliffs", "max(above_cliffs", "last cliff, not the first"),
    (8, "(high - low) / high", "(high - low) / low", "the larger value"),
    (9, "return levels, alarms", "return levels, scores > levels", "Do you widen"),
    (9, "max(end - window, 0)", "0", "Each later batch"),
    (9, NEW, "", "should not alarm"),
    (9, "first + start : first + stop", "start:stop", "window's first row"),
    (9, "prune(recent, found, p)", "found", "should not alarm"),
    (9, "prune(recent, found, p)", "prune(recent, found, 0.13)", "prune with `p`"),
    (10, LOAD, "", "Did you load it"),
    (10, "states[:, -1]", "states[:, -1].relu()", "table of step 2"),
    (11, RUN + "(alarms=[(700, 950)])", "error window 750"),
    (11, RUN + "(heater=0.01)", "read the commands"),
    (11, RUN + "(losses=(0.11, 0.1))", "hardly fallen"),
    (11, RUN + "(W=0)", "from W on"),
    (11, "scores = forecast_errors(network, TEST, 20)", "Smooth them"),
    (11, "scores = smooth(forecast_errors(Forecaster(5, 32, 10), TEST, 20), 105)", "you trained"),
]
