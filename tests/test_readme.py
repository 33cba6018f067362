"""The README's figures are those of the recorded results.

To add one, write a function under ``@figure`` that yields the README's words around it, with the
number computed. A failure prints what the README should say.
"""

import re

import pytest

from tools.notebooks import ROOT
from tsadlib.results import load_results
from tsadlib.telemanom.scorecard import rates

README = (ROOT / "README.md").read_text(encoding="utf-8")
NUMBER = r"\d+(?:[.,]\d+)*"
QUOTED = ["| 0.78 | 14% | 74.9 |", "beside 0.86 from the paper's"]  # others' figures
FIGURES = []


def figure(function):
    FIGURES.append(function)
    return function


def halves(rows, column, form):
    """Write the mean of all the servers, and in brackets that of the held-out ones."""
    held_out = rows[rows.split == "held out"]
    return f"{rows[column].mean():{form}} ({held_out[column].mean():{form}})"


def servers(method, detector):
    return load_results(f"smd_{method}").query("seed == 0 and detector == @detector")


@figure
def table_of_servers():
    for label, rows in {
        "MAF-LSTM, the default": servers("maflstm", "MAFLSTM"),
        "OracleAD": servers("oraclead", "OracleAD"),
        "Smoothed Mahalanobis distance, a baseline": servers("baselines", "Mahalanobis, smoothed"),
        "MSCRED": servers("mscred", "MSCRED"),
        "Telemanom": servers("telemanom", "Telemanom"),
    }.items():
        forms = {"vus_pr": ".2f", "f1": ".2f", "false_alarm_rate": ".1%"}
        cells = [halves(rows, column, form) for column, form in forms.items()]
        seconds = (rows.fit_seconds + rows.score_seconds).mean()
        yield f"| {label} | {' | '.join(cells)} | {seconds:.{int(seconds < 10)}f} |"


@figure
def table_of_skab_and_nab():
    public = load_results("alarms_public", index=["detector", "part", "data", "split"]).sort_index()
    columns = [("SKAB", "f1", ".2f"), ("SKAB", "false_alarm_rate", ".0%"), ("NAB", "nab", ".1f")]
    for label, alarms in {
        "MAF-LSTM": ("MAFLSTM", "whole layer"),
        "Mahalanobis": ("Mahalanobis", "whole layer"),
        "The layer's sensor checks alone": ("Mahalanobis", "checks alone"),
    }.items():
        each = [(public.loc[*alarms, data][column], form) for data, column, form in columns]
        cells = [f"{by['all']:{form}} ({by['held out']:{form}})" for by, form in each]
        yield f"| {label} | {' | '.join(cells)} |"
    yield f"NAB's {public.loc['MAFLSTM', 'whole layer', 'NAB', 'all'].series} single series"


@figure
def telemanom_on_nasa():
    runs = load_results("telemanom_scratch").query("variant == 'defaults'")
    both, msl = (
        rates(rows.groupby("seed").sum(numeric_only=True))["F0.5"].mean()
        for rows in (runs, runs[runs.spacecraft == "MSL"])
    )
    yield f"an event F0.5 of {both:.2f} ({msl:.2f} on the held-out MSL)"


@figure
def telemanom_beside_its_recipe():
    totals = load_results("telemanom_speed").groupby("recipe").sum(numeric_only=True)
    times = totals.fit_seconds["published"] / totals.fit_seconds["defaults"]
    yield f"trains about {float(f'{times:.2g}'):,.0f} times as fast as the published recipe"
    ours, theirs = totals.loc["defaults"], totals.loc["published"]
    yield f"finds {ours.found:.0f} of their {ours.found + ours.missed:.0f} anomalies"
    yield f"and the recipe {theirs.found:.0f}."


@figure
def speed_beside_the_peers():
    peers = load_results("peers")
    seconds = peers.groupby("detector").seconds.mean()
    by_lstmad, by_usad = seconds["LSTMAD"] / seconds, seconds["USAD"] / seconds
    yield f"On {peers.machine.nunique()} of the servers"
    yield f"MAF-LSTM is {by_lstmad.MAFLSTM:.0f} times as fast as `tsb-ad`'s LSTMAD"
    yield f"and {by_usad.MAFLSTM:.1f} times as fast as its USAD"
    others = [f"{name} {by_lstmad[name]:.1f}" for name in ("OracleAD", "MSCRED", "Telemanom")]
    yield f"Against LSTMAD the others reach: {', '.join(others)}"
    ours, theirs = (peers[peers.detector == name] for name in ("MAFLSTM", "LSTMAD"))
    both = [halves(rows, "smoothed_vus_pr", ".2f") for rows in (ours, theirs)]
    yield f"MAF-LSTM's VUS-PR is {both[0]} and LSTMAD's {both[1]}"


@figure
def worst_server():
    worst = servers("maflstm", "MAFLSTM").false_alarm_rate.max()
    yield f"on its worst server the default flags {worst:.1%} of normal rows"


def with_any_numbers(words):
    return NUMBER.join(map(re.escape, re.split(NUMBER, words)))


@pytest.mark.parametrize("function", FIGURES, ids=lambda function: function.__name__)
def test_the_readme_says_what_was_recorded(function):
    if wrong := [words for words in function() if words not in README]:
        pytest.fail("The README should say:\n" + "\n".join(wrong), pytrace=False)


def test_no_figure_is_left_unchecked():
    text = README[README.index("## Results") : README.index("## Reading the code")]
    for words in [*QUOTED, *(words for function in FIGURES for words in function())]:
        text = re.sub(with_any_numbers(words), "", text)
    assert re.findall(r".{0,30}(?:\d\.\d|\d%|\d×|\d times).{0,30}", text) == []
