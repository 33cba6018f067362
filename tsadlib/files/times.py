"""Text and numbers to timestamps."""

import re
from contextlib import suppress
from datetime import timedelta, timezone
from typing import Any
from unicodedata import normalize
from zoneinfo import available_timezones

import numpy as np
import pandas as pd
import pyarrow as pa

from tsadlib.files.notes import Notes
from tsadlib.files.numbers import is_absent, tidy

MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
DATE = (
    rf"(?:{WEEKDAY})?(?:\d{{1,4}}[-/年]\s?\d{{1,2}}[-/月]\s?\d{{1,4}}|\d{{1,4}}\.\d{{1,2}}\.\d{{1,4}}"
    rf"|\d{{1,4}}[-. ]*{MONTH}[-., ]*\d|{MONTH}[-. ]+\d|\d{{8}}[T _]\d\d|\d{{4}}[-/]\d\d$)"
)
CLOCK = r"\d{1,2}[:時]\d\d"
DATE_OR_CLOCK = f"{DATE}|{CLOCK}"
# A date, then as much as there is of a clock, AM or PM, and a zone. Only an offset is used.
STAMP = (
    r"^(?P<day>[^:]*?)(?:(?:^|[t _,:]+)(?P<early>[ap]m)? ?(?P<h>\d{1,2}):(?P<m>\d\d?)"
    r"(?::(?P<s>\d\d?(?:[.,:]\d+)?))? ?(?P<late>[ap]m)? ?(?:[a-z]{1,5})? ?"
    r"(?P<zone>[-+]\d\d(?::?\d\d)?)?)?$"
)
RESPELLINGS = {
    r"^(\d{8})[t _]?(\d\d)(\d\d)(\d\d)": r"\1 \2:\3:\4",
    r"^(\d{8})[t _]?(\d\d)(\d\d)$": r"\1 \2:\3",
    r"( \d\d?)\.(\d\d)\.(\d\d)$": r"\1:\2:\3",
    r"\([^)]*\)|日": " ",
    r"[分時]([0-9])": r":\1",
    r"[分秒]": "",
    r"午前|a\.m\.": "am",
    r"午後|p\.m\.": "pm",
}
ORDERS = {
    "year-first": ["%Y-%m-%d", "%Y%m%d", "%Y-%b-%d", "%Y-%m", "%y-%m-%d"],
    "day-first": ["%d-%m-%Y", "%d-%m-%y", "%d-%b-%Y", "%d-%b-%y", "%d%b%Y"],
    "month-first": ["%m-%d-%Y", "%m-%d-%y", "%b-%d-%Y", "%b-%d-%y"],
}
TIME_NAME = re.compile(
    r"((unix|epoch|utc|local|elapsed|event|log|record|sample) ?)?"
    r"((time|t) ?stamp|date ?time|time|date|epoch|elapsed|zeit(stempel)?|datum"
    r"|日時|時刻|日付|時間|年月日|タイムスタンプ|経過時間)"
    r"( (utc|local|unix|epoch|[mun]?s|sec(ond)?s?|min(ute)?s?|h|hours?|秒|分))?"
)
# From 1990 to 2070, as seconds since 1970 and as a spreadsheet's days since 1899.
EPOCH, SERIAL = (6.3e8, 3.2e9), (32_874, 62_094)


def plain_name(name: object) -> str:
    """Return a name in lower case, with single spaces for its punctuation.

    >>> plain_name("Timestamp_(min)")
    'timestamp min'
    """
    return re.sub(r"[\W_]+", " ", normalize("NFKC", str(name)).casefold()).strip()


def is_time_name(name: object) -> bool:
    """Say whether a column's name means the time of its row."""
    return TIME_NAME.fullmatch(plain_name(name)) is not None


def parse_times(cells: pd.Series, dates: str | None, notes: Notes) -> tuple[pd.Series, str | None]:
    """Return timestamps, with NaT where a cell holds none, and the order of the dates' parts.

    Clock times without a date are returned as time since midnight.
    """
    if dates is not None and "%" in dates:
        times = pd.to_datetime(cells, format=dates, errors="coerce", utc="%z" in dates)
        return _checked(times, cells), dates
    with suppress(ValueError):  # ISO 8601 without a zone is the usual case, and needs no more
        iso = pa.array(cells).cast(pa.timestamp("us")).to_numpy(zero_copy_only=False)
        return pd.Series(iso, cells.index), None
    text = tidy(cells).str.lower()
    for pattern, replacement in RESPELLINGS.items():
        text = text.str.replace(pattern, replacement, regex=True)
    parts = text.str.strip().astype(pd.ArrowDtype(pa.string())).str.extract(STAMP)
    parts = parts.fillna("").astype(cells.dtype)
    clock = _clock(parts)
    if parts["day"].str.contains(r"\d").sum() < parts["h"].ne("").sum() / 2:
        return _checked(clock.where(parts["h"].ne("")), cells), None
    days, order = _days(parts["day"], dates, notes)
    return _in_zone(_checked(days + clock, cells), parts["zone"], notes), order


def _checked(times: pd.Series, cells: pd.Series) -> pd.Series:
    failed = cells[times.isna()]
    failed = failed[failed.str.contains(r"\d") & ~is_absent(failed)]
    if len(failed) or times.isna().all():
        line = (failed if len(failed) else cells).index[0]
        raise ValueError(
            f"Line {line} has {cells[line][:40]!r} in column {cells.name!r}, which cannot be read "
            "as a time like the others. Correct it, or pass --dates with a format such as "
            "'%d.%m.%Y %H:%M', or --ignore the column."
        )
    return times


