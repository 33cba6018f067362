"""The published figures that can be recomputed with no training and no download.

``tsadlib verify`` prints these rows, and the appendix "Every number, checked" shows the same ones.
There each links to the function below that computes it, so a function uses no private helper.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch

from tsadlib import MSCRED, OracleAD, Telemanom, datasets, metrics, mscred, telemanom
from tsadlib.events import runs
from tsadlib.mscred.convlstm import temporal_attention
from tsadlib.mscred.network import EncoderDecoder
from tsadlib.plots import Number
from tsadlib.smoothing import ewma
from tsadlib.training.devices import seeded


def numbers() -> dict[str, list[Number]]:
    """Recompute every row, by article. MAF-LSTM has none that needs no training."""
    return {
        "Telemanom": telemanom_numbers(),
        "MSCRED": mscred_numbers(),
        "OracleAD": oraclead_numbers(),
    }


def telemanom_numbers() -> list[Number]:
    """Recompute the Telemanom article's worked examples, settings and arithmetic."""
    return _linked(telemanom_settings, smoothed_errors, pruned_peaks, telemanom_arithmetic)


def mscred_numbers() -> list[Number]:
    """Recompute the MSCRED article's demonstration, shapes and arithmetic."""
    return _linked(six_sensors, mscred_settings, mscred_shapes, mscred_arithmetic)


def oraclead_numbers() -> list[Number]:
    """Recompute the OracleAD article's settings and arithmetic."""
    return _linked(oraclead_settings, oraclead_arithmetic)


def _linked(*functions: Callable[[], list[Number]]) -> list[Number]:
    """Return the functions' rows, each linked to the cell that is named after its function."""
    return [
        replace(row, where=f"95_numbers_code.ipynb#{function.__name__.replace('_', '-')}")
        for function in functions
        for row in function()
    ]


# A row to a statement reads better as a table than as one argument to a line.
# fmt: off


def telemanom_settings() -> list[Number]:
    paper = Telemanom.paper()
    rules = paper.rules
    assert rules is not None
    inputs = [telemanom.input_rows(np.zeros((1, k)), [0.0]).shape[1] for k in (24, 54)]
    return [
        Number("Inputs for 24 commands (SMAP) and 54 (MSL)", "25 and 55", inputs, "exact"),
        Number("Past errors among those inputs", "some", str(inputs[0] - 24 - 1), "differs",
               "The authors' code feeds none.", expected="0"),
        Number("Layers, units, window, epochs, dropout, batch", "2, 80, 250, 35, 0.3, 64",
               [paper.layers, paper.hidden, paper.window, paper.epochs or 0, paper.dropout,
                paper.batch_size], "exact", "The settings of `Telemanom.paper()`."),
        Number("Rows forecast ahead", "1", paper.horizon, "differs",
               "The authors' code forecasts ten and scores the first. The target is always "
               "the next row, however it is numbered.", expected="10"),
        Number("A shorter window, three times the network's", "750", 3 * paper.window, "exact"),
        Number("Errors in a window, and its hours at a row a minute", "70 × 30 = 2,100; 35",
               [rules.batch, rules.window / rules.batch, rules.window, rules.window / 60], "exact"),
        Number("The range of z, in steps of 0.5", "2.5 to 10", [2.5, rules.z_max], "differs",
               "The authors' code tries up to 11.5, then falls back on 12.", expected="2.5 to 12"),
        Number("The least drop, p", "0.13", paper.p, "exact"),
    ]


def smoothed_errors() -> list[Number]:
    errors = np.array([0.01, 0.02, 0.04, 0.02, 0.03, 0.01])
    smoothed = ewma(errors, 0.1, 0.012)
    return [
        Number("Fig. 3, rows 106 to 111 with commands at 107, 108 and 110: errors, then "
               "smoothed errors", "0.01 to 0.04; 0.012 to 0.017",
               [errors.min(), errors.max(), smoothed.min(), smoothed.max()], "different model",
               "Only the ranges are given, so we made up errors that fit them. That shows "
               "only that they are consistent.", expected="0.01 to 0.04; 0.012 to 0.017"),
        Number("Sequences, if rows 200 to 215 pass the threshold", "1",
               len(runs(np.isin(np.arange(300), range(200, 216)))), "exact"),
    ]


