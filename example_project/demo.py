"""Crawls the shop twice while its layout changes: without scrapy-selfheal, then with it."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from shop.layouts import LAYOUTS
from shop.plants import make_plant
from shop.server import PORT, Shop, serve

PROJECT = Path(__file__).parent
CHANGE_AFTER = 60


def copy_project(folder: Path, url: str) -> None:
    """A copy starts with no memory of other runs, and its fixtures can point at a shop on any port."""
    shutil.copytree(PROJECT, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".scrapy", "__pycache__"))
    for file in folder.glob("fixtures/**/*.json"):
        file.write_text(file.read_text("utf-8").replace(f"http://127.0.0.1:{PORT}", url), "utf-8")


def crawl(layout: str, mode: str) -> str:
    shop = Shop(layout, CHANGE_AFTER)
    with serve(shop.answer) as url, tempfile.TemporaryDirectory() as folder:
        copy_project(Path(folder), url)
        command = [sys.executable, "-m", "scrapy", "crawl", "plants", "-a", f"shop={url}", "-O", "items.jsonl"]
        command += ["-s", f"SELFHEAL_MODE={mode}", "-s", "SELFHEAL_BLOCK_BACKOFF=0.2"]
        command += ["-s", "LOG_FORMAT=@%(name)s %(levelname)s %(message)s"]
        offline = {"TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS": "", "PYTHONUTF8": "1"}
        run = subprocess.run(command, cwd=folder, env=os.environ | offline, capture_output=True, encoding="utf-8")
        if run.returncode:
            sys.exit(run.stderr)
        items = [json.loads(line) for line in Path(folder, "items.jsonl").read_bytes().splitlines()]
    for record in f"\n{run.stderr}".split("\n@"):
        if record.startswith("scrapy_selfheal "):
            print(f"  {record.removeprefix('scrapy_selfheal ')}")
    expected = [make_plant(number).as_item() for number in range(shop.plants)]
    right = sum(item in expected for item in items)
    return f"{right:>6} {len(items) - right:>7} {shop.plants - len(items):>8}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("layout", nargs="?", choices=LAYOUTS, default="sale")
    layout = parser.parse_args().layout
    print(
        f"After {CHANGE_AFTER} plants, the shop changes to its {layout!r} layout.\n\nCrawling without scrapy-selfheal"
    )
    before = crawl(layout, "off")
    print("Crawling with it")
    after = crawl(layout, "heal")
    print(f"\nItems    right  broken  missing\nwithout {before}\nwith    {after}")


if __name__ == "__main__":
    main()
