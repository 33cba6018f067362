"""After the method: from scores to events, without labels, for every detector.

1. ``calibration``: a level starts from scores of normal rows that nothing was fitted to.
2. ``levels``: an alarm holds until the score is well down. Where bursts were usual in training, the
   level learns from new ones. A change that has lasted 1,000 rows and settled is accepted.
3. ``checks``: each channel is watched by itself too, for what a score over all of them hides.
4. ``joining``: the alarms of one fault become one event, and a second fault gets its own.

Every step reads the rows in order, and none depends on how they are cut into chunks.
"""

from tsadlib.alarms.calibration import Calibration
from tsadlib.alarms.levels import DriftingLevel

__all__ = ["Calibration", "DriftingLevel"]
