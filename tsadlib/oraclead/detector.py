"""The OracleAD detector: settings, training and scoring around the network."""

from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from tsadlib.detector import Detector
from tsadlib.inputs import Array
from tsadlib.oraclead import equations, scoring
from tsadlib.oraclead.network import OracleNetwork
from tsadlib.oraclead.persistence import Persistence
from tsadlib.oraclead.scoring import Explanation, Signals, windows_at_once
from tsadlib.oraclead.stacked import StackedNetwork
from tsadlib.settings import check_choice, check_number
from tsadlib.steps import Context, Scored, Training, chunks, with_history
from tsadlib.training import Schedule, devices, train, windows

# AdamW's default, which the paper keeps.
WEIGHT_DECAY = 0.01
# With ``steps`` set, the SLS and the validation loss are means over at most this many windows.
SAMPLE = 256
# A batch that would take too much memory is trained on in pieces of this many windows.
PIECE = 64
# The least usual size of a signal. Constant or identical channels would otherwise give 0.
SMALLEST = 0.01
# The network's switches, as the paper has them.
SWITCHES = {"residual": False, "same_start": False, "forecast_first": False, "autoregressive": True}


class OracleAD(Detector):
    """Scores a row by its forecast error and by the change in how the channels relate.

    Each of two or more channels has an LSTM encoder and decoder of its own. The distances between
    their embeddings, averaged over normal windows, are the stable latent structure (SLS).

    The defaults depart from :meth:`paper`. A smaller network, with the four switches below, trains
    on a short schedule. The two scores are balanced and added rather than multiplied, then
    averaged over a few rows. Causes draw on both signals.

    Parameters
    ----------
    window : int
        ``W``: a row is forecast from the ``W - 1`` before it, so that many rows are warm-up.
    hidden_size, layers, heads : int
        The size of each LSTM, and the heads of the self-attention, which must divide it.
    residual : bool
        Add each channel's own embedding to the self-attention's output.
    same_start : bool
        Start every channel's LSTMs from the same weights, so that channels which behave alike get
        embeddings that are alike. Each still learns its own.
    forecast_first : bool
        Decode the window newest row first, so that the forecast takes one step.
    autoregressive : bool
        Feed the decoder a zero and then its own outputs, as in :meth:`paper`, or only zeros. With
        ``forecast_first`` the forecast comes before any output is fed back.
    distance : {"l2", "l1", "cosine"}
        Between two embeddings. "l1" needs ``hidden_size`` times the memory of the others.
    reconstruction_weight, structure_weight : float
        Of the loss's second and third terms; 0 turns one off.
    fusion : {"product", "sum", "prediction", "structure"}
        How to join the two scores, or which to use alone.
    balance : bool
        First divide each score by its mean on held-out normal rows.
    persistence : float
        The weight of a 200-row memory of mildly high scores, which lifts long, faint faults
        and harmless drift alike.
    causes : {"both", "structure"}
        A channel's score is the size of its forecast error plus half its row sum of the deviation
        matrix, each over its usual size; or the row sum alone, as in the paper.
    epochs, steps, batch_size, learning_rate, anneal, clip, patience
        See :class:`tsadlib.training.Schedule`. The SLS is renewed after each epoch. ``"auto"`` is
        40 steps, and batches of 64, for up to 8 channels. With more, both shrink so that training
        takes about as long, down to 16 steps and batches of 26 from 50 channels on. Set both to
        the full size for a sharper deviation matrix.
    smoothing : float
        The span in rows of an EWMA over the scores; 1 is none.
    sensitivity : float
        Higher lowers the alarm level; see :mod:`tsadlib.alarms`.
    preparation, checks : bool
        The layer before and after the method; see :class:`tsadlib.Detector`.
    device : str
        ``"auto"`` is CUDA if it works, and else the CPU. Also ``"cpu"``, ``"cuda"``, ``"cuda:1"``,
        and ``"mps"``, which is used only if you name it.
    random_state : int or None
        Seeds the first weights and the order of the batches. None draws a new seed.
    progress : bool
        Show a bar while training, on a terminal.

    Attributes
    ----------
    network_ : OracleNetwork
    history_ : History
    sls_history_ : ndarray of shape (epochs run, D, D)
        The SLS after each epoch; ``sls_`` is that of ``history_.best_epoch``.

    Examples
    --------
    >>> rows = np.random.default_rng(0).normal(size=(1600, 3))
    >>> rows[1550:1560, 1] += 20
    >>> model = OracleAD(epochs=2, steps=10).fit(rows[:1500])
    >>> event = max(model.detect(rows[1500:]), key=lambda event: event.severity)
    >>> event.start, event.causes[0]
    (50, 1)
    >>> model.explain(rows[1500:], row=55).deviation.shape
    (3, 3)
    """

    evidence = Explanation

    def __init__(
        self,
        *,
        window: int = 10,
        hidden_size: int = 12,
        layers: int = 1,
        heads: int = 1,
        residual: bool = True,
        same_start: bool = True,
        forecast_first: bool = True,
        autoregressive: bool = False,
        distance: str = "l2",
        reconstruction_weight: float = 0.1,
        structure_weight: float = 3.0,
        fusion: str = "sum",
        balance: bool = True,
        persistence: float = 0.0,
        causes: str = "both",
        epochs: int = 6,
        steps: int | Literal["auto"] | None = "auto",
        batch_size: int | Literal["auto"] = "auto",
        learning_rate: float = 0.02,
        anneal: bool = True,
        clip: float | None = 1.0,
        patience: int | None = 3,
        smoothing: float = 4,
        sensitivity: float = 1.0,
        preparation: bool | dict[Any, str] = True,
        checks: bool = True,
        device: str = "auto",
        random_state: int | None = 0,
        progress: bool = True,
    ) -> None:
        self.window = window
        self.hidden_size = hidden_size
        self.layers = layers
        self.heads = heads
        self.residual = residual
        self.same_start = same_start
        self.forecast_first = forecast_first
        self.autoregressive = autoregressive
        self.distance = distance
        self.reconstruction_weight = reconstruction_weight
        self.structure_weight = structure_weight
        self.fusion = fusion
        self.balance = balance
        self.persistence = persistence
        self.causes = causes
        self.epochs = epochs
        self.steps = steps
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.anneal = anneal
        self.clip = clip
        self.patience = patience
        self.smoothing = smoothing
        self.sensitivity = sensitivity
        self.preparation = preparation
        self.checks = checks
        self.device = device
        self.random_state = random_state
        self.progress = progress

    @classmethod
    def paper(cls, **overrides: Any) -> Self:
        """Return the literal model, with the paper's settings for SMD and SWaT.

        The hidden size (64), the 4 heads and the 20 epochs are our choices. The paper has no
        alarm rule that works without labels, so it gets the plain calibrated level.

        This recipe ranks causes by the deviation matrix alone, which first sees a fault one row
        after it starts. It may therefore name the wrong channel, even for an obvious fault.

        >>> OracleAD.paper(epochs=5).hidden_size
        64
        """
        network = {"hidden_size": 64, "layers": 2, "heads": 4}
        epochs = {"epochs": 20, "steps": None, "batch_size": 1024, "patience": None}
        rate = {"learning_rate": 5e-4, "anneal": False, "clip": None}
        score = {"fusion": "product", "balance": False, "causes": "structure"}
        bare = {"smoothing": 1, "preparation": False, "checks": False}
        settings: dict[str, Any] = network | SWITCHES | epochs | rate | score | bare
        return cls(**settings | overrides)

    @classmethod
    def window_settings(cls, window: int) -> dict[str, Any]:
        return {"window": window}

    def check_settings(self, n_channels: int) -> None:
        if n_channels < 2:
            raise ValueError("OracleAD compares at least 2 channels, but X has 1 feature(s).")
        check_number("window", self.window, 2, whole=True)
        for name in ("hidden_size", "layers", "heads", "epochs"):
            check_number(name, getattr(self, name), 1, whole=True)
        if self.hidden_size % self.heads:
            raise ValueError(
                f"hidden_size ({self.hidden_size}) must be a multiple of heads ({self.heads})."
            )
        for name in ("reconstruction_weight", "structure_weight", "persistence"):
            check_number(name, getattr(self, name), 0)
        for name in (*SWITCHES, "balance", "anneal"):
            check_choice(name, getattr(self, name), True, False)
        check_choice("distance", self.distance, *equations.DISTANCES)
        check_choice("fusion", self.fusion, *equations.FUSIONS)
        check_choice("causes", self.causes, "both", "structure")

    def rows_needed(self) -> int:
        return max(5 * self.window, 50)

    def make_network(self) -> OracleNetwork:
        sizes = self.n_features_in_, self.hidden_size, self.layers, self.heads
        return OracleNetwork(*sizes, **{name: getattr(self, name) for name in SWITCHES})

    def learn(self, data: Training) -> Scored:
        self.warmup_ = self.window - 1
        device = devices.choose_device(self.device)
        with devices.seeded(devices.draw_seeds(self.random_state)[0], device):
            self.network_ = self.make_network().to(device)
            self._train(data, device)

        parts = [self._read(rows) for rows in data.held_out_stretches(self.warmup_)]
        # Row sums name causes less well than forecast errors, so their unit is twice their mean.
        sizes = np.hstack([(s.prediction, s.structure, 2 * s.row_sums.mean(1)) for s in parts])
        usual = np.maximum(sizes.mean(1), SMALLEST).tolist()
        self.usual_prediction_, self.usual_structure_, self.usual_row_sum_ = usual
        joined = np.concatenate([self._join(signals) for signals in parts])
        self.mean_score_, self.high_score_ = float(joined.mean()), float(np.quantile(joined, 0.95))
        return Scored.join([self._score(signals, self.new_memory()) for signals in parts])

    def _train(self, data: Training, device: torch.device) -> None:
        network, series = StackedNetwork(self.network_), devices.as_tensor(data.rows, device)
        targets = torch.from_numpy(data.targets(self.warmup_)).to(device)
        held_out = torch.from_numpy(data.targets(self.warmup_, held_out=True)).to(device)
        at_once = windows_at_once(network, self.window)
        structures: list[Tensor] = []

        def losses(batch: Tensor) -> Tensor:
            window = windows(series, batch, self.window)
            decoded, embeddings = network(window[:, :-1])
            matrix = equations.dissimilarity(embeddings, self.distance)
            sls = network.sls if structures else None
            weights = self.reconstruction_weight, self.structure_weight
            return equations.three_term_loss(window, decoded, matrix, sls, *weights)

        def loss(batch: Tensor) -> Tensor:
            if len(batch) <= max(at_once, 2 * PIECE):
                return losses(batch).mean()
            # Recomputing each piece in the backward pass saves gigabytes at the paper's size.
            pieces = [checkpoint(losses, part, use_reentrant=False) for part in batch.split(PIECE)]
            return torch.cat(pieces).mean()

        def renew_sls() -> None:
            batches = self._sample(targets).split(at_once)
            embeddings = (network.embed(windows(series, b - 1, self.warmup_))[0] for b in batches)
            matrices = (equations.dissimilarity(batch, self.distance) for batch in embeddings)
            network.sls = equations.stable_structure(matrices)
            structures.append(network.sls.clone())

        checked, schedule = self._sample(held_out), self._schedule()
        self.history_ = train(
            network, loss, targets, checked, schedule, after_epoch=renew_sls, progress=self.progress
        )
        network.copy_to(self.network_.eval())
        self.sls_history_ = torch.stack(structures).cpu().numpy()

    def _schedule(self) -> Schedule:
        # The work is steps x windows x channels, so the first two each shrink by the square root.
        share = float(np.clip((8 / self.n_features_in_) ** 0.5, 0.4, 1))
        steps = round(40 * share) if self.steps == "auto" else self.steps
        batch_size = round(64 * share) if self.batch_size == "auto" else self.batch_size
        pace = self.epochs, batch_size, self.learning_rate, steps, self.patience
        return Schedule(*pace, anneal=self.anneal, clip=self.clip, weight_decay=WEIGHT_DECAY)

    def _sample(self, ends: Tensor) -> Tensor:
        if self.steps is None or len(ends) <= SAMPLE:
            return ends
        # Drawn at random, since an even stride could fall in step with a period of the data.
        chosen = torch.randperm(len(ends), generator=torch.Generator().manual_seed(0))[:SAMPLE]
        return ends[chosen.to(ends.device)]

    def new_memory(self) -> Persistence:
        return Persistence(self.mean_score_, self.high_score_)

    def score_rows(self, rows: Array, memory: Persistence) -> Scored:
        return self._score(self._read(rows), memory)

    def _score(self, signals: Signals, remember: Persistence) -> Scored:
        joined, blame = self._join(signals), signals.row_sums
        if self.causes == "both":
            blame = abs(signals.errors) / self.usual_prediction_ + blame / self.usual_row_sum_
        return Scored(joined + self.persistence * remember(joined), blame)

    def _join(self, signals: Signals) -> Array:
        prediction, structure = signals.prediction, signals.structure
        if self.balance:
            prediction = prediction / self.usual_prediction_
            structure = structure / self.usual_structure_
        return equations.dual_score(prediction, structure, self.fusion)

    def _read(self, rows: Array) -> Signals:
        return scoring.read_signals(self._stacked, rows, self.window, self.distance)

    @cached_property
    def _stacked(self) -> OracleNetwork:
        return StackedNetwork(self.network_)

    @property
    def sls_(self) -> Array:
        """The stable latent structure, shape ``(D, D)``, in the column order of training."""
        return devices.as_array(self.network_.sls)

    def signals(self, X: Any) -> Signals:
        """Return both scores of every row, and what they are made of; 0 in the warm-up."""
        table, flags = self.check_series(X)
        shape, order, context = table.values.shape, self.callers_order(X), Context(self.warmup_)
        whole = Signals(np.zeros(shape[0]), np.zeros(shape[0]), np.zeros(shape), np.zeros(shape))
        prepared = self.prepare(table, flags)[0]
        for rows in chunks(shape[0]):
            part = self._read(context(prepared[rows]))
            for name, values in vars(part).items():
                getattr(whole, name)[rows] = values[:, order] if values.ndim == 2 else values
        for values in vars(whole).values():
            values[: self.warmup_] = 0
        return whole

    def explain_rows(self, rows: Array, start: int) -> Explanation:
        rows = with_history(rows, start, self.warmup_)
        return scoring.read_stages(self._stacked, rows, self.window, self.distance)
