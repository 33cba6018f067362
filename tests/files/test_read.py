"""One table, saved in many ways, must read the same; a doubtful one must be refused by name."""

import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest

import tsadlib
from tsadlib import Event, baselines
from tsadlib.files import sources

N = 60
TIMES = pd.date_range("2027-03-12 12:00", periods=N, freq="30min", name="time")
VALUES = (np.random.default_rng(0).normal(size=(N, 3)) * [400, 5, 1] + [1100, -2, 0]).round(3)
CLEAN = pd.DataFrame(VALUES, TIMES, ["flow", "temp", "level"])
LINES = CLEAN.to_csv(lineterminator="\n").splitlines()
BARE = CLEAN.to_csv(index=False, lineterminator="\n").splitlines()


@pytest.fixture
def read(tmp_path):
    def run(content, name="data.csv", **options):
        content = "\n".join(content) + "\n" if isinstance(content, list) else content
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tsadlib.read(tmp_path / name, **options)

    return run


def assert_clean(data, names=tuple(CLEAN), timed=True):
    assert data.sensors.columns.tolist() == list(names)
    np.testing.assert_array_equal(data.sensors.to_numpy(), VALUES)
    assert data.sensors.index.tolist() == (TIMES.tolist() if timed else list(range(N)))
    assert data.timed == timed


def noted(data, *parts):
    return any(all(part in note for part in parts) for note in data.notes)


def with_cell(line, column, text, lines=LINES):
    cells = lines[line - 1].split(",")
    cells[column] = text
    return [*lines[: line - 1], ",".join(cells), *lines[line:]]


def spelled(form, **saving):
    return CLEAN.map(form).to_csv(**saving)


def test_a_clean_file_needs_no_note(read):
    assert_clean(data := read(LINES))
    assert (data.notes, data.interval, data.rows.tolist()) == ([], 1800, list(range(N)))
    assert repr(data) == "<Recording of data.csv: 60 rows, 3 sensors>"


SAME = {
    "crlf": "\r\n".join(LINES),
    "cr": "\r".join(LINES),
    "tabs": CLEAN.to_csv(sep="\t"),
    "bars": CLEAN.to_csv(sep="|"),
    "spaces": ["date  clock flow temp level", *(" " + x.replace(",", "   ") for x in LINES[1:])],
    "decimal commas": CLEAN.to_csv(sep=";", decimal=","),
    "quoted decimal commas": CLEAN.to_csv(decimal=","),
    "thousands commas": spelled("{:,.3f}".format),
    "thousands points": spelled(lambda x: f"{x:_.3f}".replace(".", ",").replace("_", "."), sep=";"),
    "thousands spaces": spelled(lambda x: f"{x:_}".replace(".", ",").replace("_", "\xa0"), sep=";"),
    "units in cells": spelled("{} kW".format),
    "accounting": spelled(lambda x: f"({-x})" if x < -2 else f"{-x}-" if x < 0 else x),
    "per cent": spelled("{}%".format),
    "exponents": spelled("{:.9E}".format),
    "typographic minus": spelled(lambda x: str(x).replace("-", "−").replace("1", "１")),
    "quoted and spaced": [", ".join(f'"{cell}"' for cell in line.split(",")) for line in LINES],
    "padded names": [" time , flow,temp\u3000,\tlevel", *LINES[1:]],
    "title": ["Pump 3, hall B", "", *LINES],
    "padded title": ["Pump 3,,,", ",,,", *LINES],
    "title that is a date": ["2027-03-14", *LINES],
    "export details": ["sep=,", "Serial,1234", "Range,0,100,5", "Site,A,Hall,B", "", *LINES],
    "units": [LINES[0], ",l/min,°C,m", *LINES[1:]],
    "units in every cell": [LINES[0], "TS,litres,deg C,m", *LINES[1:]],
    "group names": [",Pump,,Tank", *LINES],
    "blank rows": [*LINES[:5], "", ",,,", "  ", *LINES[5:], "", ""],
    "totals": [*LINES, "", "Total,1,2,3", "End of report"],
    "comment": [*LINES[:9], "# restart", *LINES[9:]],
    "two exports joined": [*LINES[:30], LINES[0], *LINES[30:]],
    "trailing separators": [line + "," for line in LINES],
    "trailing separators below the header": [LINES[0], *(line + "," for line in LINES[1:])],
    "unnamed times": CLEAN.rename_axis(None).to_csv(),
    "unnamed index": CLEAN.reset_index().to_csv(),
    "text column": CLEAN.assign(site="Hall B, east\nwing").to_csv(),
    "text like a total": CLEAN.assign(mode="max")[["mode", *CLEAN]].to_csv(),
    "zeros after a power cut": "\n".join(LINES) + "\n" + "\0" * 50,
    "date of export": CLEAN.reset_index()
    .assign(date="2027-04-01")
    .iloc[:, [4, 0, 1, 2, 3]]
    .to_csv(),
}


