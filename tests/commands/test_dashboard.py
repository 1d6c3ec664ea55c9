import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import sync_playwright
from shop import layouts

from tests.messages_api import css, fields_in

HOSTILE = "&lt;img src=x onerror=alert(1)&gt;"


def redesigned(plant):
    """The model can mend the name, and the price gets a label that needs a person's approval."""
    page = layouts.renamed(plant).replace("<span", "<label>Trade</label><span")
    return page.replace("<h1>", '<h2 class="plant__name">').replace("</h1>", "</h2>")


def script(brief):
    recipes = {"price": css("span.plant__cost"), "name": css("h2.plant__name")}
    yield "submit", {"recipes": {name: recipes[name] for name in fields_in(brief)}}
    yield "give_up", {"reason": "Nothing else holds the price."}


@pytest.fixture
def dashboard(project, on_each_database):
    """It starts before the first crawl."""
    command = [sys.executable, "-m", "scrapy", "selfheal", "serve", "--port", "0"]
    with subprocess.Popen(
        command, cwd=project.folder, env=project.environment, stdout=subprocess.PIPE, text=True
    ) as server:
        yield server.stdout.readline().split()[4]
        server.kill()


@pytest.mark.skipif(not shutil.which("chromium"), reason="the dashboard's browser test needs chromium on PATH")
@pytest.mark.parametrize(
    "database", [pytest.param("sqlite", marks=pytest.mark.exhaustive), "postgresql"], indirect=True
)
def test_a_person_with_a_phone_approves_sees_the_patch_and_undoes(dashboard, project, site, api):
    api.script, site.plants = script, 40
    site.show(lambda p: (layouts.classic if site.served < 25 else redesigned)(p).replace(p.name, HOSTILE + p.name))

    def walk(page):
        page.goto(dashboard)
        assert "Crawl once" in page.inner_text("main")
        project.crawl("secrets", SELFHEAL_MODEL="claude-sonnet-5-6", SELFHEAL_PROPOSERS=["model"])
        page.reload()
        assert "needs approval" in page.locator("tr", has_text="secrets").first.inner_text()
        page.get_by_role("link", name="secrets").click()
        page.get_by_role("group", name="Fill rate of price").locator("a").click()
        price = page.locator("article", has_text="span.price")
        assert "plant__cost" in price.locator("mark").last.inner_text()
        assert "It would deliver" in price.text_content()
        page.get_by_text("The model calls submit").first.click()
        assert "span.plant__cost" in page.locator("details[open]").inner_text()
        assert "<img src=x onerror=alert(1)>" in page.inner_text("main")
        assert page.locator("main img").count() == 0
        assert "api_key=***" in page.content()
        assert "MARKER" not in page.content()
        assert page.evaluate("document.documentElement.scrollWidth") == 375

        assert project.escalation("secrets")
        price.get_by_role("button", name="Approve").click()
        assert "was approved, and is in force" in price.inner_text()
        assert not list(project.data.glob("*/*.md"))
        price.get_by_role("button", name="Show the patch").click(timeout=90_000)
        assert "span.plant__cost::text" in page.inner_text(".diff")
        page.go_back()
        price.get_by_role("button", name="Undo").click()
        assert "out of force" in price.inner_text()
        assert "open" in page.inner_text("h1")

    def in_a_browser():
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page, asked, errors = browser.new_page(viewport={"width": 375, "height": 700}), [], []
            page.on("request", lambda request: asked.append(request.url))
            page.on("console", lambda message: errors.append(message.text))
            walk(page)
            assert errors == []
            assert all(url.startswith(dashboard) for url in asked)

    with ThreadPoolExecutor() as pool:  # the tests' own thread has a running loop
        pool.submit(in_a_browser).result()
