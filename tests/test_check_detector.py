"""check_detector passes a reader's sound method, and names the mistakes that readers make."""

import re
import sys
import tracemalloc
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest
import torch

from tsadlib import Detector, Scored, State, check_detector, contract
from tsadlib.contract import CHECKS, Trial


def scored(errors):
    return Scored(np.abs(errors).max(axis=1), np.abs(errors))


class Plain(Detector):
    def learn(self, data):
        self.mean_ = data.fitting.mean(axis=0)

    def score_rows(self, rows, memory):
        return scored(rows - self.mean_)


@dataclass
class Last(State):
    row: np.ndarray | None = None


class Sound(Detector):
    """It has a setting, a long warm-up, a network and a memory."""

    def __init__(self, lag=700, random_state=None):
        self.lag = lag
        self.random_state = random_state

    def rows_needed(self):
        return self.lag + 300

    def make_network(self):
        return torch.nn.Linear(self.n_features_in_, self.n_features_in_)

    def learn(self, data):
        self.warmup_ = self.lag
        with torch.random.fork_rng([]):
            torch.manual_seed(self.random_state)
            self.network_ = self.make_network()

    def new_memory(self):
        return Last()

    def score_rows(self, rows, memory):
        old = torch.tensor(rows[: -self.lag], dtype=torch.float32)
        errors = rows[self.lag :] - 0.01 * self.network_(old).detach().numpy()
        before = np.vstack([errors[0] if memory.row is None else memory.row, errors[:-1]])
        memory.row = errors[-1].copy()
        return scored(errors + 0.1 * before)


class LooksOneRowAhead(Plain):
    def score_rows(self, rows, memory):
        return scored(rows + 0.1 * np.vstack([rows[1:], rows[-1:]]))


class CentresEachChunk(Plain):
    def score_rows(self, rows, memory):
        return scored(rows - rows.mean(axis=0))


class ForgetsAtEachChunk(Plain):
    def score_rows(self, rows, memory):
        return scored(np.diff(rows, axis=0, prepend=0))


class KeepsStateOnSelf(Plain):
    def score_rows(self, rows, memory):
        before, self.last_ = getattr(self, "last_", rows[0]), rows[-1]
        return scored(np.diff(rows, axis=0, prepend=[before]))


class SharesItsMemory(Plain):
    def new_memory(self, memory={}):  # noqa: B006
        memory.clear()
        return memory

    def score_rows(self, rows, memory):
        before, memory["last"] = memory.get("last", rows[0]), rows[-1]
        return scored(np.diff(rows, axis=0, prepend=[before]))


class ScoresTheHistoryToo(Plain):
    def learn(self, data):
        self.mean_, self.warmup_ = 0, 3


class ReturnsAnArray(Plain):
    def score_rows(self, rows, memory):
        return np.abs(rows).max(axis=1)


class DividesByZero(Plain):
    def learn(self, data):
        self.spread_ = data.fitting.std(axis=0)

    def score_rows(self, rows, memory):
        with np.errstate(all="ignore"):
            return scored(rows / self.spread_)


class ScoresInUnits(Plain):
    def score_rows(self, rows, memory):
        return scored(self.scaler_.restore(rows).round())


class ScoresUpsideDown(Plain):
    def score_rows(self, rows, memory):
        return scored(1 / (1 + np.abs(rows)))


class BlamesTheWrongChannel(Plain):
    def score_rows(self, rows, memory):
        return scored(np.roll(rows, 1, axis=1))


class FitsToTheHeldOutRows(Plain):
    def learn(self, data):
        self.rows_ = data.rows[-300:]

    def score_rows(self, rows, memory):
        return scored(np.abs(rows[:, None] - self.rows_).min(axis=1))


class IsUnseeded(Plain):
    def learn(self, data):
        self.mean_ = np.random.default_rng().normal(0, 0.01)


class SeedsEveryone(Plain):
    def learn(self, data):
        torch.manual_seed(0)
        self.mean_ = 0.0


class HoldsAFunction(Plain):
    def learn(self, data):
        self.mean_, self.shape_ = 0.0, np.abs


class ForgetsTheUnderscore(Plain):
    def learn(self, data):
        self.centre = data.fitting.mean(axis=0)

    def score_rows(self, rows, memory):
        return scored(rows - self.centre)


class RemembersInAClosure(Plain):
    def new_memory(self):
        counter = iter(range(10**9))
        return {"count": lambda: next(counter)}


class LeaksTensors(Plain):
    def score_rows(self, rows, memory):
        memory.setdefault("states", []).append(torch.zeros(len(rows), 16))
        return scored(rows)


