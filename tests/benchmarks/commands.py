"""`status` and the dashboard, with 200 spiders and 10,000 incidents stored."""

import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from shop import layouts
from shop.server import serve

from scrapy_selfheal.dashboard.pages import Pages
from scrapy_selfheal.store.database import Store
from tests.harness import Project, Site

SPIDERS, EACH = 200, 50


def multiply(path):
    """Copies what one real crawl stored. One incident in fifty is open."""
    with closing(sqlite3.connect(path)) as db, db:
        db.row_factory = sqlite3.Row
        for table, copies in (("watches", 1), ("repairs", 1), ("runs", EACH), ("incidents", EACH)):
            row = dict(db.execute(f"select * from selfheal_{table}").fetchone())
            for number in range(SPIDERS * copies):
                changes = {"spider": f"shop{number % SPIDERS}", "id": number + 100}
                changes |= {"status": "open"} if table == "incidents" and number < SPIDERS else {}
                values = [changes.get(name, value) for name, value in row.items()]
                db.execute(f"insert into selfheal_{table} values ({', '.join('?' * len(row))})", values)


def median_seconds(action):
    times = []
    for _ in range(9):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main():
    site = Site()
    site.show(layouts.sale, after=30)
    with serve(site.answer) as site.url, tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder), site)
        project.crawl()
        multiply(project.data / "selfheal.db")
        project.configure(SPIDER_MODULES=["nursery.spiders"])
        options = {"cwd": folder, "env": project.environment, "capture_output": True}
        for command in (["list"], ["selfheal", "status"]):
            seconds = median_seconds(lambda c=command: subprocess.run([sys.executable, "-m", "scrapy", *c], **options))
            print(f"scrapy {' '.join(command)}: {seconds:.2f} s")
        pages = Pages(Store(project.data))
        for name in ("index.html", "spider-shop7.html", "incident-107.html"):
            assert pages.render(name)
            print(f"{name}: {median_seconds(lambda name=name: pages.render(name)) * 1000:.0f} ms")
    code = "import scrapy.cmdline, timeit; print(timeit.timeit('import scrapy_selfheal.commands', number=1))"
    print(f"importing the command: {float(subprocess.check_output([sys.executable, '-c', code])) * 1000:.0f} ms")


if __name__ == "__main__":
    main()
