"""Long tables, units and operating modes, as people's tools write them."""

import numpy as np
import pandas as pd
import pytest

import tsadlib

N = 60
TIMES = pd.date_range("2027-03-12", periods=N, freq="15min", name="time")
WIDE = pd.DataFrame(
    np.random.default_rng(0).normal(20, 2, (N, 2)).round(2), TIMES, ["flow", "temp"]
)
LONG = WIDE.melt(ignore_index=False, var_name="tag")
BY_TIME = LONG.sort_index(kind="stable")


@pytest.fixture
def read(tmp_path):
    def run(table, **options):
        (tmp_path / "data.csv").write_text(table if isinstance(table, str) else table.to_csv())
        return tsadlib.read(tmp_path / "data.csv", **options)

    return run


def influx(name):
    rows = [
        f",,0,2027-03-01T00:00:00Z,2027-04-01T00:00:00Z,{time:%Y-%m-%dT%H:%M:%S}Z,{value},{name},a"
        for time, value in WIDE[name].items()
    ]
    top = ["#group,false,false,true,true,false,false,true,true", "#default,_result,,,,,,,"]
    return "\n".join([*top, ",result,table,_start,_stop,_time,_value,_field,host", *rows, ""])


@pytest.mark.parametrize(
    "table",
    [
        LONG,
        BY_TIME,
        LONG[::-1],
        LONG.sample(frac=1, random_state=0),
        pd.concat([LONG, LONG[:9]]),
        LONG.set_axis(["Messstelle", "Messwert"], axis=1),
        BY_TIME.set_axis(["what", "how much"], axis=1),
        LONG.assign(
            Quality="Good", unit=LONG["tag"].map({"flow": "l/s", "temp": "°C"}), row=range(2 * N)
        ),
        LONG.to_csv(sep=";", decimal=","),
        LONG.set_axis(LONG.index.as_unit("ms").astype(int).rename("t_stamp")),
        influx("flow") + "\n" + influx("temp"),
    ],
    ids=range(11),
)
def test_a_long_table_is_the_wide_one(read, table):
    data = read(table)
    assert data.sensors.tz_localize(None).to_dict() == WIDE.to_dict()
    assert (data.rows.tolist(), data.interval, data.filled.any()) == (list(range(N)), 900, False)


def test_machines_with_several_readings_and_numbered_tags(read):
    data = read(pd.concat([WIDE.assign(pump="A"), (WIDE + 1).assign(pump="B")]))
    assert data.sensors.columns.tolist() == ["A flow", "A temp", "B flow", "B temp"]
    numbered = pd.DataFrame({"bay": LONG["tag"].eq("temp") + 7, "x": LONG["value"]})
    with pytest.raises(ValueError, match="each value of 'bay'.*--tags"):
        read(numbered)
    assert read(numbered, tags="bay").sensors["8"].tolist() == WIDE["temp"].tolist()


def test_an_export_of_one_reading_is_read_like_a_long_one(read):
    whole = read(influx("flow") + influx("temp"))
    data = read("\n".join(influx("temp").splitlines()[:4]), like=whole)
    assert (data.filled.tolist(), data.sensors["temp"].iloc[0]) == ([[1, 0]], WIDE["temp"].iloc[0])


def own_clocks(seed=0):
    rng, parts = np.random.default_rng(seed), []
    for name in ("sensor.a", "sensor.b"):
        times = TIMES[0] + pd.to_timedelta(rng.uniform(200, 1500, 200).cumsum().round(), "s")
        parts.append(
            pd.DataFrame({"entity_id": name, "state": rng.normal(size=200).round(3)}, times)
        )
    return pd.concat(parts).rename_axis("last_changed")


@pytest.mark.parametrize(("every", "seconds"), [(None, 900), ("1h", 3600), ("5min", 300)])
def test_tags_on_their_own_clocks_never_show_a_later_reading(read, every, seconds):
    table = own_clocks()
    data = read(table, every=every)
    assert set(np.diff(data.sensors.index) / pd.Timedelta("1s")) == {seconds} == {data.interval}
    for name, own in table.groupby("entity_id"):
        assert data.sensors[name].tolist() == own["state"].asof(data.sensors.index).tolist()


def test_options_name_tags_and_a_later_file_is_read_alike(read):
    assert read(LONG, ignore="Temp").sensors.columns.tolist() == ["flow"]
    assert read(LONG, commands="flow").commands.columns.tolist() == ["flow"]
    labels = read(LONG.assign(bad=np.arange(2 * N) == 7), labels="bad").labels
    assert np.flatnonzero(labels).tolist() == [7]
    later = read(LONG[N:], like=read(LONG))
    assert later.filled.mean(axis=0).tolist() == [1, 0]
    with pytest.raises(ValueError, match="needs 'flow'"):
        read(LONG.replace({"flow": "a", "temp": "b"}), like=read(LONG))
    with pytest.raises(ValueError, match="no column 'tmp' for --ignore, only 'flow', 'temp'"):
        read(LONG, ignore="tmp")


def test_a_wide_table_takes_every_too(read):
    assert read(WIDE, every="1h").sensors[:-1].to_dict() == WIDE[::4].to_dict()
    for every in ("15", "soon", "0s"):
        with pytest.raises(ValueError, match="every must be"):
            read(WIDE, every=every)


