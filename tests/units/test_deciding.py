"""Decisions and the dashboard, on a store that is filled with no crawl."""

import http.client
import re
import threading
import time
from dataclasses import replace
from urllib.parse import urlencode

import pytest

from scrapy_selfheal.commands.history import describe
from scrapy_selfheal.dashboard import texts
from scrapy_selfheal.dashboard.charts import charts
from scrapy_selfheal.dashboard.pages import Pages, spider_page
from scrapy_selfheal.dashboard.server import Actions, make_server
from scrapy_selfheal.detect.repair_records import RepairRecord
from scrapy_selfheal.detect.run_summary import Summary
from scrapy_selfheal.healing.escalation import as_markdown
from scrapy_selfheal.healing.report import FieldReport, Report
from scrapy_selfheal.queries.query import Step
from scrapy_selfheal.queries.recipe import Recipe
from scrapy_selfheal.queries.repair import Repair
from scrapy_selfheal.store import decisions, incidents, profiles
from scrapy_selfheal.store.database import Store
from scrapy_selfheal.store.runs import Run
from scrapy_selfheal.store.standing import standings

SPIDER = "my shop"
PRICE = FieldReport("price", "layout", "it has moved", "a.py:3", "css('.price')", "css('.cost')", repair_id="r1")
NAME = FieldReport("name", "layout", "it has gone", "a.py:4", "css('h1')")


@pytest.fixture
def store(tmp_path, database):
    return Store(tmp_path, database)


def add(store, id, escalated, status="open", is_approved=False):
    report = Report(SPIDER, "parse", "shop.test", time.time(), [], escalated, ["http://shop.test/1"], id=id)
    with store.transaction() as db:
        incidents.save(db, report, status)
        if PRICE in escalated and not is_approved:
            repair = Repair((Step("css", ".price"),), Recipe("css", ".cost"))
            record = RepairRecord("r1", repair, "", 0, "suggested", field="price", where="a.py:3", incident=id)
            record.stored_status = "suggested"
            profiles.save_repair(db, {"spider": SPIDER, "callback": "parse", "site": "shop.test"}, record)
    return report


def now(store, id):
    with store.transaction(write=False) as db:
        stored = incidents.get(db, id)
        return stored.status, *(own.state for own in standings(db, stored))


def test_an_approval_closes_each_incident_that_waited_for_it_and_renews_the_escalation(store, tmp_path):
    reports = [add(store, "monday", [PRICE]), add(store, "tuesday", [PRICE, NAME])]
    (path := decisions.escalation_file(tmp_path, SPIDER)).parent.mkdir()
    path.write_text(as_markdown(reports))
    decisions.decide(store, tmp_path, decisions.approve, "monday")
    assert (now(store, "monday"), now(store, "tuesday")) == (
        ("closed", "in force"),
        ("open", "in force", "needs a person"),
    )
    assert re.findall("(?m)^### `(\\w+)", path.read_text()) == ["name"]
    decisions.decide(store, tmp_path, decisions.reject, "tuesday")
    assert not path.exists()


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_no_command_that_would_fail_is_offered(store, tmp_path):
    add(store, "monday", [PRICE])

    def offered():
        with store.transaction(write=False) as db:
            stored = incidents.get(db, "monday")
            history = "\n".join(describe(stored.report, stored.status, standings(db, stored)))
        text = Pages(store).render("incident-monday.html") + history
        return set(re.findall(r"scrapy selfheal (approve|reject|rollback) r1", text))

    assert offered() == {"approve", "reject"}
    decisions.decide(store, tmp_path, decisions.approve, "r1")
    assert offered() == {"rollback"}
    decisions.decide(store, tmp_path, decisions.rollback, "r1")
    assert offered() == set()
    assert "<code>scrapy selfheal check &#39;my shop&#39;" in Pages(store).render("incident-monday.html")