def pruned_peaks() -> list[Number]:
    peaks = np.array([0.01396, 0.01072, 0.00994])
    drops = telemanom.relative_drops(peaks)
    return [
        Number("Fig. 2: the drops from 0.01396 to 0.01072 to 0.00994", "0.232 and 0.073",
               drops, "exact"),
        Number("Fig. 2: the peak that stays at p = 0.1", "0.01396",
               peaks[:2][telemanom.prune(peaks[:2], peaks[2], p=0.1)], "exact"),
        Number("Fig. 2: drops for two sequences", "3", len(drops), "differs",
               "The article's index runs one too far.", expected="2"),
        Number("Peaks kept of 1.0 and 0.95, over 0.5", "0",
               telemanom.prune([1.0, 0.95], 0.5, p=0.13).sum(), "differs",
               "The article's pseudo-code stops at the first small drop; the paper's rule "
               "does not.", expected="2"),
    ]


def telemanom_arithmetic() -> list[Number]:
    return [
        Number("F0.5 from precision 87.5% and recall 80.0%", "0.71",
               metrics.f_beta(0.875, 0.8, 0.5), "differs", "The stated formula gives this.",
               expected="0.86"),
        Number("Pruning's effect in points: from 48.9 to 87.5, and from 84.8 to 80.0",
               "+38.6 and −4.8", [87.5 - 48.9, 80.0 - 84.8], "exact"),
        Number("Contextual anomalies missed, at a recall of 69.0%", "about 30%",
               round(100 - 69.0, -1), "exact"),
    ]


def six_sensors() -> list[Number]:
    cells = []  # M[3, 4] by the paper's sum, over draws of the noise and of the window's start
    for seed in range(300):
        rows = datasets.make_six_sensors(random_state=seed).test
        windows = (rows[t - 30 : t + 1] for t in np.add((270, 360), seed % 30))
        cells.append([mscred.signature_matrix(window, kappa=30)[3, 4] for window in windows])
    spreads = np.quantile(cells, [0.5, 0.025, 0.975], axis=0).T
    before, during = ("{:z.3f} (95% from {:.3f} to {:.3f})".format(*row) for row in spreads)

    clean = datasets.make_six_sensors(noise=0).test
    normal, faulty = (mscred.signature_matrix(clean[t : t + 30]) for t in (270, 330))
    cross = mscred.broken_cells(mscred.residual_matrix(faulty, normal), theta=0.25)
    return [
        Number("Six sensors in two groups: M[3, 4] on normal rows", "0.515", before,
               "rerun agrees", "The article's data is not published, so we simulated our own.",
               expected="0.515 (95% from 0.474 to 0.557)"),
        Number("M[3, 4] when sensor 4 changes group", "0.031", during, "rerun agrees",
               "The article's one draw lies within the spread of ours.",
               expected="0.002 (95% from -0.048 to 0.052)"),
        Number("Broken cells when sensor 4 changes group", "10 of 36", [cross.sum(), cross.size],
               "exact", "Against the normal matrix; the chapter also tries a trained network."),
    ]


def mscred_settings() -> list[Number]:
    paper = MSCRED.paper()
    # Dot products of 0 and 1 make weights in the ratio 1 to exp(1 / chi).
    alpha = temporal_attention(torch.tensor([0.0, 1.0]).view(1, 2, 1, 1, 1))[1][0]
    return [
        Number("Terms in the sum, for a window of 10", "11", paper.windows[0], "differs",
               "The equation sums w + 1 terms and divides by w. We follow the authors' code.",
               expected="10"),
        Number("Scales, and their windows", "3: 10, 30, 60",
               [len(paper.windows), *paper.windows], "exact"),
        Number("Steps read, and χ", "5 and 5.0",
               [paper.history, 1 / (alpha[1] / alpha[0]).log().item()], "exact"),
    ]


