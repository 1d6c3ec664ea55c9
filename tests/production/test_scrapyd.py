import json
import os
import sys
import zipfile

import requests
from shop import layouts

from tests.harness import by_code, wait_until
from tests.servers import free_port, running


def build_egg(project, path):
    with zipfile.ZipFile(path, "w") as egg:
        for file in project.folder.glob("nursery/*.py"):
            egg.write(file, file.relative_to(project.folder))
        egg.writestr("EGG-INFO/PKG-INFO", "Metadata-Version: 2.1\nName: project\nVersion: 1.0\n")
        egg.writestr("EGG-INFO/entry_points.txt", "[scrapy]\nsettings = nursery.settings\n")


def test_a_crawl_from_an_egg_heals_and_its_repair_is_patched_in_a_checkout(project, site, tmp_path):
    (home := tmp_path / "scrapyd").mkdir()
    port = free_port()
    (home / "scrapyd.conf").write_text(f"[scrapyd]\nhttp_port = {port}\nitems_dir = items\npoll_interval = 0.1\n")
    project.configure(SPIDER_MODULES=["nursery.spiders"], EXTENSIONS={})
    build_egg(project, egg := tmp_path / "nursery.egg")

    def call(name, **options):
        answer = requests.request("POST" if options else "GET", f"http://127.0.0.1:{port}/{name}", **options).json()
        assert answer["status"] == "ok", answer
        return answer

    def crawl(name):
        job = call("schedule.json", data={"project": name, "spider": "plants", "shop": site.url})["jobid"]
        wait_until(lambda: call(f"status.json?job={job}")["currstate"] == "finished", 60)
        items = (home / "items" / name / "plants" / f"{job}.jl").read_text().splitlines()
        return by_code(map(json.loads, items)), (home / "logs" / name / "plants" / f"{job}.log").read_text()

    with running([sys.executable, "-m", "scrapyd"], port, cwd=home, env=os.environ | {"no_proxy": "*"}):
        for name in ("north", "south"):
            call("addversion.json", data={"project": name, "version": "1"}, files={"egg": egg.read_bytes()})
        site.show(layouts.renamed, after=30)
        items, log = crawl("north")
        assert items == site.items
        assert "Healed price (nursery/pages.py:15)" in log
        items, log = crawl("north")
        assert items == site.items
        assert "A repair is in force" in log
        assert "Nothing is known about this spider yet" in crawl("south")[1]

    done = project.command("patch", "plants", "-s", f"SELFHEAL_DIR={home / '.scrapy/selfheal-north'}")
    assert "+++ b/nursery/pages.py" in done.stdout, done.stdout + done.stderr