@pytest.mark.parametrize("name", SAME)
def test_other_spellings_read_the_same(read, name):
    assert_clean(read(SAME[name]))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp932"])
def test_japanese_names_in_each_encoding(read, encoding):
    text = "\r\n".join(["ポンプ記録", "日時,流量,温度℃,水位①", *LINES[1:]])
    assert_clean(read(text.encode(encoding)), ["流量", "温度℃", "水位①"])


@pytest.mark.parametrize("name", ["Höhe µm", "HÖHE ΜM", "°C"])
def test_utf8_is_never_taken_for_another_encoding(read, name):
    assert_clean(read([f"time,{name},b,c", *LINES[1:]]), [name, "b", "c"])


@pytest.mark.parametrize("name", ["temp °C", "size µm", "m³/h", "Öltemperatur"])
def test_one_sign_in_a_windows_file_is_read_and_noted(read, name):
    data = read("\r\n".join([f"time,{name},b,c", *LINES[1:]]).encode("cp1252"))
    assert_clean(data, [name, "b", "c"])
    assert noted(data, "cp1252", "--encoding")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "cp932"])
def test_zeros_after_the_last_line_are_padding(read, encoding):
    text = "\n".join(["time,流量,温度,水位", *LINES[1:], ""])
    assert_clean(read(text.encode(encoding) + bytes(512)), ["流量", "温度", "水位"])


def test_the_whole_file_decides_its_encoding():
    text, notes = "1.5,ok\n" * 100_000 + "1.5,20 °C\n", []
    assert (sources.decode(text.encode(), None, notes), notes) == (text, [])


def test_an_encoding_can_be_named(read):
    content = "\n".join(["time,流量,温度,水位", *LINES[1:]]).encode("gb18030")
    assert_clean(read(content, encoding="gb18030"), ["流量", "温度", "水位"])


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%dT%H:%M:%S.%f", "%Y/%m/%d %H:%M", "%Y.%m.%d %H:%M", "%Y年%m月%d日 %H時%M分"),
        *("%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M:%S %p", "%d.%m.%Y %H:%M", "%d/%m/%y %H:%M"),
        *("%d %b %Y %H:%M", "%d-%b-%y %H:%M", "%B %d, %Y %I:%M %p", "%a, %d %b %Y %H:%M:%S GMT"),
        *("%Y%m%d%H%M%S", "%Y%m%dT%H%M%S", "%Y%m%d %H:%M", "%Y/%m/%d(金) %H:%M", "%d%b%Y:%H:%M:%S"),
    ],
)
def test_date_spellings(read, form):
    assert_clean(read(CLEAN.set_axis(TIMES.strftime(form)).to_csv()))


@pytest.mark.parametrize(
    "columns",
    [
        {"Date": TIMES.strftime("%d/%m/%Y"), "Time": TIMES.strftime("%H:%M")},
        {"日付": TIMES.strftime("%Y/%m/%d").where(TIMES.hour % 12 == 0), "時刻": TIMES.time},
        {
            "year": TIMES.year,
            "month": TIMES.month,
            "day": TIMES.day,
            "Hour": TIMES.hour,
            "minute": TIMES.minute,
        },
        {"time": (TIMES - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1)},
        {"date": TIMES.date, "hour": TIMES.hour, "minute": TIMES.minute},
        {"when": TIMES.as_unit("s").astype(int)},
        {"timestamp": TIMES.as_unit("ms").astype(int)},
        {"time": TIMES.strftime("%Y-%m-%d %H:%M").str.replace(" 00:00", "")},
    ],
)
def test_times_in_other_columns(read, columns):
    table = pd.concat([pd.DataFrame(columns), CLEAN.reset_index(drop=True)], axis=1)
    assert_clean(read(table.to_csv(index=False)))


