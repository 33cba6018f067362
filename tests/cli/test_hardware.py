from dataclasses import replace
from functools import partial

import pytest

import tsadlib
from tsadlib import catalogue, cli
from tsadlib.cli import hardware

GOOD = hardware.Comparison(1.0, 0.1, 0.9, 2.0, 0.2, 0.9, difference=1e-6)


@pytest.fixture
def _small(monkeypatch):
    """Shorten the series and the training."""
    find = catalogue.find

    class Brief:
        METHODS = catalogue.METHODS

        @staticmethod
        def find(name):
            steps = "batches_per_epoch" if name == "MAFLSTM" else "steps"
            return partial(find(name), epochs=1, **{steps: 2})

    monkeypatch.setattr(hardware, "catalogue", Brief)
    monkeypatch.setattr(hardware, "ROWS", 2000)
    monkeypatch.setattr(hardware, "CHANNELS", 3)


@pytest.mark.usefixtures("_small")
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_every_method_passes(device, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert cli.main(["verify", "--device", device]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert [line.split()[0] for line in lines if line.endswith("pass")] == catalogue.METHODS
    assert list(tmp_path.iterdir()) == []


@pytest.mark.usefixtures("_small")
def test_weights_that_score_otherwise_on_the_cpu_are_noticed(monkeypatch):
    load = tsadlib.load

    def other(path, device):
        model = load(path, device=device)
        for weight in model.network_.parameters():
            weight.data *= 1.05
        return model

    monkeypatch.setattr(tsadlib, "load", other)
    assert not hardware.compare("MAFLSTM", "cpu", 2000, 3).passed


def test_a_failure_is_named_and_the_other_methods_still_run(monkeypatch, capsys):
    def compare(name, *_):
        if name == "MAFLSTM":
            raise RuntimeError("a kernel is missing")
        wrong = {"MSCRED": {"auc": 0.5}, "OracleAD": {"difference": float("nan")}}
        return replace(GOOD, **wrong.get(name, {}))

    monkeypatch.setattr(hardware, "compare", compare)
    assert cli.main(["verify", "--device", "cpu"]) == 1
    out, err = capsys.readouterr()
    assert "a kernel is missing  FAIL" in out
    assert err.startswith("error: MAFLSTM, MSCRED, OracleAD failed")


def test_an_absent_gpu_gets_one_line(capsys):
    assert cli.main(["verify", "--device", "cuda:99"]) == 1
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert "'cuda:99' is not available" in err