class LeaksArrays(Plain):
    def score_rows(self, rows, memory):
        memory.setdefault("rows", []).append(rows)
        return scored(rows)


def test_a_sound_method_passes_and_nothing_is_changed():
    detector, before = Sound(), contract._surroundings()
    assert check_detector(detector) == "Sound keeps all 11 lines of the contract."
    assert vars(detector) == vars(Sound())
    assert contract._surroundings() == before


def test_the_method_that_the_mistakes_are_made_in_is_sound():
    assert "keeps all" in check_detector(Plain(), delay=0)


@pytest.mark.parametrize(
    ("mistake", "line", "words"),
    [
        (LooksOneRowAhead, 2, "looks ahead.* Row 332 "),
        (CentresEachChunk, 2, "looks ahead"),
        (ForgetsAtEachChunk, 2, "cut into chunks"),
        (KeepsStateOnSelf, 3, "not on self"),
        (SharesItsMemory, 3, "new_memory must make a new object"),
        (ScoresInUnits, 4, "has other scores than X"),
        (DividesByZero, 5, "score_rows returned NaN or inf"),
        (ScoresUpsideDown, 6, "raised no alarm"),
        (BlamesTheWrongChannel, 6, "was in channel 'heat', but 'level' is blamed"),
        (FitsToTheHeldOutRows, 6, "of normal rows alarm.*held-out"),
        (SeedsEveryone, 8, "changes torch's random state"),
        (IsUnseeded, 9, "Seed every random draw"),
        (LeaksTensors, 10, r"Scoring takes \d\d more bytes.*\n.*A stream keeps \d\d more bytes"),
        (LeaksArrays, 10, "Scoring takes .*\n.*A stream keeps"),
        (HoldsAFunction, 11, "Cannot save shape_"),
        (ForgetsTheUnderscore, 11, r"Saving loses \['centre'\]"),
        (RemembersInAClosure, 11, "Cannot save count"),
    ],
)
def test_a_mistake_is_named_under_its_line(mistake, line, words, monkeypatch):
    monkeypatch.setattr(contract, "CHECKS", {c: n for c, n in CHECKS.items() if n == line})
    with torch.random.fork_rng([]), pytest.raises(AssertionError, match=words) as caught:
        check_detector(mistake())
    assert f"\n{line}. {contract.LINES[line]}\n   - " in str(caught.value)


def test_only_the_broken_lines_are_listed():
    with pytest.raises(AssertionError, match="^HoldsAFunction breaks 1 of") as caught:
        check_detector(HoldsAFunction())
    assert re.findall(r"^\d+|^   -", str(caught.value), re.MULTILINE) == ["11", "   -"]
    assert isinstance(caught.value.__cause__, ValueError)


def test_state_on_self_is_not_also_reported_as_looking_ahead():
    with pytest.raises(AssertionError, match="not on self") as caught:
        check_detector(KeepsStateOnSelf())
    assert re.findall(r"^\d+", str(caught.value), re.MULTILINE) == ["3"]


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (ScoresTheHistoryToo, r"returned shapes \(\d+,\).*warmup_"),
        (ReturnsAnArray, "returned a ndarray"),
    ],
)
def test_a_method_that_cannot_run_gets_one_sentence(mistake, words):
    with pytest.raises(AssertionError, match=f"^{mistake.__name__} cannot fit .*{words}"):
        check_detector(mistake())


def test_a_class_is_not_a_detector():
    with pytest.raises(ValueError, match=r"such as Mine\(\)"):
        check_detector(Plain)


def test_a_passing_peak_of_tensors_is_counted_until_its_last_view_goes():
    with contract.traced_memory():
        view = torch.ones(5_000_000).add(1)[:1].numpy()
        held, peak = tracemalloc.get_traced_memory()
        del view
        freed = tracemalloc.get_traced_memory()[0]
    assert [round(size / 1e6) for size in (peak, held, freed)] == [40, 20, 0]


def test_a_copy_that_shares_state_with_its_original_is_caught(monkeypatch):
    monkeypatch.setattr(Last, "__deepcopy__", lambda self, _: self, raising=False)
    with pytest.raises(AssertionError, match="a stream has other scores"):
        contract.a_stream_resumes_in_the_middle_of_an_event(Trial(Sound(), 5))


def test_the_references_example_keeps_the_contract(monkeypatch, capsys):
    page = (Path(__file__).parents[1] / "book/api/detectors.md").read_text(encoding="utf-8")
    monkeypatch.setitem(sys.modules, "mymodule", module := ModuleType("mymodule"))
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], vars(module))
    assert "Surprise keeps all" in capsys.readouterr().out
    assert "".join(f"{number}. {line}\n" for number, line in contract.LINES.items()) in page