def test_an_incident_stops_waiting_when_its_crawl_is_gone(store, monkeypatch):
    add(store, "monday", [NAME], "waiting")
    assert now(store, "monday")[0] == "waiting"
    later = time.time() + 61
    monkeypatch.setattr(time, "time", lambda: later)
    assert now(store, "monday")[0] == "open"
    assert ">waiting<" not in Pages(store).render("index.html")
    with store.transaction(write=False) as db:
        assert [len(incidents.latest(db, SPIDER, (status,))) for status in ("open", "waiting")] == [1, 0]


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_the_index_keeps_an_open_incident_and_an_export_has_no_buttons(store, tmp_path):
    add(store, "oldest", [PRICE])
    for number in range(10):
        add(store, f"later{number}", [NAME], "closed")
    pages = Pages(store)
    assert 'href="incident-oldest.html"' in pages.render("index.html")
    assert ">broken<" not in pages.render("index.html")
    pages.export(tmp_path)
    files = {file.name: file.read_text() for file in tmp_path.glob("*.html")}
    assert set(re.findall(r'href="([^":]+)"', "".join(files.values()))) == files.keys()
    assert "<form" not in "".join(files.values())
    assert not re.search(r'<form|href="[^":]+"', Pages(store, "token").render("report-oldest.html"))


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_only_its_own_pages_may_decide_and_a_dead_link_gets_a_page(store, tmp_path):
    add(store, "monday", [PRICE])
    with make_server(Actions(store, tmp_path, dict), 0) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        origin = f"http://127.0.0.1:{server.server_port}"

        def ask(path, form=None, **headers):
            connection = http.client.HTTPConnection("127.0.0.1", server.server_port)
            connection.request("POST" if form else "GET", path, form and urlencode(form), headers)
            with connection.getresponse() as response:
                return response.status, response.read().decode()

        form = {"id": "r1", "token": re.search(r'name="token" value="(.+?)"', ask(f"/{spider_page(SPIDER)}")[1])[1]}
        assert ask("/approve", form)[0] == ask("/approve", form, Origin="http://elsewhere.test")[0] == 403
        assert ask("/approve", form | {"token": "é"}, Origin=origin)[0] == ask("/", Host="elsewhere.test")[0] == 403
        for path in ("/approve?id=r1", "/incident-none.html", "/spider-.html", "/spider-_d800__0_.html", "/base.html"):
            status, text = ask(path)
            assert (status, "See all spiders" in text) == (404, True)
        assert now(store, "monday") == ("open", "needs approval")
        assert [ask("/approve", form, Origin=origin)[0] for _ in range(2)] == [303, 409]
        add(store, "tuesday", [PRICE, NAME], is_approved=True)
        fields = re.findall(r'name="field" value="(.+?)"', ask("/incident-tuesday.html")[1])
        assert fields == ["name"]
        assert ask("/accept", form | {"id": "tuesday", "field": "name"}, Origin=origin)[0] == 303
        server.shutdown()
    assert now(store, "monday") == now(store, "tuesday") == ("closed", "in force")


def test_charts_keep_empty_runs_and_mark_only_the_fields_of_an_incident():
    full = Summary(10, fills={"price": 1, "name": 1}, delivered=10)
    run = Run(SPIDER, 0, "finished", "", True, "", full)
    runs = [replace(run, time=10), replace(run, time=20, summary=Summary()), replace(run, time=30)]
    outcomes = [incidents.Outcome("a", 15, [], ["the pages"]), incidents.Outcome("b", 25, ["price"], [])]
    assert {chart.name: [(p.text, p.mark) for p in chart.points[1:]] for chart in charts(runs, outcomes)} == {
        "Items": [("0", "broken"), ("10", "")],
        "price": [("no items", "empty"), ("100%", "healed")],
        "name": [("no items", "empty"), ("100%", "")],
    }


def test_markup_is_indented_with_its_element_marked():
    shown = texts.indented('<div><img src="a"><p class="x">One <b>2</b></p><p>3</p></div>', '<p class="x">One')
    assert shown.unescape().splitlines() == [
        "<div>",
        '  <img src="a">',
        '  <mark><p class="x"></mark>',
        "    <mark>One </mark>",
        "    <mark><b>2</b></mark>",
        "  <mark></p></mark>",
        "  <p>3</p>",
        "</div>",
    ]
    assert "<p" not in shown


def test_page_text_stays_text():
    assert texts.prose("<b> `<i>`") == "&lt;b&gt; <code>&lt;i&gt;</code>"
    assert texts.link("javascript:alert(1)") == "javascript:alert(1)"