def test_a_format_settles_an_odd_spelling(read):
    text = CLEAN.set_axis(TIMES.strftime("%Y+%j %Hh%M")).to_csv()
    assert_clean(read(text, dates="%Y+%j %Hh%M"))


def test_day_and_month_are_settled_by_evidence_or_by_option(read):
    def days(start):
        times = pd.date_range(start, periods=N, freq="10min", name="time")
        return CLEAN.set_axis(times.strftime("%d/%m/%Y %H:%M")).to_csv()

    two_days = read(days("2027-03-04 20:00"))
    assert two_days.sensors.index[-1] == pd.Timestamp("2027-03-05 05:50")
    assert noted(two_days, "day-first")
    with pytest.raises(
        ValueError, match="'04/03/2027'.*line 2.*--dates day-first or --dates month"
    ):
        read(days("2027-03-04"))
    assert read(days("2027-03-04"), dates="month-first").sensors.index[0].month == 4
    assert read(days("2027-03-04"), like=two_days).sensors.index[0].month == 3


def test_offsets_and_clock_changes(read):
    tokyo = TIMES.tz_localize("Asia/Tokyo")
    assert str(read(CLEAN.set_axis(tokyo).to_csv()).sensors.index[0]) == "2027-03-12 12:00:00+09:00"
    autumn = pd.date_range("2027-10-31", periods=N, freq="10min", tz="Europe/Berlin")
    for times, note in [(autumn, "offset"), (autumn.tz_localize(None), "clock change")]:
        data = read(CLEAN.set_axis(times).to_csv())
        assert list(map(str, data.sensors.index)) == list(map(str, times))
        assert noted(data, note)
        assert not data.after_gap.any()
    travelled = [time.tz_convert(f"+0{n // 30 * 5}:00") for n, time in enumerate(tokyo)]
    data = read(CLEAN.set_axis(pd.Index(travelled, object, name="time")).to_csv())
    assert (data.sensors.index.tolist(), str(data.sensors.index.tz)) == (tokyo.tolist(), "UTC")


def test_a_clock_without_dates_runs_past_midnight(read):
    data = read(CLEAN.set_axis(TIMES.time).to_csv())
    assert (data.sensors.index.tolist(), data.interval) == (TIMES.time.tolist(), 1800)


def test_elapsed_time_is_the_index_but_a_temperature_named_t_is_not(read):
    data = read(CLEAN.set_axis(pd.Index(np.arange(N) / 4, name="Time (s)")).to_csv())
    assert (data.sensors.index[5], data.interval, data.sensors.shape[1]) == (1.25, None, 3)
    response = read(["time,b,c", *BARE[1:]])
    assert (response.timed, response.sensors["b"].tolist()) == (False, VALUES[:, 1].tolist())
    assert_clean(read(["T,b,c", *BARE[1:]]), "Tbc", timed=False)


@pytest.mark.parametrize(
    ("content", "names"),
    [
        (BARE, tuple(CLEAN)),
        (BARE[1:], [0, 1, 2]),
        (["Pump 3", *BARE[1:]], [0, 1, 2]),
        ([line.replace(",", " ") for line in BARE[1:]], [0, 1, 2]),
        (["# flow,temp,level", *BARE[1:]], tuple(CLEAN)),
        (pd.DataFrame(VALUES).to_csv(), "012"),
        (pd.DataFrame(VALUES).to_csv(index=False), "012"),
        (pd.DataFrame(VALUES).to_csv(header=False), [1, 2, 3]),
        (["a,101,102", *BARE[1:]], ["a", "101", "102"]),
        (["a,a,", *BARE[1:]], ["a", "a (1)", "column 2"]),
        ([BARE[0], "-,-,-", *BARE[1:]], tuple(CLEAN)),
        ([*BARE, "Total,5,6"], tuple(CLEAN)),
    ],
)
def test_files_without_times(read, content, names):
    assert_clean(read(content), names, timed=False)


def test_times_without_a_header(read):
    assert_clean(read(LINES[1:]), [1, 2, 3])
    assert read(LINES[1:], ignore="2").sensors.columns.tolist() == [1, 3]


def test_the_header_can_be_named(read):
    assert_clean(read(["101,102,103", *BARE[1:]], header=1), ["101", "102", "103"], timed=False)
    assert_clean(read(["Pump,3", *BARE[1:]], header=0), [0, 1, 2], timed=False)


