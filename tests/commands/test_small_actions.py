"""`mcp`, `doctor`, `replay` and `golden import`, where each could give a wrong verdict."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date
from pathlib import Path
from types import SimpleNamespace

import pytest
from scrapy.exceptions import UsageError
from web_poet import HttpResponse, WebPage, field
from web_poet.testing import Fixture

from scrapy_selfheal.commands import _enter
from scrapy_selfheal.commands.mcp_tools import McpTools
from scrapy_selfheal.crawl.fixtures import SavedPage, load_fixtures
from scrapy_selfheal.crawl.variants import Variants
from scrapy_selfheal.detect.profile import Profile
from scrapy_selfheal.evidence.known_pages import Address, KnownPages
from scrapy_selfheal.healing.bridge import BridgeError
from scrapy_selfheal.healing.checking.evidence import Evidence
from scrapy_selfheal.offline.known_pages import of_this_run
from scrapy_selfheal.offline.replay import losses
from scrapy_selfheal.store.database import Store
from tests.units.test_checking import KNOWN, KNOWN_PAGE, URL, outcome, reader


def test_mcp_says_when_it_is_outside_a_project_and_can_be_given_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)  # so that the path and the environment are put back
    monkeypatch.setenv("SCRAPY_SETTINGS_MODULE", "")
    with pytest.raises(BridgeError, match="is no Scrapy project; start the server with `--project DIR`"):
        McpTools(Store(tmp_path)).status()
    with pytest.raises(UsageError, match=r"has no scrapy\.cfg"):
        _enter(tmp_path)

    (folder := tmp_path / "elsewhere").mkdir()
    (folder / "scrapy.cfg").write_text("[settings]\ndefault = elsewhere_settings\n")
    (folder / "elsewhere_settings.py").write_text("SELFHEAL_DIR = 'own'")
    assert (_enter(Path("elsewhere"))["SELFHEAL_DIR"], Path.cwd()) == ("own", folder)
    with pytest.raises(BridgeError, match="there is no store"):
        McpTools(Store(folder)).history()


class DatedPage(WebPage):
    @field
    def title(self):
        return self.css("h1::text").get()

    @field
    def seen(self):
        return date.today().isoformat()


def test_a_fixture_is_judged_at_its_frozen_time(tmp_path):
    for title in ("Sage", "Mint"):
        inputs, meta = [HttpResponse(URL, b"<h1>Sage</h1>")], {"frozen_time": "2020-02-03T12:00:00"}
        Fixture.save(tmp_path, inputs=inputs, item={"title": title, "seen": "2020-02-03"}, meta=meta)
    with ThreadPoolExecutor(1) as pool:  # the tests' own thread has a running loop
        failing = pool.map(SavedPage.failing_fields, load_fixtures([(tmp_path, DatedPage)], {}, ""))
    assert list(failing) == [[], ["title"]]


@pytest.mark.parametrize(
    ("change", "lost"),
    [
        (lambda item: item, []),
        (lambda item: item | {"title": None}, ["title is blank in 6 of 6 items, where 100% of the known ones had it"]),
        (lambda item: {n: item[n] for n in item if n != "price"}, ["price is still blank in every item"]),
    ],
)
def test_a_replay_fails_for_any_field_that_its_items_lose(change, lost):
    made = outcome(reader("b::text", "i::text", change=change), KNOWN_PAGE, known=None)
    assert losses(Evidence([KNOWN]), [made], ["price"]) == lost


def test_known_pages_of_a_session_count_only_for_a_run_with_the_same_arguments():
    def profile(*currencies):
        variants = {f"own+{Variants({'currency': own}, {}).of_the_run}": own for own in currencies} | {"own": "any"}
        pages = [replace(KNOWN.page, address=Address(name, variant=variant)) for variant, name in variants.items()]
        return Profile("parse", "hall.test", known=KnownPages(pages))

    def used(profile, **arguments):
        return [page.address.url for _, page in of_this_run(SimpleNamespace(arguments=arguments), [profile])]

    assert used(profile("EUR", "USD"), currency="USD") == ["USD", "any"]
    assert used(profile("EUR", "USD")) == used(profile("EUR"), currency="USD") == ["any"]
    assert used(profile("EUR")) == ["EUR", "any"]


def test_rows_as_a_person_types_them_heal_a_spider(project, site, selfheal):
    names = ["Crème Rose", "Müller Mint", "Piñon Pine"]
    page = '<article class="plant"><h2>{}</h2><b class="cost">€{}622.99</b></article>'
    site.routes["plant"] = lambda request: page.format(names[request.number], request.number + 1)
    typed = ["Cre\u0300me\u00a0Rose", "Mu\u0308ller Mint", "Pin\u0303on Pine"]
    rows = [f'{site.url}/plant/{n},{name},"{n + 1},622.99",fine' for n, name in enumerate(typed)]
    (project.folder / "rows.csv").write_text("\n".join(["url,name,price,Remarks", *rows, "Total,,7868.97,"]), "utf-8")
    assert "no field called 'Remarks', so that is ignored" in selfheal("golden", "import", "plain", "rows.csv")
    (report,) = json.loads(project.command("heal", "plain", "--json").stdout)["reports"]
    assert sorted(own["name"] for own in report["healed"]) == ["name", "price"]
