"""These tests show how the model's loop takes unusual replies, prices and waits."""

import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import pytest
from shop import layouts

from scrapy_selfheal.agent.budget import Budget
from scrapy_selfheal.agent.loop import ModelProposer
from scrapy_selfheal.healing.journal import Journal
from tests.messages_api import css, error, looks_up_each_field, message
from tests.units.test_bridge import ask_the_model, bridge_to

LOOK = {"type": "tool_use", "id": "toolu_a", "name": "pages", "input": {}}
SUBMIT = LOOK | {"id": "toolu_b", "name": "submit", "input": {"recipes": {"price": css("span.plant__cost")}}}


def test_values_that_are_newer_than_the_sdk_are_taken_and_sent_back(api):
    blocks = [{"type": "sketch", "lines": [1, None]}, LOOK | {"caller": {"type": "someone_new"}}]
    usage = {"input_tokens": 9, "output_tokens": 5, "cache_read_input_tokens": None, "service_tier": "overnight"}
    api.first = [message(blocks, "a_new_reason", usage=usage), message([SUBMIT], "tool_use")]
    bridge, _ = ask_the_model()
    assert not bridge.fields
    assert api.requests[1]["messages"][1]["content"] == blocks


@pytest.mark.parametrize("reason", ["refusal", "schema_enforcement_failed", "model_context_window_exceeded"])
def test_the_calls_of_a_spoilt_reply_are_not_run(api, reason):
    api.first = [message([SUBMIT], reason)]
    bridge, journal = ask_the_model()
    assert list(bridge.fields) == ["price"]
    assert reason in journal


@pytest.mark.parametrize("cut", [[], [{"type": "thinking", "thinking": "So"}], [SUBMIT | {"input": {}}]])
def test_a_turn_that_is_cut_off_is_asked_for_again_with_more_room(api, cut):
    api.first = [message([LOOK], "tool_use"), message(cut, "max_tokens"), message([SUBMIT], "tool_use")]
    bridge, _ = ask_the_model()
    assert not bridge.fields
    assert [request["max_tokens"] for request in api.requests] == [4096, 4096, 8192]
    assert [block["type"] for block in api.requests[2]["messages"][-1]["content"]] == ["tool_result", "text"]


def test_a_model_that_is_always_cut_off_is_given_up_on(api):
    api.failure = lambda: message([], "max_tokens")
    assert "ended in 'max_tokens'" in ask_the_model()[1]
    assert len(api.requests) == 3


def cost_of(model):
    Budget(model, 1, 1).charge({"input_tokens": 1000, "output_tokens": 1000}, journal := Journal())
    return journal.cost


def test_no_known_model_costs_more_than_an_unknown_one():
    assert cost_of("unheard-of") >= cost_of("claude-fable-5-1") > cost_of("claude-sonnet-5-6") > 0


def test_an_unknown_model_can_heal_on_the_default_budget(api):
    api.script = looks_up_each_field
    bridge, _ = ask_the_model("unheard-of")
    assert not bridge.fields
    assert api.requests[0]["max_tokens"] < 4096


def test_replies_of_full_length_stay_within_the_budget(api):
    def in_full():
        return message([LOOK], "tool_use", usage={"input_tokens": 900, "output_tokens": api.requests[-1]["max_tokens"]})

    api.failure = in_full
    bridge, journal = ask_the_model("unheard-of", budget=0.9)
    assert 0.7 < bridge.journal.cost <= 0.9
    assert "since its own is unknown" in journal


@pytest.mark.parametrize(
    "header",
    [{"retry-after": "900"}, {"retry-after-ms": "900000"}, {"retry-after": formatdate(time.time() + 86_400)}],
    ids=["seconds", "milliseconds", "date"],
)
def test_a_wait_beyond_the_deadline_ends_this_turn_and_the_next_at_once(api, header):
    api.failure = lambda: error(529, **header)
    proposer, deadline = ModelProposer(Budget("claude-sonnet-5-6", 1, 1)), time.monotonic() + 30
    for bridge in (bridge_to(layouts.renamed), bridge_to(layouts.renamed)):
        with ThreadPoolExecutor() as pool:
            pool.submit(proposer.propose, bridge, deadline).result()
        assert "beyond SELFHEAL_DEADLINE" in bridge.journal.entries[-1].text
    assert len(api.requests) == 1
    assert time.monotonic() < deadline - 10


def test_a_short_wait_is_sat_out(api):
    api.first = [error(429, **{"retry-after-ms": "50"}), message([SUBMIT], "tool_use")]
    assert not ask_the_model()[0].fields
