"""Input checks, scaling, smoothing and events."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import tsadlib
from tsadlib.events import runs
from tsadlib.inputs import as_table
from tsadlib.preparation.scaling import Scaler
from tsadlib.settings import check_number
from tsadlib.smoothing import Smoother


@pytest.mark.parametrize(
    "data",
    [
        [[1, 0], [2, 1]],
        np.array([[1, 0], [2, 1]], dtype=object),
        np.array([[1, 0], [2, 1]], dtype=np.uint8),
        pd.DataFrame({"a": pd.array([1, 2], dtype="Int64"), "b": [False, True]}),
        pd.DataFrame({"a": [1, 2], "b": [0.0, 1.0]}, dtype=object),
    ],
)
def test_any_kind_of_number_is_read(data):
    assert as_table(data).values.tolist() == [[1, 0], [2, 1]]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.ma.masked_equal([1, -999], -999), "NaN at row 1"),
        (pd.Series([1, None], dtype="Int64", name="flow"), "NaN at row 1"),
        ([1.0, -np.inf], "inf at row 1"),
        ([["1", "2"]], "text"),
        ([1j], "Complex"),
        (sparse.eye_array(2), "sparse"),
        (pd.DataFrame({"when": pd.date_range("2024", periods=2)}), r"\['when'\].*index"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "more than one column named 'a'"),
        (3.0, "shape"),
    ],
)
def test_bad_tables_are_refused(data, message):
    with pytest.raises(ValueError, match=message):
        as_table(data)


@pytest.mark.parametrize("value", [0, 11, np.nan, np.inf, "5", None])
def test_bad_numbers_are_refused(value):
    with pytest.raises(ValueError, match="size must be a number from 1 to 10"):
        check_number("size", value, 1, 10)


def test_min_max_maps_the_range_and_back():
    scaler = Scaler.min_max([[10.0], [30.0]], -1, 1)
    assert scaler([[10.0], [25.0], [50.0]]).ravel().tolist() == [-1, 0.5, 3]
    assert scaler.restore(np.array([[0.5]])).item() == 25


@pytest.mark.parametrize("make", [Scaler.standard, Scaler.min_max])
@pytest.mark.parametrize("level", [0.0, 0.1, -7e8])
def test_a_flat_channel_ignores_rounding_and_sees_any_step(make, level):
    scaler = make([[level], [np.nextafter(level, 1) if level else 0.0]])
    rounded = [[level], [float(np.float32(level))], [level + 1e-15]]
    assert not scaler(rounded).any()
    step = 1e-5 * max(abs(level), 1)
    stepped = scaler([[level + step], [level - 1e9 * step]]).ravel()
    assert stepped.tolist() == [scaler.flat_step, -scaler.flat_step]


def test_small_variations_on_a_large_offset_survive_float32():
    rows = 1e9 + np.array([[-1e-3], [1e-3]])
    np.testing.assert_allclose(Scaler.standard(rows)(rows).astype("f4"), [[-1], [1]], atol=1e-3)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(span=st.integers(1, 200), cut=st.integers(1, 49), start=st.none() | st.floats(0, 5))
def test_smoothing_in_chunks_equals_pandas(span, cut, start):
    values = np.random.default_rng(span).random((50, 2))
    if start is None:
        expected = pd.DataFrame(values).ewm(span=span).mean()
    else:
        start = [start, start]
        expected = pd.DataFrame([start, *values]).ewm(span=span, adjust=False).mean()[1:]
    smooth = Smoother(span, start)
    np.testing.assert_allclose(np.vstack([smooth(values[:cut]), smooth(values[cut:])]), expected)


def test_runs_at_the_edges():
    assert runs([]).shape == runs([0, 0]).shape == (0, 2)
    assert runs([1, 0, 1, 1]).tolist() == [[0, 1], [2, 4]]


def test_public_names_resolve():
    assert all(hasattr(tsadlib, name) for name in dir(tsadlib))
    assert not hasattr(tsadlib, "Nothing")


def test_equations_and_data_do_not_load_torch():
    code = "import sys, tsadlib.telemanom, tsadlib.datasets; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
