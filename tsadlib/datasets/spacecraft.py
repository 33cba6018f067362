"""A simulated spacecraft: a heater and a radiator, their commands, and one temperature."""

import numpy as np
from numpy.typing import NDArray

from tsadlib.datasets.dataset import Dataset
from tsadlib.events import Event

SPACECRAFT_COMMANDS = ("heater sent", "heater received", "radiator sent", "radiator received")
N_TRAIN, N_TEST = 3000, 2400
GLITCH, UNCOMMANDED = 800, 1700
PULSE_ROWS = 12


def make_spacecraft(random_state: int | None = 0) -> Dataset:
    """Simulate a temperature in °C that follows the orbit and answers commands.

    A command is flagged when it is sent and, one row later, when it is received. From the next
    row the heater warms the spacecraft, or the radiator cools it, for twelve rows. The columns of
    the commands are named in ``SPACECRAFT_COMMANDS``.

    The test series has two anomalies. The *point* anomaly is a three-row glitch far above any
    normal value. In the *contextual* one the heater fires five times with no command; each
    response looks like any other, and stays within the training range.

    >>> data = make_spacecraft()
    >>> data.test.shape, data.test_commands.shape
    ((2400, 1), (2400, 4))
    >>> [event.details["kind"] for event in data.events]
    ['point', 'contextual']
    """
    rng = np.random.default_rng(random_state)
    train_commands, test_commands = _schedule(N_TRAIN, rng), _schedule(N_TEST, rng)
    fault = slice(UNCOMMANDED, UNCOMMANDED + 125)
    test_commands[fault.start - 40 : fault.stop + 20] = 0
    obeyed = test_commands.copy()
    obeyed[fault.start - 1 + np.array([0, 25, 50, 75, 100]), 1] = 1

    train, test = _temperature(train_commands, rng), _temperature(obeyed, rng)
    test[fault] = np.minimum(test[fault], train.max())
    test[GLITCH : GLITCH + 3] += 25
    events = [
        Event(GLITCH, GLITCH + 3, causes=[0], details={"kind": "point"}),
        Event(fault.start, fault.stop, causes=[0], details={"kind": "contextual"}),
    ]
    return Dataset("spacecraft", train, test, events, train_commands, test_commands)


def _schedule(n_rows: int, rng: np.random.Generator) -> NDArray[np.float64]:
    """Send commands at irregular times, so that the past temperature cannot foretell them."""
    sent = np.cumsum(rng.integers(25, 70, size=n_rows // 25))
    sent = sent[sent < n_rows - 1]
    column = 2 * rng.integers(2, size=len(sent))
    commands = np.zeros((n_rows, len(SPACECRAFT_COMMANDS)))
    commands[sent, column] = commands[sent + 1, column + 1] = 1
    return commands


def _temperature(commands: NDArray[np.float64], rng: np.random.Generator) -> NDArray[np.float64]:
    n_rows = len(commands)
    power = np.convolve(commands[:, 1] - commands[:, 3], np.r_[0, np.ones(PULSE_ROWS)])[:n_rows]
    response = np.convolve(power, 0.7 * 0.3 ** np.arange(10))[:n_rows]
    orbit = np.sin(2 * np.pi * np.arange(n_rows) / 100)
    return (20 + orbit + 6 * response + 0.1 * rng.standard_normal(n_rows))[:, None]
