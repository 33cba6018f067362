MATRIX = "segment.T @ segment / W"
PAD = "layer(pad(maps, (before, after, before, after)))"
CROP = "layer(maps)[..., before : before + side, before : before + side]"
CELL, GATE = "cell = f * cell + i * torch.tanh(a_g)", "o = torch.sigmoid(a_o + peepholes[2] * cell)"
STATES = "return o * torch.tanh(cell), cell"
MIX = "(alpha * states).sum(dim=1)"
SUMMARY = "attend(torch.stack(states, dim=1))"
PEEPHOLES = "nn.Parameter(torch.zeros(3, H, side, side))"
UP = "maps = selu(deconvolve(self.decoder[layer], joined, sides[layer]))"
LOSS = "(rebuilt - samples[:, -1]).square().mean()"
BATCHES = "torch.randperm(len(samples)).split(batch_size)"
RESIDUALS = "(samples[:, -1, 0] - network(samples)[:, 0]).abs()"
COUNT = "(R > theta).sum(dim=(1, 2))"
BLAME = "(broken.sum(dim=0) + broken.sum(dim=1)) / 2"
LOAD = "network.load_state_dict(weights)"
SETUP = """
def run(alarms=range(21, 33), culprit=4, losses=(0.04, 0.0001), residual=0.01):
    flags = np.isin(np.arange(51), alarms)
    return losses, np.full((51, 6, 6), residual), 1.5, flags, np.eye(6)[culprit]
"""
RUN = "losses, test_R, level, alarms, blame = run"

RIGHT = [
    (1, {MATRIX: "(segment[:, None] * segment[:, :, None]).mean(0)"}),
    (1, {MATRIX: "torch.einsum('ti,tj->ij', *[segment.double()] * 2) / W"}),
    (2, {PAD: "layer(nn.ZeroPad2d((k - 2, 1, k - 2, 1))(maps))"}),
    (2, {CROP: "layer(maps).narrow(2, before, side).narrow(3, before, side)"}),
    (3, {"sums.chunk(4, dim=1)": "sums.unflatten(1, (4, -1)).unbind(1)"}),
    (3, {"cell = f * cell +": "cell *= f; cell +=", STATES: "return [cell.tanh() * o, cell]"}),
    (4, {MIX: "torch.einsum('bk,bkhij->bhij', alpha.flatten(1), states)"}),
    (4, {"torch.softmax(likeness / 5, dim=1)": "(e := (likeness / 5).exp()) / e.sum(1, True)"}),
    (5, {SUMMARY: "attend(torch.stack(states).transpose(0, 1))"}),
    (5, {PEEPHOLES: "nn.Parameter(torch.randn(3, H, side, side))"}),
    (6, {"memory(maps.unflatten(0, samples.shape[:2]))": "torch.cat([*map(memory, maps.view("
     "len(samples), 1, 5, *maps.shape[1:]))])"}),
    (6, {"self.encoder, self.memory, self.decoder = (":
     "self.act = nn.SELU(); self.decoder, self.memory, self.encoder = (",
     "selu(deconvolve": "self.act(deconvolve"}),
    (7, {LOSS: "nn.MSELoss()(rebuilt, samples[:, 4])"}),
    (7, {LOSS: "torch.dist(rebuilt, samples[:, -1]) ** 2 / rebuilt.numel()"}),
    (8, {BATCHES: "torch.utils.data.DataLoader(range(len(samples)), batch_size, True)"}),
    (8, {"optimiser.zero_grad()": "", "optimiser.step()": "optimiser.step(); network.zero_grad()"}),
    (9, {RESIDUALS: "(network.eval()(samples) - samples[:, 4]).abs()[:, 0]"}),
    (9, {COUNT: "torch.tensor([float((each > theta).sum()) for each in R])"}),
    (10, {BLAME: "((broken + broken.T).sum(1) / 2).tolist()"}),
    (10, {"beta * score(validation_R, theta).max().item()":
     "(beta * score(validation_R, theta)).max().clamp(min=0.5)"}),
    (11, {LOAD: "[own.copy_(weights[name]) for name, own in network.state_dict().items()]"}),
    (11, {"    return network\n": "    return network.eval().requires_grad_(False)\n"}),
    (12, RUN + "(alarms=[22, 25, 28, 31])"),
    (12, RUN + "(alarms=[3, *range(21, 36)])"),
]  # fmt: skip

CONSTANTS = [
    (1, MATRIX, "torch.zeros(4, 4)", "mean products of rows 90 to 99"),
    (2, PAD, "torch.zeros(4, 3, 6, 6)", "wrong values"),
    (3, STATES, "return 0 * cell, 0 * cell", "empty memory"),
    (4, MIX, "torch.zeros_like(states[:, 0])", "first cell is 0.716"),
    (5, SUMMARY, "torch.zeros_like(hidden)", "Even one step"),
    (6, "        return maps\n", "        return 0 * maps\n", "what it gives"),
    (7, LOSS, "torch.tensor(7.0)", "No gradient"),
    (8, "    losses = []\n", "    return [1.0] * epochs\n", "No gradient reached"),
    (9, RESIDUALS, "torch.zeros(6, 4, 4)", "Compare scale 0"),
    (9, COUNT, "torch.tensor([3, 0, 1])", "Count the cells above `theta`"),
    (10, "beta * score(validation_R, theta).max().item()", "3", "2 times beta"),
    (11, "    return network\n", "    return 0\n", "network itself"),
    (12, RUN + "(alarms=range(51))", "Too many normal samples"),
    (12, RUN + "(alarms=[])", "level set on VALIDATION"),
]

