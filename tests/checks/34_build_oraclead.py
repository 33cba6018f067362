WINDOWS = "torch.tensor(z, dtype=torch.float32).unfold(0, W, 1).mT"
Z = "(rows - normal.mean(axis=0)) / normal.std(axis=0)"
POOL = "(alpha * states).sum(dim=2)"
CUT_HEADS = "layer(u).reshape(B, D, n, H // n).transpose(1, 2)"
JOINED = "(alpha @ v).transpose(1, 2).reshape(B, D, H)"
START = "hidden, torch.zeros_like(hidden)"
STEP = "top, state = lstm(value, state)"
MATRIX = "(u[:, :, None] - u[:, None]).norm(dim=-1)"
TOTAL = "(forecast + 0.1 * reconstruction).mean() + 3 * structure"
BATCHES = "torch.randperm(len(windows)).split(batch_size)"
SLS = "network(windows[:, :-1])[1].mean(dim=0)"
LEVEL = "np.quantile(normal_scores, 0.99)"
FILL = "network.load_state_dict(mine)"
OUTPUT = 'torch.cat(list(weights["output"]), dim=1)'
HEAD_BY_HEAD = (
    "torch.cat([nn.functional.scaled_dot_product_attention(*head) for head in "
    "zip(*(f(u).chunk(n, -1) for f in (self.query, self.key, self.value)))], -1)"
)
# A finished run with alarms on these rows, so that the last check trains nothing.
SETUP = """
def run(*alarms, first_row=9):
    t = np.arange(first_row, 800)
    flags = sum((start <= t) & (t < stop) for start, stop in alarms) + 0 * t
    return lambda normal, rows: (1 + flags, np.ones((len(t), 6)), flags, 1.5)
"""