@pytest.mark.parametrize("mark", ".,")
def test_one_column(read, mark):
    data = read(CLEAN[["temp"]].to_csv(index=False, sep=";", decimal=mark))
    assert data.sensors["temp"].tolist() == CLEAN["temp"].tolist()


def test_a_mark_that_could_be_thousands(read):
    assert read("a;b\n1.002;0,5\n998;1\n").sensors["a"].tolist() == [1002, 998]
    assert read("a,b\n1.002,3\n998,4.5\n").sensors["a"].tolist() == [1.002, 998]
    doubtful = "a\tb\n1.002\t7\n998\t3\n"
    with pytest.raises(ValueError, match=r"'1.002' \(line 2\).*--decimal"):
        read(doubtful)
    assert read(doubtful, decimal=",").sensors["a"].tolist() == [1002, 998]
    assert read(doubtful, decimal=".").sensors["a"].tolist() == [1.002, 998]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("No.", np.arange(1, N + 1)),
        ("anything", np.random.default_rng(0).permutation(N) * 5),
        ("uptime", np.random.default_rng(0).uniform(1, 2, N).cumsum()),
        ("event_id", np.random.default_rng(0).integers(1, 9, N).cumsum()),
        ("Seq. No.", np.random.default_rng(0).integers(1, 3, N).cumsum()),
        ("received", 1.8e9 + np.random.default_rng(0).uniform(1790, 1810, N).cumsum()),
        ("hour", TIMES.hour),
        ("is_anomaly", np.zeros(N)),
        ("Label", np.arange(N) % 2),
        ("異常フラグ", np.arange(N) % 2),
        ("Normal/Attack", ["Normal"] * N),
        ("spare", [np.nan] * N),
    ],
)
def test_columns_that_are_not_sensors(read, name, values):
    text = CLEAN.assign(**{name: values}).to_csv()
    assert_clean(data := read(text))
    assert noted(data, "Left out", name)


@pytest.mark.parametrize(
    ("name", "start", "low", "high"),
    [
        ("energy_kwh", 1000, 1, 1),
        ("grid", 0, 0.95, 1.05),
        ("bytes", 1.8e9, 100, 900),
        ("count", 0, 1, 50),
        ("tank", 500, -2, -1),
    ],
)
def test_a_meter_is_a_sensor(read, name, start, low, high):
    values = start + np.random.default_rng(0).uniform(low, high, N).cumsum()
    data = read(CLEAN.assign(**{name: values}).to_csv())
    assert (data.sensors.columns[-1], data.notes) == (name, [])


def test_a_column_can_be_kept_and_a_switch_is_pointed_out(read):
    text = CLEAN.assign(fault=np.arange(N) % 2, valve=["ON", "OFF", "OFF"] * 20).to_csv()
    data = read(text, keep="fault", ignore=["Temp"])
    assert data.sensors.columns.tolist() == ["flow", "level", "fault", "valve"]
    assert data.sensors["valve"].tolist()[:3] == [1, 0, 0]
    assert noted(data, "'valve'", "--labels")


@pytest.mark.parametrize(
    "words",
    [
        (0, 1, 2),
        (False, True, True),
        ("Normal", "Attack", "A ttack"),
        ("", "1", "1.0"),
        ("正常", "異常", "漏れ"),
    ],
)
def test_labels(read, words):
    data = read(CLEAN.assign(state=list(words) * 20).to_csv(), labels="state")
    assert_clean(data)
    assert data.labels.tolist() == [0, 1, 1] * 20


@pytest.mark.parametrize("words", [(1, -1), (1, 2), ("red", "green"), (0, 0.5)])
def test_labels_that_do_not_say_which_is_normal(read, words):
    with pytest.raises(ValueError, match="labels in 'state' must be 0"):
        read(CLEAN.assign(state=list(words) * 30).to_csv(), labels="state")


@pytest.mark.parametrize("cell", ["", "NaN", "n/a", "inf", "#DIV/0!", "Bad Input", "-9999.0"])
def test_a_missing_cell_repeats_the_last_reading(read, cell):
    data = read(with_cell(7, 2, cell), missing="-9999")
    expected = VALUES.copy()
    expected[5, 1] = expected[4, 1]
    np.testing.assert_array_equal(data.sensors, expected)
    assert np.argwhere(data.filled).tolist() == [[5, 1]]
    assert noted(data, "1 missing cell", "'temp'")


