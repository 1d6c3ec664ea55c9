"""A long healthy crawl with the variety of a real shop. Nothing may be repaired or escalated."""

import argparse
import random
import tempfile
from dataclasses import replace
from pathlib import Path

from shop import layouts
from shop.server import serve

from tests.harness import Project, Site

SECTION = 400  # pages that share a template and a stock level


def varied(seed):
    def look(plant):
        number = int(plant.code[1:].partition("-")[0])
        section, dice = random.Random(f"{seed} {number // SECTION}"), random.Random(f"{seed} page {number}")
        sold_out, dear, named = section.choice([0, 0.02, 0.1, 0.9]), section.choice([1, 1, 10, 60]), section.random()
        plant = replace(
            plant, price=plant.price * dear, latin_name=plant.latin_name if dice.random() < named**3 else None
        )
        plant = replace(plant, traits=plant.traits[: section.choice([0, 1, 3, 3])])
        if dice.random() < 0.002:
            return layouts.frame("<h2>Page not found</h2>")
        page = (layouts.sold_out if dice.random() < sold_out else layouts.classic)(plant)
        extras = ["", '<div class="gallery"><img src="/more.jpg"></div>', '<p class="bundle">Three for €9.99</p>']
        rare = f'<p class="award-{dice.choice("abcdefgh")}">Best In Show</p>' * (dice.random() < 0.01)
        return page.replace("</article>", f"{section.choice(extras)}{rare}</article>")

    return look


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=50_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--mode", default="heal")
    options = parser.parse_args()
    site = Site()
    site.plants = options.pages
    site.show(varied(options.seed))
    with serve(site.answer) as site.url, tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder), site)
        extensions = {"tests.probes.Recorder": 9000, "tests.probes.MemoryGauge": 1}
        unfiltered = "scrapy.dupefilters.BaseDupeFilter"  # the usual one grows with each request
        process = project.start("plain", SELFHEAL_MODE=options.mode, EXTENSIONS=extensions, DUPEFILTER_CLASS=unfiltered)
        process.wait()
        run = project.finish(process)
        store = sum(file.stat().st_size for file in project.data.glob("*.db"))
    print(*run.own_log, sep="\n")
    print(f"{len(run.items)} items; {run['healed']} healed, {run['escalated']} escalated, {run['errors']} errors")
    print(f"extra requests: {run['refetched'] / options.pages:.3%}; paused {run['paused_seconds']:.1f} s")
    gauge = [event[1] for event in run.events if event[0] == "memory"]
    print(f"MiB at each tenth: {gauge[len(gauge) // 10 :: max(1, len(gauge) // 10)]}; store {store / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
