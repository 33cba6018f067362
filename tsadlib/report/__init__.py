"""A detector's findings as figures, and as one self-contained page."""

from tsadlib.report.page import Report

__all__ = ["Report"]
