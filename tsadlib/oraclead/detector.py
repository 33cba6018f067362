"""The OracleAD detector: settings, training and scoring around the network."""

from dataclasses import fields
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from tsadlib import training
from tsadlib.calibrated import CalibratedDetector
from tsadlib.inputs import Array
from tsadlib.oraclead import equations
from tsadlib.oraclead.network import OracleNetwork
from tsadlib.oraclead.persistence import Persistence
from tsadlib.oraclead.scoring import Explanation, SignalReader, Signals, windows_at_once
from tsadlib.settings import check_choice, check_number
from tsadlib.steps import Scored, Scorer, chunks
from tsadlib.threads import one_thread

# AdamW's default, which the paper keeps.
WEIGHT_DECAY = 0.01
# With ``steps`` set, the SLS and the validation loss are means over at most this many windows.
SAMPLE = 1024
# The least usual size of a signal. Constant or identical channels would otherwise give 0.
SMALLEST = 0.01
# Our changes to the network; with all of them off it is the paper's.
SWITCHES = ("residual", "same_start", "forecast_first")


class OracleAD(CalibratedDetector):
    """Scores a row by its forecast error and by the change in how the channels relate.

    Each of two or more channels has an LSTM encoder and decoder of its own. The distances between
    their embeddings, averaged over normal windows, are the stable latent structure (SLS).

    The defaults depart from :meth:`paper`. A smaller network, with the three switches below, trains
    on a short schedule. The two scores are balanced and added rather than multiplied, then
    averaged over time. Causes draw on both signals.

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
    distance : {"l2", "l1", "cosine"}
        Between two embeddings. "l1" needs ``hidden_size`` times the memory of the others.
    reconstruction_weight, structure_weight : float
        Of the loss's second and third terms; 0 turns one off.
    fusion : {"product", "sum", "prediction", "structure"}
        How to join the two scores, or which to use alone.
    balance : bool
        First divide each score by its mean on held-out normal rows.
    persistence : float
        The weight of a 200-row memory of mildly high scores, which lifts long, faint faults.
    causes : {"both", "structure"}
        A channel's score is its row sum of the deviation matrix: plus the size of its forecast
        error, each over its usual size, or alone as in the paper.
    epochs, steps, batch_size, learning_rate, anneal, clip, patience
        See :class:`tsadlib.training.Schedule`. The SLS is renewed after each epoch.
    smoothing : float
        The span in rows of an EWMA over the scores; 1 is none.
    sensitivity : float
        Higher lowers the alarm level; see :mod:`tsadlib.alarms`.
    device : str
    random_state : int or None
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

    def __init__(
        self,
        *,
        window: int = 10,
        hidden_size: int = 16,
        layers: int = 1,
        heads: int = 2,
        residual: bool = True,
        same_start: bool = True,
        forecast_first: bool = True,
        distance: str = "l2",
        reconstruction_weight: float = 0.1,
        structure_weight: float = 3.0,
        fusion: str = "sum",
        balance: bool = True,
        persistence: float = 2.0,
        causes: str = "both",
        epochs: int = 6,
        steps: int | None = 40,
        batch_size: int = 64,
        learning_rate: float = 0.01,
        anneal: bool = True,
        clip: float | None = 1.0,
        patience: int | None = 3,
        smoothing: float = 4,
        sensitivity: float = 1.1,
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
        self.device = device
        self.random_state = random_state
        self.progress = progress

    @classmethod
    def paper(cls, **overrides: Any) -> Self:
        """Return the literal model, with the paper's settings for SMD and SWaT.

        The hidden size (64), the 4 heads and the 20 epochs are our choices. The paper has no
        alarm rule that works without labels, so alarms follow the library's.

        This recipe ranks causes by the deviation matrix alone, which first sees a fault one row
        after it starts. It may therefore name the wrong channel, even for an obvious fault.

        >>> OracleAD.paper(epochs=5).hidden_size
        64
        """
        network = {"hidden_size": 64, "layers": 2, "heads": 4}
        literal = dict.fromkeys(SWITCHES, False)
        epochs = {"epochs": 20, "steps": None, "batch_size": 1024, "patience": None}
        rate = {"learning_rate": 5e-4, "anneal": False, "clip": None}
        scoring = {"fusion": "product", "balance": False, "causes": "structure"}
        unsmoothed = {"persistence": 0.0, "smoothing": 1, "sensitivity": 1.0}
        settings: dict[str, Any] = network | literal | epochs | rate | scoring | unsmoothed
        return cls(**settings | overrides)

    @property
    def sls_(self) -> Array:
        """The stable latent structure, shape ``(D, D)``, in the column order of training."""
        return self.network_.sls.cpu().numpy().astype(np.float64)

    def signals(self, X: Any) -> Signals:
        """Return both scores of every row, and what they are made of; 0 in the warm-up."""
        values = self._read(X, None)[0].values
        read, order = self._reader(), self._callers_order(X)
        shapes = values.shape[:1], values.shape[:1], values.shape, values.shape
        whole = Signals(*(np.zeros(shape) for shape in shapes))
        for rows in chunks(len(values)):
            part = read(self.scaler_(values[rows]))
            whole.prediction[rows], whole.structure[rows] = part.prediction, part.structure
            whole.errors[rows] = part.errors[:, order]
            whole.row_sums[rows] = part.row_sums[:, order]
        for field in fields(whole):
            getattr(whole, field.name)[: self.warmup_] = 0
        return whole

    def explain(self, X: Any, row: int) -> Explanation:
        """Return the attention weights, forecast and matrices behind one row's score.

        ``row`` is a position in ``X``, counted from 0. Only its own window is run.
        """
        values = self._read(X, None)[0].values
        check_number("row", row, self.warmup_, len(values) - 1, whole=True)
        network, order = self.network_, self._callers_order(X)
        device = training.device_of(network)
        with torch.inference_mode(), training.full_precision(device):
            past = training.as_tensor(self.scaler_(values[row - self.warmup_ : row])[None], device)
            embedded = network.embed(past)
            stages = *embedded, network.decode(embedded[0], self.window)
        embeddings, over_time, over_channels, decoded = (
            stage[0].cpu().numpy().astype(np.float64) for stage in stages
        )
        matrix = equations.dissimilarity(embeddings[order], self.distance)
        sls = self.sls_[order][:, order]
        return Explanation(
            time_weights=over_time[order],
            channel_weights=over_channels[:, order][:, :, order],
            embeddings=embeddings[order],
            decoded=self.scaler_.restore(decoded)[:, order],
            dissimilarity=matrix,
            sls=sls,
            deviation=equations.deviation_matrix(matrix, sls),
        )

    def _check_settings(self, n_channels: int) -> None:
        super()._check_settings(n_channels)
        if n_channels < 2:
            raise ValueError("OracleAD compares channels, so X needs at least 2 channels, not 1.")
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

    def _rows_needed(self) -> int:
        return max(5 * self.window, 50)

    def _make_network(self) -> OracleNetwork:
        sizes = self.n_features_in_, self.hidden_size, self.layers, self.heads
        return OracleNetwork(*sizes, **{name: getattr(self, name) for name in SWITCHES})

    def _learn(self, rows: Array, split: int) -> None:
        self.warmup_ = self.window - 1
        device = training.choose_device(self.device)
        series = training.as_tensor(rows, device)
        ends = torch.arange(self.warmup_, split, device=device)
        held_out = torch.arange(split, len(rows), device=device)
        structures: list[Tensor] = []

        def loss(batch: Tensor) -> Tensor:
            window = training.windows(series, batch, self.window)
            decoded, embeddings = network(window[:, :-1])
            matrix = equations.dissimilarity(embeddings, self.distance)
            sls = network.sls if structures else None
            weights = self.reconstruction_weight, self.structure_weight
            return equations.three_term_loss(window, decoded, matrix, sls, *weights).mean()

        def distances(batch: Tensor) -> Tensor:
            past = training.windows(series, batch, self.window)[:, :-1]
            return equations.dissimilarity(network.embed(past)[0], self.distance)

        def renew_sls() -> None:
            batches = self._sample(ends).split(windows_at_once(network, self.window))
            network.sls = equations.stable_structure(map(distances, batches))
            structures.append(network.sls.clone())

        schedule = training.Schedule(
            self.epochs,
            self.batch_size,
            self.learning_rate,
            steps=self.steps,
            patience=self.patience,
            anneal=self.anneal,
            clip=self.clip,
            weight_decay=WEIGHT_DECAY,
        )
        with training.seeded(training.draw_seeds(self.random_state)[0], device):
            network = self._make_network().to(device)
            self.history_ = training.train(
                network,
                loss,
                ends,
                self._sample(held_out),
                schedule,
                after_epoch=renew_sls,
                progress=self.progress,
            )
        self.network_, self.sls_history_ = network, torch.stack(structures).cpu().numpy()
        with one_thread(self._has_small_network()):
            self._measure_normal(rows[split - self.warmup_ :])

    def _sample(self, ends: Tensor) -> Tensor:
        if self.steps is None or len(ends) <= SAMPLE:
            return ends
        # Drawn at random, since an even stride could fall in step with a period of the data.
        chosen = torch.randperm(len(ends), generator=torch.Generator().manual_seed(0))[:SAMPLE]
        return ends[chosen.to(ends.device)]

    def _reader(self) -> SignalReader:
        return SignalReader(self.network_, self.window, self.distance)

    def _measure_normal(self, rows: Array) -> None:
        """Learn the usual size of each signal, and of the joined score, from held-out rows."""
        read = self._reader()
        parts = (read(rows[chunk]) for chunk in chunks(len(rows)))
        columns = [(part.prediction, part.structure, part.row_sums.mean(1)) for part in parts]
        signals = np.concatenate(columns, axis=1)[:, self.warmup_ :]
        usual = np.maximum(signals.mean(1), SMALLEST).tolist()
        self.usual_prediction_, self.usual_structure_, self.usual_row_sum_ = usual
        joined = self._join(signals[0], signals[1])
        self.mean_score_, self.high_score_ = float(joined.mean()), float(np.quantile(joined, 0.95))

    def _join(self, prediction: Array, structure: Array) -> Array:
        if self.balance:
            prediction = prediction / self.usual_prediction_
            structure = structure / self.usual_structure_
        return equations.dual_score(prediction, structure, self.fusion)

    def _blame(self, signals: Signals) -> Array:
        if self.causes == "structure":
            return signals.row_sums
        return abs(signals.errors) / self.usual_prediction_ + signals.row_sums / self.usual_row_sum_

    def _raw_scorer(self) -> Scorer:
        read = self._reader()
        remember = Persistence(self.mean_score_, self.high_score_, self.warmup_)

        def score(rows: Array) -> Scored:
            signals = read(rows)
            joined = self._join(signals.prediction, signals.structure)
            return Scored(joined + self.persistence * remember(joined), self._blame(signals))

        return score