def mscred_shapes() -> list[Number]:
    """Pass zeros through the paper's network, and note the size of the maps on the way."""

    def size(maps: torch.Tensor) -> list[int]:
        return [*maps.shape[2:], maps.shape[1]]

    paper = MSCRED.paper()
    encoded: list[int] = []
    joined: list[int] = []
    with seeded(0, torch.device("cpu")), torch.inference_mode():
        network = EncoderDecoder(30, len(paper.windows), paper.hidden_sizes)
        for layer in network.encoder:
            layer.register_forward_hook(lambda _, __, maps: encoded.extend(size(maps)))
        network.decoder[3].register_forward_hook(lambda _, __, maps: joined.extend(size(maps)))
        network.decoder[2].register_forward_pre_hook(lambda _, maps: joined.extend(size(maps[0])))
        output, _ = network(torch.zeros(1, paper.history, 3, 30, 30))
    strides = [layer.stride[0] for layer in network.encoder if isinstance(layer, torch.nn.Conv2d)]
    return [
        Number("The encoder's strides", "1, 2, 2, 2", strides, "exact"),
        Number("The encoder's maps", "30 × 30 × 32, 15 × 15 × 64, 8 × 8 × 128, 4 × 4 × 256",
               encoded, "exact"),
        Number("DeConv 4's output, then with its skip connection", "8 × 8 × 128, 8 × 8 × 256",
               joined, "exact"),
        Number("The input and the reconstruction", "30 × 30 × 3", size(output), "exact"),
    ]


def mscred_arithmetic() -> list[Number]:
    return [
        Number("Gain over the best baseline, synthetic: 0.89 over 0.72", "+23.8%",
               100 * (0.89 / 0.72 - 1), "differs",
               "The rounding of the two is enough to explain it.", expected="+23.6%"),
        Number("Gain over the best baseline, power plant: 0.82 over 0.71", "+15.5%",
               100 * (0.82 / 0.71 - 1), "exact"),
    ]


def oraclead_settings() -> list[Number]:
    paper, demo = OracleAD.paper(), datasets.make_two_events()
    return [
        Number("Weights of the reconstruction and structure losses", "0.1 and 3",
               [paper.reconstruction_weight, paper.structure_weight], "exact"),
        Number("Window, batch and layers", "10, 1024, 2",
               [paper.window, paper.batch_size, paper.layers], "exact",
               "The settings of `OracleAD.paper()`."),
        Number("Learning rate for SMD and SWaT", "0.0005", paper.learning_rate, "exact",
               "For PSM it is a tenth of that."),
        Number("The demo's channels and events", "6 and 2", [demo.test.shape[1], len(demo.events)],
               "exact", "Its data is not published, so ours follows the description."),
        Number("SMD's machines", "28", len(datasets.smd_machines()), "exact"),
    ]


def oraclead_arithmetic() -> list[Number]:
    return [
        Number("Lead in F1 on PSM: 65.85 over 47.55", "nearly +20", 65.85 - 47.55, "differs",
               "The rounding is loose.", expected="nearly +18"),
        Number("Lead in VUS-PR on PSM: 68.17 over 52.49", "+15.68", 68.17 - 52.49, "exact"),
        Number("Lead in VUS-PR on SWaT: 74.16 over 72.73", "+8.27", 74.16 - 72.73, "differs",
               "The article's summary contradicts its own table.", expected="+1.43"),
        Number("PSM's anomalous share", "27.73%", 100 * 24_381 / 87_841, "differs",
               "PSM's label file marks 24,381 of the 87,841 rows; we quote that count.",
               expected="27.76%"),
    ]