@pytest.mark.parametrize("quality", [("Bad Input", "Good"), (24, 192)])
def test_bad_quality_is_no_reading_and_a_set_point_holds(read, quality):
    table = LONG.assign(quality=np.where(np.arange(2 * N) == 9, *quality))
    changes = pd.DataFrame({"tag": "wanted", "value": [5, 6]}, TIMES[[0, 40]])
    data = read(pd.concat([table, changes]))
    assert np.argwhere(data.filled).tolist() == [[9, 0]]
    assert data.sensors["wanted"].tolist() == [5] * 40 + [6] * 20


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["916 MiB", "1.5 GiB", "0"], [916, 1536, 0]),
        (["300 ms", "1.2 s", "2 mins"], [300, 1200, 120_000]),
        (["2 MW", "500 kW", "5 mW"], [2, 0.5, 5e-9]),
        (["1 kB/s", "2 MB/s", "500 B/s"], [1, 2000, 0.5]),
        (["950", "1.02 K", "2 Mil"], [950, 1020, 2e6]),
        (["950", "1.2k", "1.5M"], [950, 1200, 1.5e6]),
        (["$1.50", "-$2", "$3"], [1.5, -2, 3]),
        (["5 requests/s", "6 requests/s", "7.5 requests/s"], [5, 6, 7.5]),
    ],
)
def test_a_column_takes_its_first_unit(read, cells, values):
    data = read(WIDE.assign(x=cells * 20))
    assert data.sensors["x"][:3].tolist() == pytest.approx(values)
    later = read(WIDE.assign(x=cells[1]), like=data)
    assert later.sensors["x"].iloc[0] == pytest.approx(values[1])


@pytest.mark.parametrize(("a", "b"), [("°C", "°F"), ("mph", "kph"), ("MB", "Mb"), ("kW", "")])
def test_units_that_cannot_be_converted_are_refused_by_name(read, a, b):
    cells = [f"{x} {a if n < 30 else b}" for n, x in enumerate(WIDE["temp"])]
    with pytest.raises(ValueError, match=f"Line 32 .* column 'x', and .*{b}.* converted to '{a}'"):
        read(WIDE.assign(x=cells))


def test_a_column_of_units_is_obeyed(read):
    small = (LONG["tag"] == "flow") & (LONG.index >= TIMES[30])
    data = read(LONG.assign(value=LONG["value"].mask(small, 500), unit=np.where(small, "W", "kW")))
    assert data.sensors["flow"].tolist() == WIDE["flow"].tolist()[:30] + [0.5] * 30


def test_a_column_that_is_mostly_numbers_is_never_left_out(read):
    with pytest.raises(ValueError, match="Line 2 has '~.* in column 'x'"):
        read(WIDE.assign(x="~" + WIDE["temp"].astype(str)))
    mostly_bad = WIDE["temp"].astype(str).where(np.arange(N) < 20, "Bad")
    assert read(WIDE.assign(x=mostly_bad)).filled[:, 2].sum() == 40


def test_a_few_words_are_operating_modes(read):
    data = read(WIDE.assign(mode=["Idle"] * 10 + ["running"] * 39 + [""] + ["idle"] * 10))
    assert data.sensors.columns.tolist() == ["flow", "temp", *data.modes]
    assert data.sensors["mode=running"].tolist() == [0] * 10 + [1] * 40 + [0] * 10
    later = read(WIDE.assign(mode=["running", "wash"] * 30)[:2], like=data)
    assert later.sensors[data.modes].to_numpy().tolist() == [[0, 1], [0, 0]]
    assert "Found 'mode=wash', which training did not have." in later.notes


@pytest.mark.parametrize(
    "words",
    [
        ["normal"] * 50 + ["attack"] * 10,
        np.repeat(["normal", "leak", "fault"] * 2, 10),
        [f"batch {'ABCD'[n // 15]}" for n in range(N)],
        [f"{n * 7919:x}-e{n}" for n in range(N)],
        [""] * 58 + ["oil changed", "visit"],
    ],
)
def test_labels_ids_and_remarks_are_no_modes(read, words):
    assert read(WIDE.assign(x=words)).sensors.columns.tolist() == ["flow", "temp"]


@pytest.mark.parametrize(
    ("words", "normal"), [((1, -1), 1), (("1.0", "2"), "1"), (("Red", "x"), "red")]
)
def test_the_normal_label_can_be_named(read, words, normal):
    table = WIDE.assign(state=list(words) * 30)
    assert read(table, labels="state", normal_label=normal).labels.tolist() == [0, 1] * 30
    with pytest.raises(ValueError, match="must be 7 on normal rows"):
        read(table, labels="state", normal_label=7)


def test_a_state_named_fault_is_one_more_mode(read):
    data = read(WIDE.assign(mode=np.repeat(["idle", "running", "fault"] * 2, 10)))
    assert data.modes == ["mode=fault", "mode=idle", "mode=running"]


def test_a_tag_of_words_keeps_its_mode_between_reports(read):
    modes = pd.DataFrame({"tag": "mode", "value": ["heat", "cool"] * 10 + ["heat"]})
    wide = pd.concat([LONG, LONG.shift(freq="15h")])
    data = read(pd.concat([wide, modes.set_axis(wide.index.unique()[:105:5])]))
    assert data.sensors["mode=cool"][:10].tolist() == [0] * 5 + [1] * 5
