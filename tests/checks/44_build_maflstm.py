WINDOWS = "z[:-1].unfold(0, W, 1).mT"
Z = "(rows - normal.mean(axis=0)) / normal.std(axis=0)"
STATE = "lstm(limited[:, -W:])[0][:, -1]"
FUSED = "(alpha * states).sum(dim=1)"
FORECAST = "self.output(self.fusion(self.branches(windows)))"
LOSS = "(targets - forecasts).abs().mean()"
BATCH = "torch.randint(len(windows), (batch_size,))"
BACKWARD = "loss(network(windows[batch]), targets[batch]).backward()"
COVARIANCE = "np.cov(e.T, bias=True)"
SOLVED = "np.linalg.solve(covariance, d.T).T"
DISTANCE = f"np.sqrt((d * {SOLVED}).sum(axis=1))"
LEVEL = "np.quantile(normal_scores, 0.99)"
FILL = "network.load_state_dict(mine)"
TRAIN = "train(network, loss, *fitting, steps=400, batch_size=64, rate=0.01)"

RIGHT = [
    (1, {WINDOWS: "torch.stack([z[t - W : t] for t in range(W, len(z))])"}),
    (1, {WINDOWS: "z[torch.arange(len(z) - W)[:, None] + torch.arange(W)]"}),
    (2, {STATE: "lstm(limited[:, -W:])[1][0][0]"}),
    (2, {"windows.clamp(-4, 4)": "windows.clamp_(-4, 4)"}),
    (3, {FUSED: "(alpha.mT @ states)[:, 0]"}),
    (3, {"ratings.softmax(dim=1)": "ratings.exp() / ratings.exp().sum(1, keepdim=True)"}),
    (4, {LOSS: "nn.functional.l1_loss(forecasts, targets)"}),
    (4, {FORECAST: "nn.Sequential(*self.children())(windows)"}),
    (5, {BATCH: "torch.randperm(len(windows))[:batch_size]"}),
    (5, {BACKWARD: "loss(targets[batch], network(windows[batch])).backward()"}),
    (5, {"optimiser.zero_grad()": "pass",
         "schedule.step()": "schedule.step(); network.zero_grad()"}),
    (6, {COVARIANCE: "np.cov(e, rowvar=False)", SOLVED: "(d @ np.linalg.pinv(covariance))"}),
    (6, {DISTANCE: "np.hypot(*np.linalg.solve(np.linalg.cholesky(covariance), d.T))"}),
    (7, {LEVEL: "np.percentile(normal_scores, 99)", "scores > level": "1 * (scores >= level)"}),
    (7, {LEVEL: "sorted(normal_scores)[int(0.99 * len(normal_scores))]"}),
    (8, {FILL: "[w.data.copy_(mine[name]) for name, w in network.named_parameters()]"}),
    (8, {'mine.pop("vector")[None]': 'mine.pop("vector").view(1, -1)'}),
    (9, {"seed=0": "seed=1", COVARIANCE: "np.cov(e.T)"}),
    (9, {"H=16": "H=24", "steps=400": "steps=300"}),
]  # fmt: skip
CONSTANTS = [
    (1, f"{WINDOWS}, z[W:]", "torch.zeros(5, 4, 3), torch.zeros(5, 3)", "The first window is"),
    (2, "torch.stack(last, dim=1)", "torch.zeros(5, 3, 7)", "Give LSTM k"),
    (3, FUSED, "torch.zeros(len(states), 7)", "Apply self.rate"),
    (4, FORECAST, "torch.zeros(5, 2)", "Apply the branches"),
    (4, LOSS, "torch.tensor(2.0)", "from the forecasts"),
    (5, "range(steps)", "range(0)", "call the loss 0 times"),
    (6, DISTANCE, "np.ones(len(e))", "scores 1.05"),
    (7, LEVEL, "3.0", "is 990, not 3"),
    (8, FILL, "pass", "You do not load branches.lstms.0"),
    (9, "detect = lambda *_: (np.ones(1936), np.ones(1936), 0.5)", "100% of the normal rows"),
]  # fmt: skip
MISTAKES = [
    (1, "W, 1).mT", "W, 1)", "Rows come before channels"),
    (1, "z[:-1].unfold", "z.unfold", "You have 6 windows and 5 targets"),
    (1, "z[W:]", "z[W - 1 : -1]", "inside its own window"),
    (1, "z[W:]", "torch.tensor(rows[W:]).float()", "as z-scores"),
    (1, ", dtype=torch.float32", "", "float32"),
    (1, Z, "(rows - rows.mean(0)) / rows.std(0)", "their own mean"),
    (1, "std(axis=0)", "std(axis=0, ddof=1)", "divides by T - 1"),
    (2, "torch.stack(last, dim=1)", "torch.cat(last, dim=1)", "yours has (5, 21)"),
    (2, "limited[:, -W:]", "limited[:, :W]", "oldest rows"),
    (2, "limited[:, -W:]", "limited", "the whole window"),
    (2, STATE, "lstm(limited[:, -W:])[0][:, 0]", "first state"),
    (2, STATE, "lstm(limited[:, -W:])[1][1][0]", "keep the cell"),
    (2, "[lstm(", "[self.lstms[0](", "One LSTM"),
    (2, "windows.clamp(-4, 4)", "windows", "Limit the inputs"),
    (2, "windows.clamp(-4, 4)", "windows.clamp(max=4)", "below -4"),
    (3, FUSED, "states.mean(1)", "all equal"),
    (3, FUSED, "(alpha * states).mean(1)", "a sum, not a mean"),
    (3, FUSED, "(alpha * self.rate(states).tanh()).sum(1)", "average the tanh"),
    (3, "softmax(dim=1)", "softmax(dim=-1)", "axis of length 1"),
    (3, "softmax(dim=1)", "softmax(dim=0)", "over the batch"),
    (3, ".softmax(dim=1)", "", "with a softmax"),
    (3, ".tanh()", "", "tanh is missing"),
    (4, FORECAST, f"{FORECAST}.tanh()", "nothing after it"),
    (4, LOSS, "(targets - forecasts).square().mean()", "mean squared error"),
    (4, LOSS, "(forecasts - targets).mean()", "cancel"),
    (4, LOSS, "(targets - forecasts).abs().sum()", "That is a sum"),
    (4, LOSS, "(targets - forecasts).abs().sum(1).mean()", "both axes"),
    (5, BATCH, "torch.arange(batch_size)", "one batch"),
    (5, BATCH, "torch.randint(batch_size, (batch_size,))", "only the first windows"),
    (5, BATCH, "slice(None)", "batch_size windows"),
    (5, "targets[batch]", f"targets[{BATCH}]", "do not match"),
    (5, "optimiser.zero_grad()", "pass", "pile up"),
    (5, "optimiser.step()", "pass", "do not move"),
    (5, "schedule.step()", "pass", "must fall"),
    (6, ".abs().numpy()", ".numpy()", "negative"),
    (6, ".abs().numpy()", ".abs()", "NumPy array"),
    (6, "e.mean(axis=0)", "e.mean()", "axis=0"),
    (6, COVARIANCE, "np.cov(e)", "the transpose"),
    (6, COVARIANCE, "np.corrcoef(e.T)", "not a correlation"),
    (6, DISTANCE, "d @ np.linalg.inv(covariance) @ d.T", "only with itself"),
    (6, "np.sqrt(", "(", "Take the root"),
    (6, SOLVED, "(d @ covariance)", "its inverse"),
    (6, SOLVED, "d / covariance.diagonal()", "only the variances"),
    (6, DISTANCE, "np.sqrt(abs(d * (d @ (1 / covariance))).sum(1))", "inverts each entry"),
    (6, SOLVED, "d", "Euclidean"),
    (6, "d = e - mean", "d = e", "Subtract the mean"),
    (7, LEVEL, "np.quantile(scores, 0.99)", "normal ones alone"),
    (7, LEVEL, "np.percentile(normal_scores, 0.99)", "wants 99"),
    (7, "scores > level, level", "level, scores > level", "flags first"),
    (7, "scores > level", "scores < level", "above the level"),
    (8, FILL, "network.load_state_dict(weights, strict=False)", "You do not load"),
    (8, 'mine.pop("vector")[None]', '0 * mine.pop("vector")[None]', "forecasts do not"),
    (8, "np.sqrt(", "(", "the scores do not"),
    (9, TRAIN, "pass", "slow drift fault"),
    (9, COVARIANCE, "np.diag(e.var(0))", "logical fault"),
    (9, "distance(normal_e, mean, covariance)", "scores", "come from normal rows"),
]  # fmt: skip
