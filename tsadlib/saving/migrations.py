"""Bringing a detector from an older file up to today's format."""

from typing import Any

Parts = dict[str, Any]


def migrate(name: str, settings: Parts, learned: Parts, version: int) -> tuple[Parts, Parts]:
    """Return the settings and the learned attributes of the detector with this class name."""
    if version < 2:
        learned = {"interval_": None, "baseline_": None} | learned
        if name == "MAFLSTM":
            settings["branch_steps"] = settings.pop("steps")
    return settings, learned
