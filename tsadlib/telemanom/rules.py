"""The rules around the dynamic threshold, each a named setting."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

from tsadlib.catalogue import State
from tsadlib.settings import check_choice, check_number


@dataclass(frozen=True)
class Rules(State):
    """How smoothed errors become events. Errors are in units where the channel's range is 2.

    ``Rules()`` holds our defaults, ``Rules.published()`` those of the authors' code, and
    ``Rules.equations()`` no more than the paper writes down. 0 or False turns a rule off.

    Attributes
    ----------
    window, batch : int
        Every ``batch`` rows, a threshold is chosen on the last ``window`` errors and applied to
        the new rows.
    z_max : float
        Candidates lie 2.5, 3, ... ``z_max`` deviations above the mean.
    sanity : bool
        A candidate may flag at most five sequences, and under half of the window.
    buffer : int
        Flags are widened by this many rows to either side before they are counted and pruned.
    mirror : bool
        Search the errors mirrored about their mean too, to catch unusually small ones.
    floor : float
        No error at or below this alarms.
    relative_floor : float
        Nor one below this share of the range between the values' 5th and 95th percentiles.
    forget_flagged : bool
        Pruning's largest normal error leaves out rows that were flagged before.
    level_start : int
        So many first errors are replaced by the mean of twice as many.
    quiet_start : bool
        The first 500 errors never alarm (250 of under 2,500 errors; none of under 1,800).
    history : bool
        Ours: the errors on the training rows fill the first window, so judging starts at once.
    start_floor : float
        Ours: among the first 500 errors, one must pass this or four times their median so far.
    spike : float
        Ours: a raw error this far above the smoothed one is flagged whatever the threshold, if
        it is also twice any such jump in the history; so is one half as far, if it is five times
        any. Smoothing would hide a glitch, or a step that the forecast soon follows. In a restless
        plant it must also beat the window's earlier jumps.
    forget_events : bool
        Ours: once the errors are back to normal after an event that tripled them, its own are
        cut down in the window to the size of the rest, so that it does not hide the next one.
    trim : bool
        Ours: an event runs from its first to its last row in which both the smoothed and the raw
        error are above the threshold. So it neither starts before its fault nor has a tail.
    join : int
        With ``trim``, such rows are one event when at most this many lie between them.
    record : float
        Ours, with ``history``: no error alarms below the channel's largest in training, times this
        for each doubling of the number of channels. So the floor is 0 for one channel, and twice
        the record for 32.
    hold : int
        Ours: an open event keeps the threshold at which it began, for up to this many rows. If
        it lasts as long, it has ``details["new_level_accepted"]``.

    Notes
    -----
    Where all the sensor checks run, in a model with ``checks`` and no commands, they see lasting
    faults and channels that fall quiet. ``hold``, ``mirror`` and ``join`` are then left to the
    alarm layer.

    Examples
    --------
    >>> Rules().floor, Rules.published().floor, Rules.equations().floor
    (0.03, 0.05, 0)
    """

    window: int = 2100
    batch: int = 70
    z_max: float = 12.0
    sanity: bool = True
    buffer: int = 100
    mirror: bool = True
    floor: float = 0.03
    relative_floor: float = 0.05
    forget_flagged: bool = True
    level_start: int = 0
    quiet_start: bool = False
    history: bool = True
    start_floor: float = 0.4
    spike: float = 2.0
    forget_events: bool = True
    trim: bool = True
    join: int = 150
    record: float = 0.4
    hold: int = 1000

    def __post_init__(self) -> None:
        check_number("batch", self.batch, 1, whole=True)
        check_number("window", self.window, self.batch, whole=True)
        check_number("z_max", self.z_max, 2.5, 100)
        for name in ("buffer", "level_start", "join", "hold"):
            check_number(name, getattr(self, name), 0, whole=True)
        for name in ("floor", "relative_floor", "start_floor", "spike", "record"):
            check_number(name, getattr(self, name), 0)
        for switch in (field.name for field in fields(self) if field.type is bool):
            check_choice(switch, getattr(self, switch), True, False)

    @classmethod
    def published(cls, **overrides: Any) -> Self:
        """Return the rules of the authors' code.

        >>> Rules.published(mirror=False).buffer
        100
        """
        without_ours = cls(history=False, forget_events=False, trim=False)
        without_ours = replace(without_ours, start_floor=0, spike=0, record=0, hold=0)
        published = replace(without_ours, floor=0.05, level_start=250, quiet_start=True)
        return replace(published, **overrides)

    @classmethod
    def equations(cls, **overrides: Any) -> Self:
        """Return the paper's equations on a trailing window, with no rule that it leaves out."""
        unwritten = ("sanity", "buffer", "mirror", "floor", "relative_floor", "forget_flagged")
        off = dict.fromkeys((*unwritten, "level_start", "quiet_start"), 0)
        return cls.published(**{**off, "z_max": 10.0, **overrides})
