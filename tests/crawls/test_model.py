"""These tests run real crawls, through the real SDK."""

import json

from shop import layouts
from shop.server import Reply

from tests.harness import never_wrong
from tests.messages_api import css, error, fields_in, looks_up_each_field

ALONE = {"SELFHEAL_MODEL": "claude-sonnet-5-6", "SELFHEAL_PROPOSERS": ["model"]}


def test_a_heal_on_the_first_attempt(project, site, api):
    api.script = looks_up_each_field
    site.show(layouts.renamed, after=30)
    run = project.crawl(**ALONE, LOG_LEVEL="DEBUG")
    assert run.items == site.items
    assert run.outcome == "healed"
    assert run["model/turns"] == len(api.requests) == 3
    assert 0 < run["model/cost"] < 0.03
    assert [tool["name"] for tool in api.requests[0]["tools"]] == [
        "brief",
        "pages",
        "view",
        "find",
        "try_recipe",
        "submit",
        "give_up",
    ]
    assert "Proposed by: model" in run.log
    assert "MARKER" not in run.log
    assert "Old query" not in run.log


def test_a_key_alone_does_not_turn_the_model_on(project, site, api):
    site.show(layouts.sign_in, after=30)
    assert project.crawl().outcome == "escalated"
    assert api.requests == []
    assert "## Field 'price'" in (project.data / "plants/BRIEF.md").read_text()


def test_the_model_is_not_asked_when_the_search_heals(project, site, api):
    site.show(layouts.renamed, after=30)
    assert project.crawl(SELFHEAL_MODEL="claude-sonnet-5-6").outcome == "healed"
    assert api.requests == []


def with_a_former_price(plant):
    return layouts.renamed(plant).replace("<span", f'<span class="before">€{plant.price + 5:.2f}</span><span')


def test_a_former_price_is_rejected_and_the_second_attempt_heals(project, site, api):
    def script(brief):
        verdict = yield "submit", {"recipes": {"price": css("article span", first=True)}}
        assert verdict.startswith("Rejected. Attempts left: 1.\nprice: rejected: it misses a known value")
        yield "submit", {"recipes": {"price": css("span.plant__cost")}}

    api.script = script
    site.show(with_a_former_price, after=30)
    assert project.crawl(**ALONE).items == site.items


def test_the_struck_through_price_is_rejected(project, site, api):
    def script(brief):
        yield "submit", {"recipes": {"price": css("del b", struck=True)}}
        yield "submit", {"recipes": {"price": css("b.amount")}}

    api.script = script
    prices = '<del><b class="amount">€{:.2f}</b></del><b class="amount">€{:.2f}</b>'
    site.show(lambda p: layouts.sold_out(p).replace("<p>Sold out</p>", prices.format(p.price + 5, p.price)), after=30)
    assert project.crawl(**ALONE).items == site.items
    assert "rejected: it misses a known value" in api.results[0]


def test_blanking_an_optional_field_is_rejected(project, site, api):
    def script(brief):
        assert len(fields_in(brief)) == 6
        recipes = {
            "name": css("h2"),
            "price": css("b.amount"),
            "code": css("small"),
            "traits": css(".badge"),
            "photo": css("picture img", read="@src"),
            "latin_name": css("i.species"),
        }
        yield "submit", {"recipes": recipes}
        yield "give_up", {"reason": "I can't find it."}

    api.script = script
    site.show(layouts.sale, after=30)
    run = project.crawl(**ALONE)
    assert api.results[0].startswith("Rejected")
    assert "latin_name: rejected: it misses a known value" in api.results[0]
    assert (run.outcome, run["healed"]) == ("healed+escalated", 5)
    assert never_wrong(run.items, site.items)


def test_reciting_the_known_values_is_rejected(project, site, api):
    def script(brief):
        (_, value) = fields_in(brief)["price"]
        yield "submit", {"recipes": {"price": css(f'span:contains("{value}")')}}
        yield "submit", {"recipes": {"price": css("h1", transforms=[["between", "", " "], ["wrap", value, ""]])}}

    api.script = script
    site.show(layouts.renamed, after=30)
    run = project.crawl(**ALONE)
    assert run.outcome == "escalated"
    assert never_wrong(run.items, site.items)
    assert project.escalation().count("- Tried (model)") == 2


def test_a_sign_in_wall_is_escalated_with_nothing_invented(project, site, api):
    def script(brief):
        yield "view", {"page": "held-1"}
        yield "submit", {"recipes": {"price": css("footer", transforms=[["between", "Delivery ", ""]])}}
        yield "give_up", {"reason": "The price is behind a sign-in wall."}

    api.script = script
    echo = '<meta name="id" content="COOKIEMARKER AUTHMARKER URLMARKER">'
    site.show(lambda plant: Reply(layouts.sign_in(plant).replace("<h1>", f"{echo}<h1>")), after=30)
    run = project.crawl("secrets", SELFHEAL_MODEL="claude-sonnet-5-6")
    assert run.outcome == "escalated"
    assert never_wrong(run.items, site.items)
    assert "Sign in for trade prices" in api.results[0]
    assert api.results[1].startswith("Rejected")
    assert "gave up: The price is behind a sign-in wall" in project.escalation("secrets")
    assert "MARKER" not in json.dumps(api.requests)


def test_a_repair_that_nothing_proves_is_only_suggested(project, site, api):
    def script(brief):
        yield "submit", {"recipes": {"price": css("span.plant__cost")}}

    api.script = script
    site.show(lambda p: layouts.renamed(p).replace(f"{p.price:.2f}", f"{p.price + 100:.2f}"), after=30)
    for _ in range(2):
        run = project.crawl(SELFHEAL_MODEL="claude-sonnet-5-6")
        assert run.outcome == "escalated"
        assert never_wrong(run.items, site.items)
        assert "scrapy selfheal approve" in run.log


def test_the_budget_stops_a_run(project, site, api):
    def script(brief):
        while True:
            yield "view", {"page": "held-1"}

    api.script = script
    site.show(layouts.renamed, after=30)
    run = project.crawl(**ALONE, SELFHEAL_INCIDENT_BUDGET=0.06)
    assert run.outcome == "escalated"
    assert 0 < run["model/cost"] <= 0.06
    assert "could pass SELFHEAL_INCIDENT_BUDGET ($0.06)" in project.escalation()


def test_a_wait_beyond_the_deadline_does_not_hold_the_crawl(project, site, api):
    api.failure = lambda: error(429, "rate_limit_error", **{"retry-after": "3600"})
    site.show(lambda plant: layouts.sign_in(plant).replace("h1", "h2"), after=30)
    run = project.crawl(SELFHEAL_MODEL="claude-sonnet-5-6", SELFHEAL_DEADLINE=60)
    assert run.outcome == "healed+escalated"
    assert len(run.items) == site.plants
    assert run["paused_seconds"] < 30
    assert len(api.requests) == 1
    assert "beyond SELFHEAL_DEADLINE" in project.escalation()


async def propose_the_cost(bridge):
    bridge.submit({"price": css("span.plant__cost")})


def fail(bridge):
    raise KeyError("mine")


def test_a_users_own_proposers_run_in_order(project, site):
    site.show(layouts.renamed, after=30)
    run = project.crawl(SELFHEAL_PROPOSERS=[f"{__name__}.fail", f"{__name__}.propose_the_cost", "search"])
    assert run.items == site.items
    assert f"Proposed by: {__name__}.propose_the_cost" in run.log
