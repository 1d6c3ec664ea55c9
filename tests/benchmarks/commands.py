"""`status` and the dashboard, with 200 spiders and 10,000 incidents stored."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from shop import layouts
from shop.server import serve

from scrapy_selfheal.dashboard.pages import Pages
from scrapy_selfheal.store import tables
from scrapy_selfheal.store.database import Store
from tests import servers
from tests.harness import Project, Site

SPIDERS, EACH = 200, 50


def multiply(store):
    """Copies what one real crawl stored. One incident in fifty is open."""
    with store.transaction() as db:
        for table, copies in ((tables.watches, 1), (tables.repairs, 1), (tables.runs, EACH), (tables.incidents, EACH)):
            first, rows = dict(db.execute(table.select()).mappings().first()), []
            for number in range(SPIDERS * copies):
                changes = {"spider": f"shop{number % SPIDERS}", "time": time.time() - (SPIDERS * copies - number) * 400}
                changes["id"] = number + 100 if table is tables.runs else str(number + 100)
                changes |= {"status": "open"} if table is tables.incidents and number >= SPIDERS * (EACH - 1) else {}
                if table is tables.runs and first["summary"]["crawl"]:
                    changes["summary"] = first["summary"] | {"crawl": changes["time"] - 600}
                rows.append({name: changes.get(name, value) for name, value in first.items()})
            db.execute(table.insert(), rows)
        if store.path is None:
            db.exec_driver_sql("ANALYZE")  # as the server soon would


def median_seconds(action):
    times = []
    for _ in range(9):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def measure(database):
    site = Site()
    site.show(layouts.sale, after=30)
    with serve(site.answer) as site.url, tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder), site)
        project.always["SELFHEAL_DATABASE_URL"] = database
        project.crawl()
        multiply(store := Store(project.data, database))
        project.configure(SPIDER_MODULES=["nursery.spiders"])
        options = {"cwd": folder, "env": project.environment, "capture_output": True}
        for command in (["list"], ["selfheal", "status"], ["selfheal", "history"]):
            seconds = median_seconds(lambda c=command: subprocess.run([sys.executable, "-m", "scrapy", *c], **options))
            print(f"scrapy {' '.join(command)}: {seconds:.2f} s")
        store.stay_connected()  # as the dashboard does
        pages = Pages(store, "token")
        for name in ("index.html", "spider-shop7.html", "incident-107.html"):
            assert pages.render(name)
            print(f"{name}: {median_seconds(lambda name=name: pages.render(name)) * 1000:.0f} ms")


def main():
    print("On SQLite")
    measure("")
    print("On PostgreSQL")
    with servers.postgresql() as url:
        measure(f"{url}/postgres")
    code = "import scrapy.cmdline, timeit; print(timeit.timeit('import scrapy_selfheal.commands', number=1))"
    print(f"importing the command: {float(subprocess.check_output([sys.executable, '-c', code])) * 1000:.0f} ms")


if __name__ == "__main__":
    main()
