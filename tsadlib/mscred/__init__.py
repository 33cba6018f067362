"""MSCRED (Zhang et al., AAAI 2019, arXiv:1811.08055): correlations as pictures.

Read ``equations``, ``convlstm``, ``network``, ``detector``, ``scoring`` and ``alarm``, in that
order; ``sharing`` and ``folding`` are for speed. The first alone is imported with this package,
since it needs no torch. ``MSCRED`` lists our departures from the paper. The paper's n is D here,
its w is W, its h is K, and S counts the windows.
"""

from tsadlib.mscred.equations import (
    alarm_level,
    broken_cells,
    cell_thresholds,
    channel_blame,
    residual_matrix,
    signature_matrices,
    signature_matrix,
    soft_broken_cells,
    widest_scale,
)

__all__ = [
    "alarm_level",
    "broken_cells",
    "cell_thresholds",
    "channel_blame",
    "residual_matrix",
    "signature_matrices",
    "signature_matrix",
    "soft_broken_cells",
    "widest_scale",
]
