"""Time-series anomaly detection. The book that this library accompanies is its manual."""

from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from tsadlib import catalogue
from tsadlib.catalogue import State

if TYPE_CHECKING:  # for editors only
    from tsadlib import baselines as baselines
    from tsadlib import datasets as datasets
    from tsadlib import metrics as metrics
    from tsadlib import plots as plots
    from tsadlib.contract import check_detector as check_detector
    from tsadlib.detector import Detector as Detector
    from tsadlib.events import Event as Event
    from tsadlib.files import read as read
    from tsadlib.findings import Findings as Findings
    from tsadlib.findings.comparison import compare as compare
    from tsadlib.findings.monitor import Monitor as Monitor
    from tsadlib.findings.training import train as train
    from tsadlib.maflstm.detector import MAFLSTM as MAFLSTM
    from tsadlib.mscred.detector import MSCRED as MSCRED
    from tsadlib.oraclead.detector import OracleAD as OracleAD
    from tsadlib.report import Report as Report
    from tsadlib.saving import load as load
    from tsadlib.steps import Scored as Scored
    from tsadlib.telemanom.detector import Telemanom as Telemanom

__version__ = version("tsadlib")

# Names load on first use, so that metrics and equations can be had without importing torch.
_MODULES = {name: catalogue.DETECTORS[name][0] for name in catalogue.METHODS} | {
    "Detector": "detector",
    "Event": "events",
    "Findings": "findings",
    "Monitor": "findings.monitor",
    "Report": "report",
    "Scored": "steps",
    "check_detector": "contract",
    "compare": "findings.comparison",
    "load": "saving",
    "read": "files",
    "train": "findings.training",
}
__all__ = ["State", "baselines", "datasets", "metrics", "plots"]
__all__ += _MODULES


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return getattr(import_module(f"tsadlib.{_MODULES[name]}"), name)
    if name in __all__:
        return import_module(f"tsadlib.{name}")
    raise AttributeError(f"module 'tsadlib' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
