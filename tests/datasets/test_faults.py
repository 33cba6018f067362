import numpy as np
import pytest

from tsadlib.datasets import BACKGROUNDS, FAULTS, make_fault
from tsadlib.events import runs
from tsadlib.metrics import fault_failures


def with_twin(fault, background="plain", seed=0):
    """Return a case, and its test rows without the fault."""
    data = make_fault(fault, background, random_state=seed)
    if fault == "holiday":
        background = "seasons"
    return data, make_fault(None, background, n_test=len(data.test), random_state=seed).test


def noise_of(values):
    """Third differences remove a smooth signal, and leave 20 times the noise's variance."""
    return np.diff(values, 3).std() / np.sqrt(20)


@pytest.mark.parametrize("background", BACKGROUNDS)
def test_every_fault_changes_its_labelled_cells_and_no_others(background):
    for seed, fault in enumerate(FAULTS):
        data, healthy = with_twin(fault, background, seed)
        labelled = np.zeros(data.test.shape, dtype=bool)
        for event in data.events:
            assert 0 < event.start < event.stop <= len(data.test)
            labelled[event.start : event.stop, event.causes] = True
        if fault != "holiday" or background == "seasons":
            changed = data.test != healthy
            assert not changed[~labelled].any()
            assert changed[labelled].mean() > 0.9
        assert fault_failures(data, data.events) == []
        assert len(fault_failures(data, [])) == len(data.events) > 0


@pytest.mark.parametrize(
    ("fault", "lengths", "size"),
    [
        ("spike", [1], 10),
        ("step", [200], 10),
        ("ramp", [5000], 60),
        ("recurring_spikes", [1] * 37, 10),
        ("second_while_dead", [5600, 200], 10),
        ("second_after_repair", [5000, 200], 10),
    ],
)
def test_sizes(fault, lengths, size):
    data, healthy = with_twin(fault)
    assert [event.stop - event.start for event in data.events] == lengths
    assert [event.details["lasting"] for event in data.events] == [n > 1000 for n in lengths]
    [channel] = data.events[-1].causes
    largest = np.abs(data.test - healthy)[:, channel].max()
    assert largest / noise_of(healthy[:, channel]) == pytest.approx(size, rel=0.1)
    assert (data.events[0].causes != [channel]) == fault.startswith("second")


@pytest.mark.parametrize("seed", range(5))
def test_changes_of_shape(seed):
    def faulty(fault):
        data, healthy = with_twin(fault, seed=seed)
        [event] = data.events
        rows, [channel] = slice(event.start, event.stop), event.causes
        return data.test[rows, channel], healthy[rows, channel], data.test[rows]

    assert np.ptp(faulty("frozen")[0]) == 0
    dead, healthy, _ = faulty("dead")
    assert dead.min() == dead.max() < healthy.min()
    collapsed, healthy, _ = faulty("collapse")
    assert collapsed.std() == pytest.approx(healthy.std() / 10)
    noisy, healthy, _ = faulty("noise_burst")
    assert noise_of(noisy) == pytest.approx(5 * noise_of(healthy), rel=0.01)
    flipped, _, rows = faulty("sign_flip")
    assert (np.corrcoef(flipped, rows.T)[0] < -0.7).sum() >= 2


@pytest.mark.parametrize("seed", range(5))
def test_a_holiday_is_a_working_day_that_looks_like_a_weekend(seed):
    data = make_fault("holiday", random_state=seed)
    [event] = data.events
    noon = data.frames()[1].iloc[:, event.causes].at_time("12:00")
    holiday = data.test_times[event.start + 12]
    weekend, working = (
        noon[(noon.index.day_of_week > 4) == rest].median() for rest in (True, False)
    )
    assert holiday.day_of_week < 5
    assert ((noon.loc[holiday] - weekend).abs() < 0.4 * (working - weekend)).all()


def test_backgrounds():
    counter = make_fault(None, "counter")
    for rows in counter.train, counter.test:
        rate = np.diff(rows[:, -1])
        assert rate.min() == 0
        assert len(runs(rate == 0)) >= 5
    assert counter.test[0, -1] - counter.train[-1, -1] > 10 * rate.max()  # rows lie between them
    assert abs(np.corrcoef(make_fault(None, "trend").train[:, -1], range(2000))[0, 1]) > 0.99
    steps = np.diff(make_fault(None, "random_walk").train[:, -1])
    assert abs(np.corrcoef(steps[1:], steps[:-1])[0, 1]) < 0.1
    assert make_fault(None, "wide").train.shape == (500, 40)

    plain = make_fault("step")
    modes = make_fault("step", "two_modes")
    assert runs((modes.train != plain.train).all(axis=1)).tolist() == [[1600, 1940]]
    assert 0.25 < (modes.test != plain.test).mean() < 0.75
    for background, n_cells in [("wild_cell", 1), ("earlier_fault", 40)]:
        _, channels = np.nonzero(make_fault("step", background).train != plain.train)
        assert channels.tolist() == plain.events[0].causes * n_cells


def test_seeds_repeat_and_vary():
    assert np.array_equal(make_fault("spike").test, make_fault("spike").test)
    cases = [with_twin("spike", seed=seed) for seed in range(8)]
    assert len({data.events[0].start for data, _ in cases}) > 4
    assert len({data.events[0].causes[0] for data, _ in cases}) > 2
    assert {np.sign((data.test - healthy).sum()) for data, healthy in cases} == {-1, 1}


def test_the_smallest_case():
    data = make_fault("spike", n_channels=1, n_train=100, n_test=201)
    assert (data.train.shape, data.test.shape, data.labels.sum()) == ((100, 1), (201, 1), 1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"fault": "leak"}, "fault must be one of"),
        ({"fault": None, "background": "calm"}, "background must be one of"),
        ({"fault": "sign_flip", "background": "trend", "n_channels": 3}, "n_channels .* least 4"),
        ({"fault": "ramp", "n_test": 5000}, "n_test .* least 5200"),
        ({"fault": "holiday", "n_train": 200}, "n_train .* least 500"),
    ],
)
def test_impossible_cases_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        make_fault(**settings)