MISTAKES = [
    (1, MATRIX, "segment.T @ segment", "Divide each sum"),
    (1, MATRIX, "segment.T.cov()", "Subtract no mean"),
    (1, "= rows[t + 1 - W : t + 1]", "= rows[max(t - W, 0) : t]", "includes row t"),
    (1, "stacks[n : n + 5]", "stacks[n : n + 5][::-1]", "oldest stack first"),
    (1, "len(stacks) - 4", "len(stacks) - 5", "Samples end at rows 99"),
    (1, "len(rows), 10", "len(rows) - 1, 10", "very last row"),
    (2, PAD, "layer(maps)", "Pad all four edges"),
    (2, "(k - 1) // 2, k // 2", "k // 2, (k - 1) // 2", "larger share after"),
    (2, CROP, "layer(maps)", "Crop the last two axes"),
    (2, CROP, "layer(maps)[..., :side, :side]", "wrong cells"),
    (3, STATES, "return cell, o * torch.tanh(cell)", "hidden state first"),
    (3, "a_i, a_f, a_g, a_o =", "a_i, a_f, a_o, a_g =", "order i, f, g, o"),
    (3, "f * cell + i", "(1 - f) * cell + i", "forget gate must multiply"),
    (3, "o * torch.tanh(cell)", "o * cell", "tanh of the new memory"),
    (3, "peepholes[0] * cell", "0", "belongs in the input gate"),
    (3, f"{CELL}\n    {GATE}", f"{GATE}\n    {CELL}", "peephole sees the new memory"),
    (4, MIX, "states.mean(dim=1)", "need their weights"),
    (4, "likeness / 5", "likeness", "Divide the dot products by 5"),
    (4, "states[:, -1:]", "states[:, :1]", "not the first"),
    (4, ").sum(dim=(2, 3, 4)", ").mean(dim=(2, 3, 4)", "a sum, not a mean"),
    (4, "dim=(2, 3, 4)", "dim=(3, 4)", "all its maps together"),
    (4, "dim=(2, 3, 4)", "dim=(0, 2, 3, 4)", "a batch is not"),
    (4, "likeness / 5, dim=1", "likeness / 5, dim=0", "softmax over the steps"),
    (5, SUMMARY, "hidden", "That is the last state"),
    (5, PEEPHOLES, "torch.zeros(3, H, side, side)", "no weight called peepholes"),
    (5, ", bias=False", "", "has no from_hidden.bias"),
    (5, "hidden, cell = lstm_step", "hidden, _ = lstm_step", "Carry both states"),
    (5, "sums, cell, self.peepholes", "sums, cell.detach(), self.peepholes", "Detach nothing"),
    (6, "nn.ModuleList() for", "[] for", "nn.ModuleList"),
    (6, "(side + stride - 1) // stride", "side // stride", "memory.2.peepholes must have shape"),
    (6, "selu(convolve(encoder, maps))", "convolve(encoder, maps).relu()", "that of memory[0]"),
    (6, "[summaries[layer], maps]", "[maps, summaries[layer]]", "that of decoder[2]"),
    (6, UP, UP.replace("selu", "(selu if layer else torch.clone)"), "what it gives"),
    (7, "samples[:, -1])", "samples[:, 0])", "newest stack alone"),
    (7, "samples[:, -1])", "samples)", "newest stack alone"),
    (7, ".square().mean()", ".square().sum()", "take the mean"),
    (7, ".square().mean()", "[:, 0].square().mean()", "all three scales"),
    (7, ".square().mean()", ".square().mean((1, 2, 3)).sum()", "over the batch"),
    (8, "optimiser.zero_grad()", "", "pile up"),
    (8, "optimiser.step()", "", "never moved"),
    (8, "torch.randperm", "torch.arange", "Shuffle"),
    (8, "optim.Adam", "optim.SGD", "Use Adam"),
    (8, "total / len(samples)", "total", "each epoch's mean loss"),
    (9, RESIDUALS, "(samples[:, -1] - network(samples)).abs()", "10-row scale alone"),
    (9, "0]).abs()", "0])", "absolute value"),
    (9, "0]).abs()", "0]).square()", "residual is absolute"),
    (9, "torch.no_grad()", "torch.enable_grad()", "no_grad"),
    (9, COUNT, "(R >= theta).sum(dim=(1, 2))", "not at it"),
    (10, "score(validation_R, theta)", "score(R, theta)", "validation samples alone"),
    (10, ".max().item()", ".float().mean().item()", "largest score"),
    (10, "> level", ">= level", "above the level"),
    (10, "R[alarms]", "R", "only the cells of samples that alarm"),
    (10, BLAME, "broken.sum(dim=1)", "row count and column count"),
    (11, LOAD, "", "Did you load it"),
    (11, "likeness / 5", "likeness", "steps 1 to 6"),
    (12, RUN + "(residual=0.2)", "network that you trained"),
    (12, RUN + "(losses=(0.04, 0.01))", "tenfold"),
    (12, RUN + "(culprit=3)", "blame sensor 3"),
    (12, "level, alarms, blame = diagnose(test_R, test_R)", "level set on VALIDATION"),
    (12, "test_R = residuals(Network(6, (8, 8, 8, 8)), cut(TEST))", "network that you trained"),
]
