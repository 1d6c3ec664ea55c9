"""A journal is redesigned on a night when some or all of its entries are new."""

import json
from dataclasses import dataclass
from datetime import date, timedelta

import pytest
from shop.server import Reply

from tests.harness import by_code, never_wrong

BIRDS = ["Avocet", "Bittern", "Curlew", "Dunlin", "Eider", "Fulmar", "Godwit"]
KEEPERS = ["Ada Brandt", "Kofi Mensah", "Lucia Ferro", "Noor Haddad"]
MENU = "<a href='/'>Harbour journal</a><a href='/about'>About us</a><a href='/tides'>Tide tables</a>"

OLD = {
    "frame": f"<div id='top'>{MENU}</div>{{}}",
    "row": '<div class="note"><a class="head" href="{code}">{title}</a><i class="keeper">{keeper}</i>'
    '<b class="day">{day}</b></div>',
    "pager": '<a class="more" href="{}">More</a>',
    "page": '<h1 class="head">{title}</h1><i class="keeper">{keeper}</i><b class="day">{day}</b>',
}
NEW = {
    "frame": f"<header><nav class='menu'>{MENU}</nav></header><main>{{}}</main>",
    "row": '<article class="tile"><h2><a href="{code}">{title}</a></h2><p class="who">{keeper}</p>'
    "<time>{iso}</time></article>",
    "pager": '<p class="pages"><a rel="next" href="{}">Older</a></p>',
    "page": '<article class="story"><h2 class="lead">{title}</h2><p class="who">{keeper}</p>'
    "<time>{iso}</time></article>",
}


def note(n):
    title, day = f"{BIRDS[n % 7]} count at buoy {n}", date(2024, 1, 1) + timedelta(n * 5)
    code = f"/notes/{title.lower().replace(' ', '-')}"
    return {"code": code, "title": title, "keeper": KEEPERS[n % 4], "day": f"{day:%d.%m.%Y}"}


@dataclass
class Journal:
    look: dict
    newest: int = 24
    oldest_page: int = 0  # the number of the first note whose page still answers

    @property
    def items(self):
        return by_code(map(note, range(self.newest, self.newest - 24, -1)))

    def draw(self, part, n):
        return self.look[part].format(**note(n), iso="-".join(note(n)["day"].split(".")[::-1]))

    def listing(self, request):
        first = self.newest - (request.number - 1) * 6
        rows = "".join(self.draw("row", n) for n in range(first, first - 6, -1))
        return self.look["frame"].format(
            rows + self.look["pager"].format(f"/journal/{request.number + 1}") * (request.number < 4)
        )

    def page(self, request):
        n = int(request.path.rpartition("-")[2])
        return self.look["frame"].format(self.draw("page", n)) if n >= self.oldest_page else Reply("Gone", 404)


@pytest.fixture
def night(project, site):
    """Crawls the old journal, and then the one that is given."""

    def crawl(spider, *journals):
        for journal in (Journal(OLD), *journals):
            site.routes |= {"journal": journal.listing, "notes": journal.page}
            site.requests.clear()
            run = project.crawl(spider)
        return run

    return crawl


def told_by(run, name):
    return next(line for line in run.log.splitlines() if f"Healed {name} " in line).partition("told by ")[2]


def test_known_rows_are_found_on_the_pages_that_they_have_moved_to(night, site):
    run = night("journal-rows", journal := Journal(NEW, 34))
    assert (run.items, run.outcome) == (journal.items, "healed")
    assert not any(path.startswith("/notes") for _, path, _ in site.requests)


def test_new_rows_are_proved_by_their_own_pages_which_are_asked_for_without_cookies(night, site, project):
    project.always["DEFAULT_REQUEST_HEADERS"] = {"Cookie": "session=0123456789abcdef"}
    run = night("journal-rows", journal := Journal(NEW, 60))
    assert (run.items, run.outcome) == (journal.items, "healed")
    assert told_by(run, "rows").startswith("links of the known shape")
    assert told_by(run, "day").startswith("the rows' own pages")
    behind = [headers for _, path, headers in site.requests if path.startswith("/notes")]
    assert 0 < len(behind) <= 10
    assert not any("Cookie" in headers for headers in behind)
    assert {path.split("/")[1] for _, path, _ in site.requests} <= {"journal", "notes", "robots.txt"}


