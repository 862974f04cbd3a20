"""The stored state: its format, and what happens without it."""

import json
from dataclasses import fields, is_dataclass, replace
from pathlib import Path

import pytest

from ga4flow_pipeline.coordinator.state import VERSION, State, decode_state, encode_state
from ga4flow_pipeline.errors import Ga4flowError
from ga4flow_pipeline.services import Refused
from tests.coordinator.cloud import days_ago
from tests.coordinator.scenario import Scenario, raising

# Deployments hold states like these. A new format gets a new file, and these stay as they are.
VERSION_1 = (Path(__file__).parent / "state_v1.json").read_bytes()
VERSION_2 = (Path(__file__).parent / "state_v2.json").read_bytes()
VERSION_3 = (Path(__file__).parent / "state_v3.json").read_bytes()
VERSION_4 = (Path(__file__).parent / "state_v4.json").read_bytes()


def fields_in(value):
    """Yields each field of each dataclass within a value, and whether it is filled."""
    if is_dataclass(value):
        for field in fields(value):
            content = getattr(value, field.name)
            yield f"{type(value).__name__}.{field.name}", bool(content)
            yield from fields_in(content)
    elif isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from fields_in(each)


def without_new_fields(written, stored):
    """Leaves out, at any depth, the empty fields that an earlier format lacks."""
    if isinstance(stored, list):
        return [without_new_fields(*each) for each in zip(written, stored, strict=True)]
    if not isinstance(stored, dict):
        return written
    return {
        name: without_new_fields(value, stored.get(name))
        for name, value in written.items()
        if name in stored or (value and (name, value) != ("prefix", "events_"))
    }


@pytest.mark.parametrize("content", [VERSION_1, VERSION_2, VERSION_3, VERSION_4], ids=[1, 2, 3, 4])
def test_a_state_of_each_format_opens_and_is_written_back_whole(content):
    state = decode_state(content, "shop")

    assert state.owed["ga4_shop.sessions"] == {days_ago(1), days_ago(2), days_ago(5)}
    stored, written = json.loads(content) | {"version": VERSION}, json.loads(encode_state(state))
    assert without_new_fields(written, stored) == stored


def test_the_newest_fills_every_field():
    found = list(fields_in(decode_state(VERSION_4, "shop")))

    assert {name for name, _ in found} == {name for name, filled in found if filled}


def test_equal_states_give_equal_bytes():
    names = [f"model{n}" for n in range(30)]
    forward = State(built=dict.fromkeys(names, ""), tags=frozenset(names))
    backward = replace(forward, built=dict.fromkeys(reversed(names), ""))

    assert encode_state(forward) == encode_state(backward)
    assert json.loads(encode_state(forward))["tags"] == sorted(names)


@pytest.mark.parametrize(
    "content",
    [
        *(b"", b"{", b"[]", b"{}", b'{"version": "1"}', b'{"version": 1, "reload": 5}'),
        *(VERSION_1[:-99], encode_state(State())[:-9], b'{"version":%d,"reload":5}' % VERSION),
    ],
    ids=range(9),
)
def test_a_damaged_state_says_what_to_do(content):
    with pytest.raises(Ga4flowError, match="The state of shop is damaged"):
        decode_state(content, "shop")


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"{", "is damaged"), (b'{"version": %d}' % (VERSION + 1), "Upgrade ga4flow")],
)
def test_an_unreadable_state_alerts_and_is_left_as_it_is(content, message):
    cloud = Scenario()
    cloud.export(days_ago(1), messages=0)
    cloud.states.write("shop", content, 0)
    with pytest.raises(Ga4flowError, match=message):
        cloud.look()

    (alert,) = cloud.new_alerts()
    assert message in alert.cause
    assert cloud.states.read("shop")[0] == content
    assert cloud.new_runs() == []


def test_a_state_that_may_not_be_read_alerts():
    cloud = Scenario()
    cloud.interference["read"] = raising(Refused("Permission denied.", lasting=True))
    cloud.sweep()
    cloud.run(5)

    assert [each.cause for each in cloud.new_alerts()] == ["Permission denied."]


def test_a_lost_state_loses_no_day_and_still_guards_against_shrinking():
    cloud = Scenario(loaded=[3, 2, 1])
    del cloud.shop.shards[days_ago(3)]
    cloud.export(days_ago(2), 10, messages=0)
    cloud.export(days_ago(1), 120, messages=0)
    cloud.edit("sessions", code=1)
    cloud.states.objects.clear()
    cloud.look()

    assert cloud.shop.stored_rows() == {days_ago(3): 100, days_ago(2): 100, days_ago(1): 120}
    assert cloud.is_clean("sessions", "report")
    assert cloud.news() == ["consent"]


@pytest.mark.parametrize("content", [VERSION_1, VERSION_4], ids=[1, 4])
def test_a_state_is_read_as_written_whatever_an_earlier_reader_did_with_it(content):
    state = decode_state(content, "shop")
    written = encode_state(state)
    changed = decode_state(written, "shop")
    changed.paused = not changed.paused
    changed.loaded.clear()
    assert decode_state(written, "shop") == state != changed
