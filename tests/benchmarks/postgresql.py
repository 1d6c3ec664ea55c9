"""This benchmark times a crawl of 100 pages on 10 sites, with SQLite and with a PostgreSQL server 20 ms away.

Each time is that of a whole `scrapy crawl` process. The two stores take turns, and each round starts from empty ones.
"""

import statistics
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

import psycopg
from shop.server import serve

from tests import servers
from tests.harness import Project, Site

ROUNDS, SITES, LATENCY = 7, 10, 0.02


def main():
    site, times, trips = Site(), defaultdict(list), {}
    with ExitStack() as stack:
        urls = [stack.enter_context(serve(site.answer)) for _ in range(SITES)]
        project = Project(Path(stack.enter_context(tempfile.TemporaryDirectory())), site)
        server = stack.enter_context(servers.postgresql())
        relay = stack.enter_context(servers.relay(server, LATENCY))
        project.always = {"SITES": urls, "ADDONS": {"scrapy_selfheal.Addon": 400}}
        project.crawl("many_sites")  # which compiles the bytecode
        for number in range(ROUNDS):
            with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
                connection.execute(f"create database round{number}")
            for crawl in ("first", "later"):
                for store, url in (("SQLite", ""), ("PostgreSQL", f"{relay.url}/round{number}")):
                    relay.connections = relay.round_trips = 0
                    began = time.perf_counter()
                    process = project.start("many_sites", SELFHEAL_DIR=f"round{number}", SELFHEAL_DATABASE_URL=url)
                    process.wait()  # with a timeout, it would poll
                    times[crawl, store].append(time.perf_counter() - began)
                    run = project.finish(process)
                    assert (len(run.items), run.outcome) == (100, "quiet") and "Can't use" not in run.log, run.log
                trips[crawl] = f"{relay.connections} connection, {relay.round_trips} round trips"
    for crawl in trips:
        near, far = times[crawl, "SQLite"], times[crawl, "PostgreSQL"]
        ratios = sorted(slow / fast for fast, slow in zip(near, far, strict=True))
        print(
            f"{crawl} crawl: SQLite {statistics.median(near):.2f} s, PostgreSQL {statistics.median(far):.2f} s, "
            f"x{statistics.median(ratios):.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f}); "
            f"the fastest of each, {min(near):.2f} s and {min(far):.2f} s; {trips[crawl]}"
        )


if __name__ == "__main__":
    main()
