from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tsadlib import datasets
from tsadlib.alarms.joining import Alarms
from tsadlib.smoothing import Smoother
from tsadlib.steps import Scored
from tsadlib.telemanom import Rules, find_events
from tsadlib.telemanom.alarm import ChannelAlarms
from tsadlib.telemanom.channel_alarm import ChannelAlarm
from tsadlib.telemanom.our_rules import AmendedAlarm
from tsadlib.telemanom.scorecard import Scorecard, rates

PUBLISHED, OURS = Rules.published(), Rules()


def errors_with(*bumps, base=0.1, n_rows=4200):
    errors = base * (1 + 0.02 * np.sin(np.arange(n_rows)))
    for start, stop, height in bumps:
        errors[start:stop] = height
    return errors


def spans(errors, rules, values=None, **options):
    values = np.zeros(len(errors)) if values is None else values
    return [(e.start, e.stop) for e in find_events(errors, values, rules, **options)[1]]


def alarm_with_history(rules=OURS, span=105):
    return AmendedAlarm(rules, 0.2, 0, errors_with(n_rows=2100), np.zeros(2100), span=span)


def spans_after_history(errors, rules):
    alarm = alarm_with_history(rules)
    alarm.update(errors, np.zeros(len(errors)), last=True)
    return [(event.start, event.stop) for event in alarm.events]


def test_widening_after_the_first_window_stays_in_its_batch():
    assert spans(errors_with((1000, 1010, 0.5)), PUBLISHED) == [(900, 1110)]
    assert spans(errors_with((3000, 3010, 0.5)), PUBLISHED) == [(2940, 3010)]


def test_trimming_keeps_the_rows_above_the_threshold_and_joins_near_ones():
    trimmed = Rules.published(trim=True)
    assert spans(errors_with((800, 805, 0.5), (955, 960, 0.5)), trimmed) == [(800, 960)]
    assert len(spans(errors_with((800, 805, 0.5), (956, 960, 0.5)), trimmed)) == 2


def test_an_event_has_no_tail():
    errors = Smoother(105, 0.1)(errors_with((600, 620, 9.0)))
    assert errors[700] > 0.5
    assert spans_after_history(errors, OURS) == [(600, 620)]


@pytest.mark.parametrize(("stop", "accepted"), [(1400, False), (4200, True)])
def test_a_lasting_fault_is_held_until_its_repair_or_accepted(stop, accepted):
    errors, alarm = Smoother(105, 0.1)(errors_with((600, stop, 1.0))), alarm_with_history()
    alarm.update(errors, 0 * errors, last=True)
    (event,) = alarm.events
    assert event.details.get("new_level_accepted", False) == accepted
    assert 1000 <= event.stop - event.start < 1070 if accepted else event.stop == stop
    assert spans_after_history(errors, Rules(hold=0))[0][1] < 1000


