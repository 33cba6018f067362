"""Files written by a release must open in every later one, and give the same results.

The files in ``version_N/`` are never regenerated. When ``FORMAT_VERSION`` rises, run this module
as a script to add a folder beside them. From version 2, each model has a stream too, saved in the
middle of an event.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tsadlib
from tsadlib import baselines, catalogue
from tsadlib.saving import FORMAT_VERSION

HERE = Path(__file__).parent
BRIEF = {"epochs": 2, "device": "cpu"}


def tiny_models():
    return [
        tsadlib.Telemanom(hidden=3, steps=20, n_jobs=1, **BRIEF),
        tsadlib.MSCRED(
            windows=(4, 8), history=2, stride=2, hidden_sizes=(2,) * 4, steps=9, **BRIEF
        ),
        tsadlib.OracleAD(hidden_size=4, steps=10, **BRIEF),
        tsadlib.MAFLSTM(windows=(2, 8), hidden_size=3, batches_per_epoch=20, **BRIEF),
        baselines.RandomScore(random_state=0),
        baselines.OutOfLimits(),
        baselines.ZScore(),
        baselines.Mahalanobis(),
        baselines.PCAError(),
        baselines.NearestNeighbour(),
    ]


def series(model, start, stop):
    """Return the arguments for these rows. No random numbers, whose streams may change."""
    t = np.arange(start, stop)
    ripple = 0.1 * np.sin(t**2 % 97)
    X = pd.DataFrame({"flow": np.sin(t / 4) + ripple, "温度": 20 + np.cos(t / 4), "flat": 1.0})
    X.loc[(t >= 400) & (t < 420), "flow"] += 9
    X.index = pd.Timestamp("2024-01-01", tz="Asia/Tokyo") + pd.to_timedelta(t, "min")
    return {"X": X, "commands": t % 25 == 0} if isinstance(model, tsadlib.Telemanom) else {"X": X}


def results(model):
    scores, levels, events = model.judge(**series(model, 250, 500))
    return {
        "scores": scores[::10].round(6).tolist(),
        "levels": levels[::50].round(6).tolist(),
        "events": [[event.start, event.stop, event.causes[0]] for event in events],
    }


def stopped_in_an_event(model):
    """Return a stream with an ongoing event, at the first row of the fault or later."""
    stream = model.stream()
    stream.update(**series(model, 250, 401))
    # Random scores raise no alarm.
    while not stream.ongoing and not isinstance(model, baselines.RandomScore):
        stream.update(**series(model, 250 + stream.n_rows, 251 + stream.n_rows))
        assert stream.n_rows < 250, f"{model} misses the fault"
    return stream


def resumed(stream):
    ongoing = [[event.start, event.stop] for event in stream.ongoing]
    scores = stream.update(**series(stream.model, 250 + stream.n_rows, 520))
    events = [
        [e.start, e.stop, e.causes[0], f"{e.start_time}, {e.end_time}"] for e in stream.close()
    ]
    return {
        "scores": scores[::5].round(6).tolist(),
        "severities": [round(event.severity, 6) for event in stream.events],
        "events": ongoing + events,
    }


def pin(folder):
    expected = {}
    for model in tiny_models():
        name = type(model).__name__
        model.fit(**series(model, 0, 250)).save(folder / f"{name}.tsad")
        stream = stopped_in_an_event(model)
        stream.save(folder / f"{name}.state")
        expected |= {name: results(model), f"{name}.state": resumed(stream)}
    (folder / "expected.json").write_text(json.dumps(expected) + "\n", encoding="utf-8")


def check(path):
    opened, is_stream = tsadlib.load(path), path.suffix == ".state"
    expected = json.loads(path.with_name("expected.json").read_text(encoding="utf-8"))
    expected = expected[path.name.removesuffix(".tsad")]
    found = resumed(opened) if is_stream else results(opened)
    assert type(opened.model if is_stream else opened).__name__ == path.stem
    if path.parent.name == "version_1":  # its alarms follow today's rules, and see the same fault
        del found["levels"]
        for events in (found["events"], expected["events"]):
            events[:] = [[start, cause] for start, _, cause in events[:1]]
    assert found.pop("events") == expected["events"]
    for name, values in found.items():
        np.testing.assert_allclose(values, expected[name], rtol=1e-3, atol=1e-5, err_msg=name)


@pytest.mark.parametrize(
    "path",
    sorted([*HERE.glob("version_*/*.tsad"), *HERE.glob("version_*/*.state")]),
    ids=lambda path: f"{path.parent.name}/{path.name}",
)
def test_a_released_file_gives_its_results(path):
    check(path)


def test_version_1_called_maflstms_branch_steps_steps():
    model = tsadlib.load(HERE / "version_1/MAFLSTM.tsad")
    assert (model.branch_steps, model.network_.steps, hasattr(model, "steps")) == (8, 8, False)
    assert (model.interval_, model.baseline_) == (None, None)


def test_todays_version_has_a_model_and_a_stream_of_every_detector():
    saved = {path.name for path in (HERE / f"version_{FORMAT_VERSION}").glob("*.*")}
    assert saved >= {name + kind for name in catalogue.DETECTORS for kind in (".tsad", ".state")}


def test_the_files_that_would_be_pinned_today_give_their_results(tmp_path):
    pin(tmp_path)
    paths = [*tmp_path.glob("*.tsad"), *tmp_path.glob("*.state")]
    assert len(paths) == 2 * len(catalogue.DETECTORS)
    for path in paths:
        check(path)


if __name__ == "__main__":
    folder = HERE / f"version_{FORMAT_VERSION}"
    folder.mkdir()
    pin(folder)
