import shutil
import subprocess
import sys
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import sync_playwright
from shop import layouts

HOSTILE = "&lt;img src=x onerror=alert(1)&gt;"


@pytest.fixture
def dashboard(project, site):
    site.show(
        lambda plant: (layouts.classic if site.served < 30 else layouts.sale)(plant).replace(
            "Code: ", f"Code: {HOSTILE}"
        )
    )
    project.crawl("secrets")
    command = [sys.executable, "-m", "scrapy", "selfheal", "serve", "--port", "0"]
    with subprocess.Popen(
        command, cwd=project.folder, env=project.environment, stdout=subprocess.PIPE, text=True
    ) as server:
        yield server.stdout.readline().split()[4]
        server.kill()


@pytest.mark.skipif(not shutil.which("chromium"), reason="the dashboard's browser test needs chromium on PATH")
def test_a_browser_walks_from_the_spiders_to_an_incident(dashboard):
    def walk():
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page, asked = browser.new_page(viewport={"width": 375, "height": 700}), []
            page.on("request", lambda request: asked.append(request.url))
            page.goto(dashboard)
            page.get_by_role("link", name="secrets").click()
            assert page.get_by_role("img", name="Fill rate of price").is_visible()
            page.locator("a.mono").first.click()
            assert "b.amount" in page.locator("article", has_text="span.price").inner_text()
            assert "<img src=x onerror=alert(1)>" in page.inner_text("main")
            assert page.locator("main img").count() == 0
            assert page.evaluate("document.documentElement.scrollWidth") == 375
            assert all(url.startswith(dashboard) for url in asked)

    with ThreadPoolExecutor() as pool:  # the tests' own thread has a running loop
        pool.submit(walk).result()


def test_a_foreign_host_is_refused_and_an_export_has_no_credentials(dashboard, project, selfheal):
    with pytest.raises(urllib.error.HTTPError, match="403"):
        urllib.request.urlopen(urllib.request.Request(dashboard, headers={"Host": "elsewhere.test"}))
    selfheal("serve", "--export", "out")
    files = {file.name: file.read_text() for file in (project.folder / "out").iterdir()}
    assert files["index.html"] == urllib.request.urlopen(dashboard).read().decode()
    assert "api_key=***" in str(files)
    assert "MARKER" not in str(files)
