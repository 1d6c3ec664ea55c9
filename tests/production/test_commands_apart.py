"""The commands that run a spider leave all that belongs to its real crawls as it was."""

import json

from shop import layouts

HISTORIES = {
    "FEEDS": {"feeds/%(time)s.jsonl": {"format": "jsonlines"}, "feeds/all.csv": {"format": "csv", "overwrite": True}},
    "FEED_URI": "feeds/old_style.jsonl",
    "STATS_CLASS": "spidermon.contrib.stats.statscollectors.local_storage.LocalStorageStatsHistoryCollector",
    "HTTPCACHE_ENABLED": True,
    "JOBDIR": "job",
}


def files_of(project):
    own = (path for path in project.folder.rglob("*") if path.is_file() and project.data not in path.parents)
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in own if path.suffix != ".pyc"}


def test_check_heal_and_replay_write_to_no_feed_or_history(project, site):
    project.edit("nursery/spiders.py", '    name = "plants"', f'    name = "plants"\n    custom_settings = {HISTORIES}')
    project.always["EXTENSIONS"] = {}  # the tests' own writes a file
    site.show(layouts.sign_in, after=40)
    project.crawl()
    (incident,) = json.loads(project.command("history", "--json").stdout)
    before = files_of(project)
    assert {"job", "stats", "httpcache"} <= {part for path in before for part in path.parts}

    site.show(layouts.renamed)
    assert project.command("check", "plants", "-a", f"shop={site.url}").returncode == 1
    assert "plant__cost" in project.command("heal", "plants").stdout
    assert "Wrote" in project.command("replay", incident["id"], "-o", "again.jsonl").stdout
    after = files_of(project)
    assert after.pop(project.folder / "again.jsonl")
    assert after == before