@pytest.mark.parametrize("spider", ["journal-rows", "journal-pages"])
def test_with_the_old_pages_gone_habits_heal_and_a_shape_only_suggests(night, project, spider):
    run = night(spider, journal := Journal(NEW, 60, oldest_page=30))
    assert run.items == [item | {"day": None} for item in journal.items]
    assert told_by(run, "keeper").startswith("values that the field has had before")
    assert "the shape of a date can't prove it" in run.log
    for incident in json.loads(project.command("history", spider, "--json").stdout):
        project.command("approve", incident["id"])
    assert project.crawl(spider).items == journal.items


def test_a_familiar_name_under_other_words_is_not_taken(night):
    look = NEW | {"row": NEW["row"].replace('"who">{keeper}', '"who">Checked by <a href="/keeper/x">{keeper}</a>')}
    run = night("journal-rows", journal := Journal(look, 60, oldest_page=30))
    assert run.items == [item | {"day": None, "keeper": None} for item in journal.items]


def test_two_runs_of_like_links_heal_no_rows(night):
    other = '<h3><a class="else" href="{code}-9{day}">Elsewhere</a></h3>'
    run = night("journal-rows", Journal(NEW | {"row": NEW["row"] + other}, 60))
    assert run.items == []
    assert "links of the known shape can't prove it" in run.log


def test_only_names_change_while_every_value_does(night):
    look = {part: text.replace('class="', 'class="v2-') for part, text in OLD.items()}
    run = night("journal-pages", journal := Journal(look, 60, oldest_page=30))
    assert (run.items, run.outcome) == (journal.items, "healed")
    assert told_by(run, "day").startswith("the old query with new names")


def test_one_name_that_says_something_else_is_no_rename(night):
    look = OLD | {"page": OLD["page"].replace('"day"', '"expiry"')}
    run = night("journal-pages", journal := Journal(look, 60, oldest_page=30))
    assert never_wrong(run.items, [item | {"day": None} for item in journal.items])
    assert run.outcome == "escalated"


def test_new_entries_alone_cost_no_download(night, site):
    run = night("journal-rows", journal := Journal(OLD, 60, oldest_page=30))
    assert (run.items, run.outcome, run["refetched"]) == (journal.items, "quiet", 0)


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("page-data", lambda notes: {"found": {"notes": notes, "total": 24}}),
        ("state", lambda notes: {"entries": notes, "totalEntries": 24}),
    ],
    ids=["the script is renamed", "the total moves"],
)
def test_a_script_that_drives_the_pager_is_healed(project, site, name, shape):
    def serve(name, shape):
        def answer(request):
            notes = [note(n) for n in range(request.number * 6 - 6, request.number * 6)]
            return f'<h1>Journal</h1><script id="{name}" type="application/json">{json.dumps(shape(notes))}</script>'

        site.routes["journal"] = answer
        return project.crawl("journal-state")

    before = serve("state", lambda notes: {"found": {"notes": notes, "total": 24}})
    after = serve(name, shape)
    assert (after.items, after.outcome, len(before.items)) == (before.items, "healed", 24)


@pytest.mark.parametrize("newest", [34, 60])
def test_a_listing_that_has_become_terse_is_not_taken_for_a_stand_in(project, site, newest):
    wordy = OLD | {"row": OLD["row"].replace("</div>", f"<p>{'A long account of the count. ' * 12}</p></div>")}
    terse = NEW | {"row": '<article class="tile"><h2><a href="{code}">{title}</a></h2></article>'}
    for journal in (Journal(wordy), Journal(terse, newest)):
        site.routes |= {"journal": journal.listing, "notes": journal.page}
        run = project.crawl("journal-pages")
    assert (run.items, run.outcome) == (journal.items, "healed")