def _clock(parts: pd.DataFrame) -> pd.Series:
    hours, minutes, seconds = (
        parts[unit]
        .str.replace("[,:]", ".", regex=True)
        .replace("", "0")
        .astype("float64[pyarrow]")
        .astype(float)
        for unit in "hms"
    )
    half = parts["early"] + parts["late"]
    hours = hours.where(half == "", hours % 12 + 12 * half.eq("pm").astype(float))
    total = (3600 * hours + 60 * minutes + seconds).where((minutes < 60) & (seconds < 61))
    return pd.to_timedelta((total * 1e6).round(), unit="us")


def _days(text: pd.Series, order: str | None, notes: Notes) -> tuple[pd.Series, str]:
    """Read each distinct date in every usual order, and keep the reading that makes sense."""
    codes, written = pd.factorize(text)
    spelled = pd.Series(
        [
            re.sub(r"[-/., 年月]+", "-", re.sub(MONTH, lambda name: name[0][:3], day)).strip("-")
            for day in written.str.replace(rf"^{WEEKDAY}", "", regex=True)
        ]
    )
    readings = {}
    for name, formats in ORDERS.items():
        tries = [pd.to_datetime(spelled, format=form, errors="coerce") for form in formats]
        readings[name] = max(tries, key=lambda days: days.count())
    # One --dates serves two files, so it must not spoil dates that allow only one reading.
    most = max(days.count() for days in readings.values())
    readings = {name: days for name, days in readings.items() if days.count() == most}
    if order is None and "day-first" in readings and written.str.fullmatch(r"\d+\.\d+\.\d+").any():
        readings.pop("month-first", None)  # nobody writes that with points
    if order not in readings:
        order = _likeliest(readings, text, notes)
    return pd.Series(readings[order].to_numpy()[codes], text.index), order


def _likeliest(readings: dict[str, pd.Series], text: pd.Series, notes: Notes) -> str:
    """Choose the order in which the days follow one another, where the others leap by months."""
    first, *others = readings.values()
    if all(first.equals(days) for days in others) or not first.count():
        return next(iter(readings))
    leaps = {name: days.dropna().sort_values().diff().max() for name, days in readings.items()}
    best, second = sorted(leaps, key=leaps.__getitem__)[:2]
    line = text.index[text != ""][0]
    if not leaps[best] * 5 < leaps[second]:
        raise ValueError(
            f"The date {text[line]!r} (line {line}) is ambiguous, and no other row settles it. "
            f"Pass {' or '.join(f'--dates {name}' for name in readings)}."
        )
    notes.append(
        f"Read dates such as {text[line]!r} {best}, since the days then run on; see --dates."
    )
    return best


def _in_zone(times: pd.Series, zones: pd.Series, notes: Notes) -> pd.Series:
    """Keep the clock as it is written, since seasons go by it. Offsets of no zone become UTC."""
    offsets = {
        zone: int(f"{zone[0]}1") * (60 * int(zone[1:3]) + int(zone[3:].lstrip(":") or 0))
        for zone in zones.unique()
        if zone
    }
    if not offsets:
        return times
    minutes = zones.map(offsets | {"": 0}).astype(float)[times.notna()]
    utc = (times - pd.to_timedelta(minutes, unit="min")).dt.tz_localize("UTC")
    if minutes.nunique() == 1:
        return utc.dt.tz_convert(timezone(timedelta(minutes=minutes.iloc[0])))
    changes = minutes.index[minutes.diff().ne(0) | minutes.diff(-1).ne(0)]
    moments, written = pd.DatetimeIndex(utc[changes]), pd.DatetimeIndex(times[changes])
    for zone in sorted(available_timezones()):
        if (moments.tz_convert(zone).tz_localize(None) == written).all():
            notes.append("Took the change in its offset from UTC for a clock change.")
            return utc.dt.tz_convert(zone)
    notes.append("Its timestamps have several offsets from UTC, so times are given in UTC.")
    return utc


def epoch_unit(values: pd.Series) -> Any:
    """Return the unit in which the numbers would be times since 1970, if there is one."""
    for power, unit in enumerate(["s", "ms", "us", "ns"]):
        if EPOCH[0] < values.min() / 1000**power and values.max() / 1000**power < EPOCH[1]:
            return unit
    return None


def from_numbers(values: pd.Series, notes: Notes) -> pd.Series:
    """Read numbers as dates where they plainly are dates; else they stay as elapsed time."""
    name, steps = plain_name(values.name), values.diff().abs()
    step = steps[steps > 0].median()
    if unit := epoch_unit(values):
        notes.append(f"Read {values.name!r} as time since 1970 in UTC, in {unit}.")
        return pd.to_datetime(values, unit=unit).dt.round("us")
    named_date = re.search("date|datum|日", name) is not None
    in_days = named_date or (step < 1 and not re.search("elapsed| (m?s|sec|min|h)", name))
    if in_days and SERIAL[0] < values.min() and values.max() < SERIAL[1]:
        notes.append(f"Read {values.name!r} as a spreadsheet's serial dates.")
        days = pd.to_datetime(values, unit="D", origin="1899-12-30")
        return days.dt.round("ms" if step * 86_400 < 0.9 else "s")
    return values.astype("Int64") if np.all(values.dropna() % 1 == 0) else values


def as_index(times: pd.Series) -> pd.Index:
    """Return times as an index; a clock without a date is written as a clock."""
    if times.dtype.kind == "m" and times.max() < pd.Timedelta(days=1):
        return pd.Index((pd.Timestamp(0) + times).dt.time, name=times.name)
    return pd.Index(times.to_numpy("int64") if times.dtype == "Int64" else times, name=times.name)
