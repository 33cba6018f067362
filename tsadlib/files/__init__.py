"""Files as people save them. :func:`read` is the way in; its steps, in order, are:

- ``sources``: bytes to a grid of cells;
- ``layout``: which lines of the grid are names, and which are data;
- ``numbers``, ``units`` and ``times``: text to values;
- ``columns``, with ``clock`` and ``roles``: which columns are the time, sensors and labels;
- ``tags``: a long table to a wide one, with one interval;
- ``repairs``: order, repeats, gaps and missing cells;
- ``habits``: what is remembered for the next file from the same source.

No step changes or leaves out anything without a note, and none guesses where the answer matters.
"""

from tsadlib.files.reader import read
from tsadlib.files.recording import Recording

__all__ = ["Recording", "read"]
