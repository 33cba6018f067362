"""Simulated data, which needs no network, and public data, which is downloaded once.

A generator's ``random_state`` seeds all that is random in it, and None draws a new seed.

>>> SPACECRAFT_COMMANDS[0], TRANSFORMER_CHANNELS[0]  # the generators' column names
('heater sent', 'current')
>>> FAULTS[:3], BACKGROUNDS[:3]  # the cases of make_fault
(('spike', 'step', 'ramp'), ('plain', 'counter', 'trend'))
"""

from tsadlib.datasets.dataset import Dataset
from tsadlib.datasets.download import DataUnavailableError, data_folder
from tsadlib.datasets.faults import BACKGROUNDS, FAULTS, make_fault
from tsadlib.datasets.nab import load_nab, nab_series
from tsadlib.datasets.nasa import load_nasa, load_nasa_run, nasa_channels, nasa_labels
from tsadlib.datasets.sensor_groups import make_shocked_waves, make_six_sensors
from tsadlib.datasets.skab import load_skab, skab_runs
from tsadlib.datasets.smd import load_smd, smd_machines
from tsadlib.datasets.spacecraft import SPACECRAFT_COMMANDS, make_spacecraft
from tsadlib.datasets.transformer import TRANSFORMER_CHANNELS, make_transformer
from tsadlib.datasets.two_events import make_two_events

__all__ = [
    "BACKGROUNDS",
    "DataUnavailableError",
    "Dataset",
    "FAULTS",
    "SPACECRAFT_COMMANDS",
    "TRANSFORMER_CHANNELS",
    "data_folder",
    "load_nab",
    "load_nasa",
    "load_nasa_run",
    "load_skab",
    "load_smd",
    "make_fault",
    "make_shocked_waves",
    "make_six_sensors",
    "make_spacecraft",
    "make_transformer",
    "make_two_events",
    "nab_series",
    "nasa_channels",
    "nasa_labels",
    "skab_runs",
    "smd_machines",
]
