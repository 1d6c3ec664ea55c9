"""Peak memory with the add-on and without: while healing large pages, on a long table, and over sixty crawls."""

import subprocess
import sys
import tempfile
from pathlib import Path

from shop.server import Reply, serve

CRAWL = """
import gc, re, sys
import scrapy
from scrapy.crawler import AsyncCrawlerRunner
from scrapy.utils.defer import deferred_from_coro
from scrapy.utils.reactor import install_reactor

install_reactor("twisted.internet.asyncioreactor.AsyncioSelectorReactor")
from twisted.internet import task

base, path, pages, has_the_addon, crawls = sys.argv[1:]


class Reads(scrapy.Spider):
    name = path
    start_urls = [f"{base}/{path}/{number}" for number in range(int(pages))]

    def parse(self, response):
        for row in response.css("tr.entry") or [response]:
            yield {"name": row.css(".name::text").get(), "price": row.css(".price::text").get()}


def mebibytes(name):
    return int(re.search(name + r":\\s+(\\d+)", open("/proc/self/status").read())[1]) // 1024


async def main():
    settings = {"TELNETCONSOLE_ENABLED": False, "REMOTE_CONTROL_ENABLED": False, "LOG_ENABLED": False}
    runner = AsyncCrawlerRunner(settings | {"ADDONS": {"scrapy_selfheal.Addon": 400} if int(has_the_addon) else {}})
    sizes = []
    for _ in range(int(crawls)):
        await runner.crawl(crawler := runner.create_crawler(Reads))
        gc.collect()
        sizes.append(mebibytes("VmRSS"))
    print(mebibytes("VmHWM"), crawler.stats.get_value("selfheal/healed", 0), sizes[len(sizes) // 6], sizes[-1])


task.react(lambda _: deferred_from_coro(main()))
"""
TILES = "".join(
    f'<li class="tile t{k % 40}"><a href="/other/{k}"><b>Seed {k}</b></a><p>Sow it in week {k}, in sun.</p></li>'
    for k in range(4900)
)


def entry(number, price_class):
    return (
        f'<td class="name">Plant {number} of the north bed</td><td class="{price_class}">£{9 + number * 7 % 80}.50</td>'
    )


def main():
    price_class = "price"

    def answer(request):
        _, path, number = request.path.split("/")
        if path == "table":
            return Reply(
                f"<table>{''.join(f'<tr class=entry>{entry(n, price_class)}</tr>' for n in range(20_000))}</table>"
            )
        return Reply(f"<table><tr>{entry(int(number), price_class)}</tr></table><ul>{TILES * (path == 'large')}</ul>")

    with serve(answer) as base, tempfile.TemporaryDirectory() as folder:
        Path(folder, "crawl.py").write_text(CRAWL)

        def crawl(*arguments):
            command = [sys.executable, "crawl.py", base, *map(str, arguments)]
            return [*map(int, subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout.split())]

        wanted = sys.argv[1:] or ["large", "table", "many"]
        if "table" in wanted:
            peaks = [crawl("table", 1, has_the_addon, 1)[0] for has_the_addon in (0, 1, 1)]
            print("A table of 20,000 rows: {} MiB without, {} in a first crawl, {} in a second.".format(*peaks))
        if "many" in wanted:
            print("Sixty crawls: {} MiB after the 11th, {} after the last.".format(*crawl("small", 20, 1, 60)[2:]))
        if "large" in wanted:
            bare, healthy = (crawl("large", 48, has_the_addon, 1)[0] for has_the_addon in (0, 1))
            price_class = "cost"
            peak, healed = crawl("large", 48, 1, 1)[:2]
            print(
                f"48 pages of 500 KB: {bare} MiB without, {healthy} while healthy, {peak} with {healed} field healed."
            )


if __name__ == "__main__":
    main()
