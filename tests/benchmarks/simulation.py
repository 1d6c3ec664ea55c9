"""Checks the promises on many simulated sites. It prints a line for each seed with a breach, and then the totals."""

import argparse
import asyncio
import gc
import multiprocessing
import pkgutil
import sys
import time
from collections import Counter
from contextlib import nullcontext
from functools import partial
from importlib import import_module
from pathlib import Path

from scrapy.utils.reactor import install_reactor
from twisted.internet.defer import Deferred
from twisted.python.failure import Failure

from tests.simulation.cases import case_of, renewed
from tests.simulation.reports import alarm_lines_of, line_of, story_of
from tests.simulation.running import run_case
from tests.simulation.shrinking import shrink

SEEDS_A_PROCESS = 50


def in_a_reactor(function, hook):
    """Returns the result of an async function. A process can do this once."""
    install_reactor("twisted.internet.asyncioreactor.AsyncioSelectorReactor")
    from twisted.internet import reactor

    results = []

    def start():
        Deferred.fromFuture(asyncio.ensure_future(function())).addBoth(results.append).addBoth(lambda _: reactor.stop())

    reactor.callLater(0, start)
    with hook():
        reactor.run(installSignalHandlers=False)
    if isinstance(results[0], Failure):
        results[0].raiseException()
    return results[0]


def renewed_case_of(seed):
    return renewed(case_of(seed))


async def check(seeds, keep, alarms, make):
    lines, totals = [], Counter()
    for seed in seeds:
        run = await run_case(make(seed))
        totals += run.tally + Counter(seeds=1)
        lines += alarm_lines_of(run) if alarms else []
        if breaches := run.breaches:
            lines.append(line_of(run))
            totals.update(["seeds with a breach", f"first breach: {breaches[0][1].kind}"])
            if keep:
                (keep / f"{seed}.txt").write_text(story_of(run), encoding="utf-8")
    return lines, totals


def work(seeds, keep, hook, alarms, make):
    gc.disable()  # the process ends after a few seeds
    lines, totals = in_a_reactor(partial(check, seeds, keep, alarms, make), hook)
    return lines, totals + Counter({"CPU seconds": time.process_time()})


def run_seeds(seeds, jobs=1, keep=None, hook=nullcontext, alarms=False, make=case_of):
    """Yields the lines and the totals of each batch. `hook` makes a context manager that each worker runs inside."""
    for name in ("scrapy_poet", "scrapy.core.engine", "sqlalchemy.dialects.sqlite"):
        import_module(name)  # once, before the workers fork
    pkgutil.resolve_name("scrapy_selfheal:Addon")
    size = min(SEEDS_A_PROCESS, -(-len(seeds) // jobs))
    batches = [seeds[start : start + size] for start in range(0, len(seeds), size)]
    with multiprocessing.get_context("fork").Pool(jobs, maxtasksperchild=1) as pool:
        yield from pool.imap(partial(work, keep=keep, hook=hook, alarms=alarms, make=make), batches)


async def show(seed, whole, make):
    run = await run_case(make(seed))
    print(story_of(await shrink(run) if run.breaches and not whole else run))
    return bool(run.breaches)


def seeds_of(text):
    seeds = []
    for part in text.split(","):
        start, _, stop = part.partition(":")
        seeds += range(int(start), int(stop or int(start) + 1))
    return seeds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=seeds_of, default="0:200", help="such as 0:5000 or 7,12,40:50")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--show", type=int, metavar="SEED", help="print this seed as a small case")
    parser.add_argument("--whole", action="store_true", help="with --show, don't shrink the case")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="write each breach's spider, log and pages here")
    parser.add_argument("--alarms", action="store_true", help="list the alarms that are false, missing or misnamed")
    parser.add_argument("--without-rule", type=int, choices=range(1, 8), help="switch this rule of proof off")
    parser.add_argument("--renewed", action="store_true", help="replace every entry each night")
    options = parser.parse_args()
    hook, make = nullcontext, renewed_case_of if options.renewed else case_of
    if options.without_rule:  # imported only now, so that the rest also runs against an earlier release
        hook = partial(import_module("tests.simulation.rules").without_rule, options.without_rule)
    if options.show is not None:
        return in_a_reactor(partial(show, options.show, options.whole, make), hook)
    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)
    totals, start = Counter({"seeds with a breach": 0}), time.monotonic()
    for lines, more in run_seeds(options.seeds, options.jobs, options.keep, hook, options.alarms, make):
        totals.update(more)
        for line in lines:
            print(line, flush=True)
    for name, number in sorted(totals.items()):
        print(f"{number:9.0f}  {name}")
    cpu, wall = totals["CPU seconds"] / totals["seeds"], (time.monotonic() - start) / totals["seeds"]
    print(f"A seed took {cpu:.2f} s of CPU, and {wall:.2f} s by the clock.")
    return bool(totals["seeds with a breach"])


if __name__ == "__main__":
    sys.exit(main())