RIGHT = [
    (1, {WINDOWS: "torch.tensor(np.stack([z[t-W:t] for t in range(W, len(z) + 1)])).float()"}),
    (1, {Z: "rows / normal.std(0) - normal.mean(0) / np.sqrt(normal.var(0))"}),
    (2, {POOL: "torch.einsum('bdt,bdth->bdh', alpha[..., 0], states)"}),
    (2, {"self.relevance(states).softmax": "(states @ self.relevance.weight.T + 5).softmax"}),
    (3, {JOINED: HEAD_BY_HEAD}),
    (3, {"q @ k.mT / (H / n) ** 0.5": "torch.einsum('bnih,bnjh->bnij', q * (n / H) ** 0.5, k)"}),
    (4, {"u[:, i].repeat(self.layers, 1, 1)": "torch.stack([u[:, i]] * lstm.num_layers)"}),
    (4, {STEP: "top, state = lstm(value.detach(), state)", "(top)": "(state[0][-1])[:, None]"}),
    (5, {MATRIX: "torch.cdist(u, u)"}),
    (5, {".norm(dim=-1)": ".square().sum(-1).add(1e-8).sqrt()"}),
    (6, {TOTAL: "(0.1 * squared.sum() + 0.9 * forecast.sum()) / len(windows) + 3 * structure"}),
    (6, {"((matrix - sls) ** 2).mean()": "nn.functional.mse_loss(matrix, sls.expand_as(matrix))"}),
    (7, {BATCHES: "torch.utils.data.DataLoader(range(len(windows)), batch_size, shuffle=True)"}),
    (7, {"optimiser.zero_grad()": "pass",
         "optimiser.step()": "optimiser.step(); network.zero_grad()"}),
    (7, {"optimiser.zero_grad()": "optimiser.zero_grad(set_to_none=False)"}),
    (7, {SLS: "sum(network(w[None, :-1])[1][0] for w in windows) / len(windows)"}),
    (8, {"deviation.square().sum(dim=(1, 2)).sqrt()": "torch.linalg.matrix_norm(matrix - sls)"}),
    (8, {LEVEL: "np.percentile(normal_scores, 99)", "scores > level": "1 * (scores >= level)"}),
    (9, {FILL: "[w.data.copy_(mine[name]) for name, w in network.named_parameters()]"}),
    (9, {OUTPUT: 'weights["output"].transpose(0, 1).flatten(1)', JOINED: HEAD_BY_HEAD}),
    (10, "detect = run((200, 269), (450, 609))"),
    (10, "detect = run((20, 25), (220, 260), (500, 540))"),
]  # fmt: skip
CONSTANTS = [
    (1, WINDOWS, "torch.zeros(4, 4, 3)", "Window n must hold"),
    (2, POOL, "torch.zeros(5, 3, 8)", "does not depend"),
    (3, f"self.output({JOINED})", "torch.zeros(B, D, H)", "does not depend"),
    (4, "torch.cat(channels, dim=2)", "torch.zeros(5, 6, 3)", "does not depend"),
    (5, MATRIX, "torch.zeros(5, 3, 3)", "straight-line length"),
    (6, TOTAL, "torch.tensor(12.0)", "from your arguments"),
    (7, "    sls = None\n", "    return torch.zeros(2, 2)\n", "call the loss 0 times"),
    (8, "(prediction * structure).numpy()", "np.ones(5)", "A score is"),
    (9, FILL, "pass", "You do not load encoder.lstms.0"),
    (10, "detect = run((0, 800))", "100% of the normal rows"),
    (10, "detect = run()", "only 0% of the burst"),
]  # fmt: skip
MISTAKES = [
    (1, "W, 1).mT", "W, 1)", "Rows come before channels"),
    (1, "unfold(0, W, 1)", "unfold(0, W, 1)[:-1]", "you make 3"),
    (1, ", dtype=torch.float32", "", "not torch.float64"),
    (1, Z, "(rows - rows.mean(0)) / rows.std(0)", "their own mean"),
    (1, "std(axis=0)", "std(axis=0, ddof=1)", "divides by T - 1"),
    (1, Z, "(rows - normal.mean()) / normal.std()", "with axis=0"),
    (1, f"z = {Z}", "rows -= normal.mean(0); z = rows / normal.std(0)", "changed your input"),
    (2, POOL, "states[:, :, -1]", "only the last state"),
    (2, POOL, "states.mean(2)", "never use self.relevance"),
    (2, POOL, "(alpha * states).mean(2)", "a sum, not a mean"),
    (2, "softmax(dim=2)", "softmax(dim=-1)", "axis of length 1"),
    (2, "softmax(dim=2)", "softmax(dim=1)", "over the channels"),
    (2, "softmax(dim=2)", "softmax(dim=0)", "over the batch"),
    (2, "[lstm(past", "[self.lstms[0](past", "never use self.lstms.1"),
    (3, f"self.output({JOINED})", JOINED, "never use self.output"),
    (3, CUT_HEADS, "layer(u).reshape(B, n, D, H // n)", "mixes channels"),
    (3, JOINED, "(alpha @ v).reshape(B, D, H)", "mixes channels"),
    (3, " / (H / n) ** 0.5", "", "Divide the dot products"),
    (3, "(H / n) ** 0.5", "H ** 0.5", "root of H."),
    (3, "q @ k.mT", "k @ q.mT", "swapped"),
    (3, "u.shape, self.heads", "u.shape, 1", "one head"),
    (3, "return self.output(", "return u + self.output(", "no residual"),
    (3, "softmax(dim=-1)", "softmax(dim=-2)", "over j"),
    (3, "softmax(dim=-1)", "softmax(dim=0)", "over the batch"),
    (4, "torch.cat(channels, dim=2)", "torch.cat(channels, dim=2).mT", "yours has (5, 3, 6)"),
    (4, STEP, "top, state = lstm(0 * value, state)", "feed zeros"),
    (4, STEP, "top, _ = lstm(value, state)", "Keep the state"),
    (4, STEP, "top, (h, _) = lstm(value, state); state = h, 0 * h", "cells too"),
    (4, START, "hidden, hidden", "cells from zero"),
    (4, "readout(top)", "self.readouts[0](top)", "never use self.readouts.1"),
    (5, ".norm(dim=-1)", ".square().sum(-1).sqrt()", "gradient is NaN"),
    (5, ".norm(dim=-1)", ".square().sum(-1)", "squared distances"),
    (5, ".norm(dim=-1)", ".norm(dim=-1).detach()", "Do not detach"),
    (5, MATRIX, "torch.cdist(*[self.encoder(past)] * 2)", "before attention"),
    (5, "past.shape[1] + 1", "past.shape[1]", "one row longer"),
    (6, "** 2).sum(dim=2)", "** 2).mean(dim=2)", "Sum its squared errors"),
    (6, "squared[:, :-1].sum(dim=1)", "squared[:, :-1].mean(dim=1)", "weigh them by 0.1"),
    (6, "squared[:, :-1].sum(dim=1)", "squared.sum(dim=1)", "in no other term"),
    (6, "sls) ** 2).mean()", "sls) ** 2).sum()", "weigh it by 3"),
    (6, "0 if sls is None", "matrix.square().mean() if sls is None", "Leave the third term out"),
    (6, "reconstruction).mean()", "reconstruction).sum()", "mean over the batch"),
    (6, "reconstruction).mean()", "reconstruction)", "one number"),
    (7, "optimiser.zero_grad()", "pass", "pile up"),
    (7, "optimiser.step()", "pass", "do not move"),
    (7, "nn.utils.clip_grad_norm_(network.parameters(), 1.0)", "pass", "Clip"),
    (7, "schedule.step()", "pass", "once in each epoch"),
    (7, "optimiser.step()", "optimiser.step(); schedule.step()", "after its last batch"),
    (7, "torch.randperm", "torch.arange", "Shuffle"),
    (7, "network(batch[:, :-1])", "network(batch)", "all but the last row"),
    (7, "loss(batch, ", "loss(batch[:, :-1], ", "whole windows"),
    (7, "sls = None", "sls = torch.zeros(2, 2)", "must be None"),
    (7, "with torch.no_grad():", "if True:", "under torch.no_grad"),
    (7, SLS, "matrix.mean(0)", "all the windows"),
    (7, SLS, f"{SLS} if sls is None else sls", "renewed"),
    (7, "    return sls\n", "", "return"),
    (8, "prediction * structure", "prediction + structure", "Multiply"),
    (8, "[:, -1].abs().mean(dim=1)", ".abs().mean((1, 2))", "Only the last row"),
    (8, "[:, -1].abs()", "[:, -1].square()", "not their squares"),
    (8, ".sqrt()", "", "Take the root"),
    (8, "(matrix - sls).abs()", "matrix - sls", "will cancel"),
    (8, LEVEL, "np.quantile(scores, 0.99)", "normal ones alone"),
    (8, LEVEL, "np.percentile(normal_scores, 0.99)", "not 9.9"),
    (8, "scores > level", "scores < level", "above the level"),
    (9, 'return weights["sls"]', "return torch.zeros(3, 3)", "the library's SLS"),
    (9, OUTPUT, 'weights["output"].reshape(len(weights["pool"]), -1)', "side by side"),
    (9, 'bias"] = bias', 'bias"] = weights["readout_bias"][0]', "its own readout"),
    (9, "prediction * structure", "prediction + structure", "the scores do not"),
    (10, "detect = run((200, 260))", "0% of the slip"),
    (10, "detect = run((200, 260), (450, 600), first_row=0)", "791 windows"),
]  # fmt: skip
