"""The dispatcher for a real floor."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jssp
from jssp import Dispatcher, InputError, Scenario
from tests.live import World, dispatcher_for, scenarios
from tests.test_live import by_slack, options_for


def reloaded(dispatcher, method):
    data = json.loads(json.dumps(dispatcher.to_dict(), allow_nan=False))
    return Dispatcher.from_dict(data, method if callable(method) else None)


@pytest.mark.parametrize(
    "method", ["policy", "lookahead", "search", "plan", "atc", "random", by_slack]
)
@settings(max_examples=25)
@given(scenarios(), st.booleans())
def test_it_decides_as_simulate_does_even_if_reloaded_at_each_event(method, drawn, reloads):
    scenario, options = Scenario(drawn[0], **drawn[1]), options_for(method)
    world = World(scenario, dispatcher_for(scenario.shop, method, **options))
    happened = world.run(lambda old: reloaded(old, method) if reloads else old)
    assert happened == jssp.simulate(scenario, method, **options).schedule


def test_it_decides_alike_in_a_long_stream_and_forgets_finished_jobs():
    scenario = Scenario.standard(0.8, jobs=150, machines=4, noise=0.3, seed=1)
    world = World(scenario, dispatcher_for(scenario.shop, "policy"))
    assert world.run() == jssp.simulate(scenario).schedule
    assert (world.dispatcher.jobs, world.dispatcher._ledger.room) == ([], 256)


def busy_floor(method="search"):
    floor = Dispatcher(["saw", "mill", "oven"], method, changeovers={"saw": {("a", "b"): 1}})
    floor.arrived(0, "gear", [("saw", 2), {"mill": 3, "oven": 4}, (None, 5)], due=9, family="a")
    floor.arrived(1, 7, [("saw", 1)], weight=2, family="b")
    floor.arrived(1, "pin", [("oven", 1)])
    floor.decide(1)
    floor.started(1, "gear", "saw")
    floor.started(1, "pin", "oven")
    floor.broke(1.5, "oven")
    return floor


@pytest.mark.parametrize(
    ("event", "message"),
    [
        (lambda it: it.finished(1, "gear"), "the floor is at 1.5"),
        (lambda it: it.decide(float("nan")), "The time is nan"),
        (lambda it: it.arrived(2, "gear", [("saw", 1)]), "in the shop already"),
        (lambda it: it.arrived(2, "new", [("lathe", 1)]), "'lathe' is not among"),
        (lambda it: it.arrived(2, "new", [("saw", -1)]), "duration of job 'new' is -1"),
        (lambda it: it.arrived(2, "new", []), "at least one operation"),
        (lambda it: it.arrived(2, "new", [{"saw": 1, None: 2}]), "A wait has no machine"),
        (lambda it: it.arrived(2, "new", [("saw", 1)], weight=-1), "weight of job 'new'"),
        (lambda it: it.arrived(2, "new", [("saw", 1)], due="soon"), "due date of job 'new'"),
        (lambda it: it.started(2, 7, "saw"), "'saw' is busy"),
        (lambda it: it.started(2, 7, "mill"), "cannot run on 'mill'"),
        (lambda it: it.started(2, "gear", "mill"), "step 0 is not finished"),
        (lambda it: it.started(2, "cog", "mill"), "not in the shop"),
        (lambda it: it.finished(2, 7), "has not started"),
        (lambda it: it.finished(2, "pin"), "its machine is broken"),
        (lambda it: it.broke(2, "oven"), "broken already"),
        (lambda it: it.mended(2, "saw"), "not broken"),
    ],
)
def test_an_impossible_event_is_refused_and_changes_nothing(event, message):
    floor = busy_floor("edd")
    before = floor.to_dict()
    with pytest.raises(InputError, match=message):
        event(floor)
    assert floor.to_dict() == before


@pytest.mark.parametrize("method", ["policy", "plan", "search"])
def test_asking_starts_nothing_and_advice_need_not_be_taken(method):
    floor = Dispatcher(["saw"], method)
    floor.arrived(0, "calm", [("saw", 5)], due=100)
    floor.arrived(0, "urgent", [("saw", 1)], due=1)
    assert floor.decide(0) == floor.decide(0) == [("urgent", 0, "saw")]
    floor.started(0, "calm", "saw")
    floor.finished(4, "calm")
    assert floor.decide(4) == [("urgent", 0, "saw")]


def test_its_file_keeps_all_and_names_what_it_needs(tmp_path):
    floor, path = busy_floor(), tmp_path / "floor.json"
    floor.save(path)
    assert Dispatcher.load(path).to_dict() == floor.to_dict()
    Dispatcher(["saw"], policy=jssp.Policy.untrained(env="live")).save(path)
    with pytest.raises(InputError, match="your own policy"):
        Dispatcher.load(path)
    with pytest.raises(InputError, match="in version 2"):
        Dispatcher.from_dict(floor.to_dict() | {"format_version": 2})


def places_in(data):
    for key, value in data.items() if isinstance(data, dict) else enumerate(data):
        yield data, key
        yield from places_in(value) if isinstance(value, dict | list | tuple) else ()


@pytest.mark.parametrize("method", ["search", "lookahead"])
@settings(max_examples=400)
@given(
    st.integers(0, 10**6),
    st.sampled_from([None, -1, 0, 1, 2, 0.5, 1e300, 10**30, "saw", "x", [], {}, [[]], True]),
)
def test_a_damaged_state_is_refused_or_still_works(method, place, value):
    data = json.loads(json.dumps(busy_floor(method).to_dict()))
    holder, key = (places := [*places_in(data)])[place % len(places)]
    holder[key] = value
    try:
        floor = Dispatcher.from_dict(data)
    except InputError:
        return
    floor.arrived(floor.now, "new", [("mill", 1)])
    assert all(start.job in floor.jobs for start in floor.decide(floor.now))


def test_a_machine_stays_set_up_for_its_family_when_reloaded():
    floor = Dispatcher(
        ["m"], "atc", changeovers={"m": {("a", "b"): 1, ("c", "d"): 50, ("a", "e"): 1}}
    )
    floor.arrived(0, "first", [("m", 1)], family="c")
    floor.started(0, "first", "m")
    floor.finished(1, "first")
    floor.arrived(1, "after a changeover", [("m", 1)], family="d", due=1)
    floor.arrived(1, "at once", [("m", 2)], family="b", due=1)
    assert reloaded(floor, "atc").decide(1) == [("at once", 0, "m")]


def test_asking_does_not_move_the_clock_and_overtime_is_no_error_of_a_duration():
    floor = Dispatcher(["m"], "search", downtime={"m": [(5, 10)]})
    floor.arrived(0, "late", [("m", 3)], due=3)
    floor.decide(1000)
    floor.started(6, "late", "m")
    floor.finished(9, "late")
    assert floor.to_dict()["history"]["squared_errors"] == 0


def test_it_takes_no_more_than_it_could_load(monkeypatch):
    monkeypatch.setattr("jssp.live.ledger.MOST_ALTERNATIVES", 300)
    floor = Dispatcher(["m"], "edd")
    for job in range(300):
        floor.arrived(0, job, [("m", 1)])
    with pytest.raises(InputError, match="would pass 300"):
        floor.arrived(0, "more", [("m", 1)])
    assert len(reloaded(floor, "edd").jobs) == 300
