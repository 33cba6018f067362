"""For pytest: after a notebook's last cell, try readers' answers on its exercises' checks."""

from tests.checks.harness import pytest_make_collect_report  # noqa: F401
