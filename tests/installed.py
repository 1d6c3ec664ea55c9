"""Heals a crawl with the installed package, away from the checkout. Run it with that environment's Python."""

import json
import os
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "example_project"))

from shop.plants import make_plant
from shop.server import Shop, serve

PLANTS = 60
SETTINGS = 'ADDONS = {"scrapy_selfheal.Addon": 400}\nSPIDER_MODULES = ["spider"]\nLOG_LEVEL = "WARNING"\n'
SPIDER = """import scrapy

class Prices(scrapy.Spider):
    name = "prices"
    start_urls = {urls}

    def parse(self, response):
        yield {{"name": response.css("h1::text").get(), "price": response.css("span.price::text").get()}}
"""


def main():
    os.environ["TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS"] = ""
    assert "site-packages" in find_spec("scrapy_selfheal").origin
    with tempfile.TemporaryDirectory() as folder, serve(Shop("sale", 30, PLANTS).answer) as url:

        def scrapy(*arguments):
            done = subprocess.run(
                [sys.executable, "-m", "scrapy", *arguments], cwd=folder, capture_output=True, text=True
            )
            assert "Traceback" not in done.stderr, done.stderr
            return done.stdout + done.stderr

        Path(folder, "scrapy.cfg").write_text("[settings]\ndefault = settings\n")
        Path(folder, "settings.py").write_text(SETTINGS)
        Path(folder, "spider.py").write_text(SPIDER.format(urls=[f"{url}/plant/{n}" for n in range(PLANTS)]))
        assert "Healed price" in scrapy("crawl", "prices", "-O", "items.json")
        found = sorted((item["name"], item["price"]) for item in json.loads(Path(folder, "items.json").read_text()))
        assert found == sorted((plant.name, f"€{plant.price:.2f}") for plant in map(make_plant, range(PLANTS)))
        assert "repaired" in scrapy("selfheal", "status")
        assert "FAIL" not in scrapy("selfheal", "doctor")
        scrapy("selfheal", "serve", "--export", "pages")
        assert "prices" in Path(folder, "pages/index.html").read_text()
        assert "+++ b/spider.py" in scrapy("selfheal", "patch", "prices")
    print("The installed package healed a crawl.")


if __name__ == "__main__":
    main()
