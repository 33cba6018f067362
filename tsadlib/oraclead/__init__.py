"""OracleAD (Cho et al., NeurIPS 2025, arXiv:2510.16511): forecasts and a stable latent structure.

Read ``equations``, ``network``, ``detector`` and ``scoring``, in that order; ``stacked`` only makes
the network faster, and ``persistence`` is an option. Only the first is imported with this package,
since it needs no torch. ``OracleAD`` lists our departures from the paper. The paper's variables are
channels here; its N, L and d are D, W and H.
"""

from tsadlib.oraclead.equations import (
    attention_pool,
    deviation_matrix,
    dissimilarity,
    dual_score,
    prediction_score,
    root_cause_scores,
    self_attention,
    stable_structure,
    structure_score,
    three_term_loss,
)

__all__ = [
    "attention_pool",
    "deviation_matrix",
    "dissimilarity",
    "dual_score",
    "prediction_score",
    "root_cause_scores",
    "self_attention",
    "stable_structure",
    "structure_score",
    "three_term_loss",
]