@pytest.mark.parametrize(
    ("rule", "errors", "with_it", "without_it"),
    [
        ("mirror", errors_with((1000, 1020, 0.02)), 1, 0),
        ("floor", errors_with((1000, 1010, 0.04), base=0.01), 0, 1),
        ("relative_floor", errors_with((1000, 1010, 0.08), base=0.01), 0, 1),
        ("quiet_start", errors_with((300, 310, 0.5)), 0, 1),
        ("quiet_start", errors_with((400, 410, 0.5), n_rows=2000), 1, 1),
        ("forget_flagged", errors_with((1000, 1010, 0.5), (2600, 2610, 0.5)), 2, 1),
        ("sanity", errors_with(*[(t, t + 5, 0.5) for t in range(600, 2100, 250)]), 0, 6),
    ],
)
def test_each_published_rule(rule, errors, with_it, without_it):
    values = np.tile([-1.0, 1.0], len(errors) // 2) * (rule == "relative_floor")
    assert len(spans(errors, PUBLISHED, values)) == with_it
    assert len(spans(errors, Rules.published(**{rule: 0}), values)) == without_it


def test_levelling_the_start():
    errors = errors_with((10, 15, 0.5), n_rows=1000)
    assert spans(errors, PUBLISHED) == []
    assert spans(errors, Rules.published(level_start=0)) == [(0, 115)]
    assert errors[10] == 0.5


def test_severity_and_s_min():
    errors = errors_with((1000, 1010, 0.5), n_rows=2000)
    levels, (event,) = find_events(errors, 0 * errors, Rules.equations())
    assert event.severity == pytest.approx((0.5 - levels[1000]) / (errors.mean() + errors.std()))
    assert spans(errors, Rules.equations(), s_min=event.severity) == [(1000, 1010)]
    assert spans(errors, Rules.equations(), s_min=1.01 * event.severity) == []


@pytest.mark.parametrize(
    ("rule", "raw", "with_it", "without_it"),
    [
        ("start_floor", errors_with((0, 4200, 0.3)), 0, 1),
        ("start_floor", errors_with((0, 4200, 1.5)), 1, 1),
        ("spike", errors_with((200, 201, 3.0)), 1, 0),
        ("spike", errors_with((200, 201, 1.2)), 1, 0),
        ("spike", errors_with((200, 201, 1.0)), 0, 0),
        ("forget_events", errors_with((600, 650, 9.0), (1500, 1550, 0.6)), 2, 1),
        ("forget_events", errors_with((1000, 1050, 0.35), (2000, 2050, 0.2)), 1, 1),
        ("forget_events", errors_with((600, 4200, 1.0)), 1, 1),
    ],
)
def test_each_of_our_rules(rule, raw, with_it, without_it):
    errors = Smoother(105, 0.1)(raw)
    assert len(spans_after_history(errors, OURS)) == with_it
    assert len(spans_after_history(errors, replace(OURS, **{rule: 0}))) == without_it


@pytest.mark.parametrize(("usual", "least"), [(0.1, 1.0), (0.3, 1.5), (0.5, 2.0), (1.5, 3.0)])
def test_a_spike_must_stand_out_from_the_jumps_in_training(usual, least):
    history = np.array([0.0, usual / 2])  # with a span of 3, half of an error shows
    assert AmendedAlarm(OURS, 0.2, 0, history, np.zeros(2), span=3).jump == pytest.approx(least / 2)


def joined(alarm, errors, cuts):
    layer, levels, events = Alarms(alarm, None, join=0), [], []
    for part in np.split(errors, cuts):
        levels.append(layer.update(Scored(part.max(axis=1), part, 0 * part)))
        events += layer.take(last=False)
    return np.concatenate([*levels, alarm.close()]), events + layer.take(last=True)


def merged(errors, cuts, rules=OURS):
    fresh = [
        alarm_with_history() if rules.history else ChannelAlarm(rules, 0.1, 0) for _ in errors.T
    ]
    return joined(ChannelAlarms(fresh), errors, cuts)


def test_overlapping_channels_make_one_event_with_the_worst_first():
    errors = np.column_stack(
        [errors_with((600, 620, 0.5)), errors_with((3000, 3010, 0.5)), errors_with((610, 650, 2.0))]
    )
    levels, events = merged(errors, [])
    assert [(e.start, e.stop, e.causes) for e in events] == [(600, 650, [2, 0]), (3000, 3010, [1])]
    assert (errors.max(axis=1) > levels).sum() == 60


def test_a_channel_below_s_min_neither_stretches_an_event_nor_is_blamed():
    errors = np.column_stack([errors_with((600, 900, 0.5)), errors_with((700, 710, 9.0))])
    alarm = ChannelAlarms([replace(alarm_with_history(), s_min=s_min) for s_min in (1000, 0)])
    alarm.update(Scored(errors[:770].max(axis=1), errors[:770], 0 * errors[:770]))
    assert [(a.start, a.stop, a.channel) for a in alarm.unfinished()] == [(700, 710, 1)]


def test_s_min_applies_to_each_sequence():
    errors = errors_with((600, 610, 0.5), (720, 730, 9.0))
    assert spans_after_history(errors, Rules(spike=0)) == [(600, 730)]
    alarm = replace(alarm_with_history(Rules(spike=0)), s_min=1)
    alarm.update(errors, 0 * errors, last=True)
    assert [(event.start, event.stop) for event in alarm.events] == [(720, 730)]


@pytest.mark.parametrize("cuts", [[], range(70, 4200, 70)])
def test_an_event_is_not_final_while_an_earlier_alarm_may_grow_over_it(cuts):
    errors = np.column_stack(
        [errors_with((600, 610, 2.0), (750, 760, 2.0)), errors_with((650, 660, 2.0))]
    )
    alarm = ChannelAlarms([alarm_with_history(), alarm_with_history(Rules(join=0))])
    assert [(e.start, e.stop) for e in joined(alarm, errors, cuts)[1]] == [(600, 760)]


@pytest.mark.parametrize("rules", [PUBLISHED, Rules.equations()])
def test_with_our_rules_off_the_alarm_is_the_published_one(rules):
    errors = Smoother(105, 0.1)(np.random.default_rng(0).pareto(1.2, 6000) / 50)
    plain = ChannelAlarm(rules, 0.13, 0)
    levels, events = find_events(errors, 0 * errors, rules)
    np.testing.assert_array_equal(plain.update(errors, 0 * errors, last=True), levels)
    assert plain.events == events != []


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.sets(st.integers(1, 2999)), st.sampled_from([OURS, PUBLISHED]))
def test_chunking_changes_nothing(seed, cuts, rules):
    raw = np.random.default_rng(seed).pareto(1.2, size=(3000, 2)) / 50
    errors = Smoother(105, [0.1, 0.1])(raw)
    (levels, events), (again, same) = merged(errors, [], rules), merged(errors, sorted(cuts), rules)
    np.testing.assert_array_equal(again, levels)
    assert same == events
    assert all(
        one.stop < following.start for one, following in zip(events, events[1:], strict=False)
    )


@pytest.mark.parametrize("bad", [{"batch": 0}, {"window": 10}, {"floor": -1}, {"trim": "no"}])
def test_bad_rules_are_refused(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        Rules(**bad)


def test_bad_errors_are_refused():
    with pytest.raises(ValueError, match="one length"):
        find_events(np.ones(5), np.ones(6))


@pytest.mark.public_data
def test_the_published_rules_on_nasas_forecasts():
    card = Scorecard()
    for channel, replay in card.replays.items():
        theirs = datasets.load_nasa_run(channel).smoothed_errors
        np.testing.assert_allclose(replay.smoothed[250:], theirs[250:], atol=1e-9)
    counts = card.replay(lambda run: find_events(run.smoothed, run.values)[1])
    assert rates(counts.sum().to_frame().T)["F0.5"].item() >= 0.83

    reference = card.count({name: datasets.load_nasa_run(name).events for name in card.replays})
    assert reference[["found", "false_alarms", "missed"]].sum().tolist() == [87, 13, 18]