@pytest.mark.parametrize("lines", [LINES, BARE, ["", *BARE[1:]]])
def test_a_bad_first_row_is_still_a_row(read, lines):
    data = read(with_cell(2, int(lines is LINES), "Bad", lines))
    assert data.sensors.iloc[:, 0].tolist() == [VALUES[1, 0], *VALUES[1:, 0]]


def test_a_loggers_code_is_pointed_out(read):
    assert noted(read(with_cell(7, 2, "-9999")), "--missing=-9999")


def test_short_rows(read):
    data = read([*LINES[:-1], LINES[-1][:23]])
    assert (len(data), noted(data, "line 61", "cut short")) == (N - 1, True)
    data = read([*LINES[:5], LINES[5].rpartition(",")[0], *LINES[6:]])
    assert (np.argwhere(data.filled).tolist(), noted(data, "short row", "line 6")) == (
        [[4, 2]],
        True,
    )


@pytest.mark.parametrize("order", [np.arange(N)[::-1], np.random.default_rng(1).permutation(N)])
def test_rows_are_sorted_and_keep_their_numbers(read, order):
    data = read(CLEAN.assign(label=np.arange(N) == 7).iloc[order].to_csv(), labels="label")
    assert_clean(data)
    assert (order[data.rows].tolist(), data.labels.argmax()) == (list(range(N)), 7)
    event = data.locate(Event(7, 10))
    assert (
        {event.start, event.stop - 1} <= set(data.rows[7:10]) <= set(range(event.start, event.stop))
    )
    assert noted(data, "Sorted")


def test_copies_go_and_other_repeats_stay(read):
    data = read([*LINES[:11], *LINES[9:]])
    assert_clean(data)
    assert (data.rows[10], noted(data, "2 duplicate rows", "lines 12, 13")) == (12, True)
    data = read([*LINES[:11], with_cell(11, 1, "5")[10], *LINES[11:]])
    assert data.sensors["flow"].tolist()[9:11] == [VALUES[9, 0], 5]
    assert noted(data, "Kept 1 row", "line 12")


def test_a_clock_coarser_than_the_sampling_loses_nothing(read):
    rounded = CLEAN[["level"]].round().set_axis(TIMES.floor("3h"))
    data = read(rounded.to_csv())
    assert (data.sensors["level"].tolist(), data.interval) == (rounded["level"].tolist(), 1800)


def test_gaps_are_counted_and_the_long_ones_marked(read):
    data = read(with_cell(31, 1, "", [*LINES[:11], *LINES[15:]]))
    assert (len(data), np.flatnonzero(data.after_gap).tolist()) == (N - 4, [10])
    assert noted(data, "1 gap", "5 usual steps", "line 12")
    assert not read([*LINES[:11], *LINES[13:]]).after_gap.any()


def test_a_row_without_a_time_is_counted(read):
    data = read(with_cell(9, 0, ""))
    assert (data.rows[7], noted(data, "1 row with no time", "line 9")) == (8, True)


def test_columns_are_matched_to_training_by_name_or_position(read):
    normal = read(LINES)
    other = CLEAN[["level", "flow", "temp"]].rename(columns=str.upper).assign(new=1.5)
    for like in (normal, baselines.ZScore().fit(pd.concat([CLEAN] * 4))):
        assert_clean(data := read(other.to_csv(), like=like))
        assert noted(data, "'new'")
        assert_clean(read(LINES[1:], like=like))
        with pytest.raises(ValueError, match="needs 'temp'"):
            read(LINES, like=like, ignore="temp")
        with pytest.raises(ValueError, match="2 sensors .* training had 3"):
            read(LINES[1:], like=like, ignore=1)
    ramp = read(CLEAN.assign(temp=np.arange(N)).to_csv(), like=normal)
    assert ramp.sensors["temp"].tolist() == list(range(N))


def test_commands_are_kept_apart(read):
    text = CLEAN.assign(heater=np.arange(N) % 2).to_csv()
    data = read(text, like=read(text, commands="heater"))
    assert_clean(data)
    assert data[1:3].commands["heater"].tolist() == [1, 0]


def test_parquet_and_npy(tmp_path):
    for frame in (CLEAN, CLEAN.reset_index().set_axis(np.arange(N) ** 2), CLEAN.astype(str)):
        frame.to_parquet(tmp_path / "a.parquet")
        assert_clean(tsadlib.read(tmp_path / "a.parquet"))
    np.save(tmp_path / "a.npy", VALUES.astype(">f8"))
    assert_clean(tsadlib.read(tmp_path / "a.npy"), [0, 1, 2], timed=False)
    for array, message in [(np.zeros((2, 2, 2)), "shape"), (np.array([{}]), "array of numbers")]:
        np.save(tmp_path / "a.npy", array)
        with pytest.raises(ValueError, match=message):
            tsadlib.read(tmp_path / "a.npy")


def test_workbooks(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "a.xlsx"
    book.active.append(["Exported", datetime.date(2027, 4, 1)])
    sheet = book.create_sheet("data")
    for row in [["Pump 3"], [], [None, "day", "clock", " flow", "temp", "level"]]:
        sheet.append(row)
    for number, (time, (flow, temp, level)) in enumerate(zip(TIMES, VALUES.tolist(), strict=True)):
        temp = str(temp).replace(".", ",") if number % 2 else temp
        sheet.append([None, time.date(), time.time(), flow, temp, level])
    book.save(path)
    assert_clean(tsadlib.read(path))
    book.copy_worksheet(sheet)
    book.save(path)
    for sheet, message in [(None, "'data', 'data Copy'.*--sheet"), ("x", "no sheet 'x'")]:
        with pytest.raises(ValueError, match=message):
            tsadlib.read(path, sheet=sheet)
    assert_clean(tsadlib.read(path, sheet="data"))


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "data.csv: It is empty"),
        (",,\n,,\n", {}, "empty"),
        (LINES[:1], {}, "no rows of numbers"),
        (bytes(range(256)) * 4, {}, "--encoding"),
        (LINES, {"encoding": "utf-32"}, "not utf-32.*--encoding"),
        (LINES, {"encoding": "ansi-x"}, "unknown encoding"),
        (LINES, {"name": "a.xlsx"}, "damaged"),
        (LINES, {"name": "a.parquet"}, "damaged"),
        (LINES, {"name": "a.npy"}, "npy"),
        (LINES, {"name": "a.xls"}, "Give a CSV"),
        (with_cell(7, 2, "<2.5"), {}, "Line 7 has '<2.5' in column 'temp'"),
        (with_cell(7, 2, '"2,5"'), {}, "Line 7 has '2,5'"),
        (with_cell(7, 2, "2,5"), {}, "Line 7 has 5 cells"),
        (with_cell(7, 2, '"2'), {}, "Line 7 opens a quote"),
        (with_cell(7, 0, "2027-02-30 10:00"), {}, "Line 7 has '2027-02-30"),
        ([LINES[0], *(line.replace(".", ",") for line in LINES[1:])], {}, "has 4 names.* 7 cells"),
        ([LINES[0], *("R9.3" + line[7:] for line in LINES[1:])], {}, "Line 2 has 'R9.*--dates"),
        (CLEAN.set_axis(pd.Index(np.arange(N) % 20, name="time")).to_csv(), {}, "recur"),
        (CLEAN[[]].assign(site="A").to_csv(), {}, "no column of readings"),
        (CLEAN.assign(a=np.nan).to_csv(), {"keep": "a"}, "no readings in 'a'"),
        (LINES, {"ignore": "flwo"}, "no column 'flwo' for --ignore, only 'time', 'flow'"),
        (LINES, {"ignore": "flow", "labels": "flow"}, "both --labels and --ignore"),
        (LINES, {"decimal": ","}, "not a number with the decimal mark"),
        (LINES, {"decimal": "x"}, "decimal must be"),
        (LINES, {"dates": "us"}, "dates must be"),
        (LINES, {"separator": "::"}, "separator must be"),
        (LINES, {"header": 99}, "past the end"),
    ],
)
def test_refusals_name_the_cause(read, content, options, message):
    with pytest.raises(ValueError, match=message):
        read(content, **options)


@pytest.mark.parametrize(
    ("limit", "message"),
    [("MAX_BYTES", "GiB"), ("MAX_CELLS", "cells"), ("MAX_COLUMNS", "transposed")],
)
def test_limits(read, monkeypatch, limit, message):
    monkeypatch.setattr(sources, limit, 3)
    with pytest.raises(ValueError, match=message):
        read(LINES)
