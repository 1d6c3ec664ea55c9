import time

import pytest
from shop import layouts
from shop.layouts import frame
from shop.plants import make_plant
from shop.server import Reply, Shop

from tests.harness import never_wrong

WALLS = {
    "challenge page": (layouts.challenge(None), "blocked"),
    "answered 403": (Reply("No.", 403), "blocked"),
    "answered 429": (Reply("Slow down.", 429), "blocked"),
    "answered 503": (Reply("Just a moment...", 503), "blocked"),
    "answered 404": (Reply("Nothing here.", 404), "gone"),
    "not-found page with status 200": (frame("<h2>Sorry, we can't find that page</h2>"), "gone"),
    "consent wall": (frame("<p>We use cookies.</p><button>Accept all</button>"), "withheld"),
    "sign-in wall": (frame('<form><input type="password"></form>'), "withheld"),
    "needs JavaScript": ('<html><body><div id="app"></div><script src="/app.js"></script></body></html>', "withheld"),
}


@pytest.mark.parametrize("name", WALLS)
def test_each_wall_is_named(project, site, name):
    reply, diagnosis = WALLS[name]
    site.show(lambda _: reply, after=30)
    run = project.crawl("plain")
    assert run.outcome == "escalated"
    assert run[f"diagnosis/{diagnosis}"]
    assert name in project.escalation("plain")
    assert never_wrong(run.items, site.items)


def test_a_short_spell_of_challenges_costs_no_item(project, site):
    ends = []

    def look(plant):
        ends.append(time.monotonic() + 0.3)
        return (layouts.challenge if time.monotonic() < ends[0] else layouts.classic)(plant)

    site.show(look, after=30)
    run = project.crawl("plain", SELFHEAL_BLOCK_BACKOFF=0.2)
    assert run.items == site.items
    assert run.outcome == "quiet"


@pytest.mark.parametrize("reply", [Reply("Gone.", 404), frame("<h2>Page not found</h2>")], ids=["real", "soft"])
def test_a_few_dead_links_are_no_trouble(project, site, reply):
    site.show(lambda plant: reply if int(plant.code[1:4]) % 9 == 0 else layouts.classic(plant), after=20)
    run = project.crawl("plain")
    assert run.outcome == "quiet"
    assert run["refetched"] <= 8


@pytest.mark.parametrize("reply", [Reply("Down.", 503), Reply("Slow down.", 429), layouts.challenge(None)])
def test_an_empty_first_run_is_not_healthy(project, site, reply):
    site.routes["shelf"] = lambda _: reply
    assert project.crawl("plain").outcome == "escalated"


def test_a_run_that_is_too_small_is_escalated_unless_the_user_made_it_so(project, site):
    site.plants = 90
    project.crawl("plain")
    assert project.crawl("plain", CLOSESPIDER_ITEMCOUNT=5)["escalated"] == 0
    assert project.crawl("plain", DEPTH_LIMIT=1).outcome == "quiet"
    site.plants = 30
    assert project.crawl("plain", "-a", "aisle=ferns").outcome == "quiet"
    run = project.crawl("plain")
    assert run.outcome == "escalated"
    assert "there are 30 different ones, where earlier complete runs had 90" in run.log


def with_a_sitemap(site):
    locations = "".join(f"<url><loc>{site.url}/garden/{n}</loc></url>" for n in range(site.plants))
    site.routes["sitemap.xml"] = lambda _: Reply(f"<urlset>{locations}</urlset>", headers={"Content-Type": "text/xml"})


def with_redirects(site):
    site.routes["plant"] = lambda request: Reply("", 301, {"Location": f"/garden/{request.number}"})


@pytest.mark.parametrize("signpost", [with_a_sitemap, with_redirects])
def test_a_site_that_moved_is_found_and_only_suggested(project, site, signpost):
    project.crawl("plain")
    site.routes["shelf"] = site.routes["plant"] = lambda _: Reply("Gone.", 404)
    site.routes["garden"] = lambda request: layouts.sale(make_plant(request.number))
    signpost(site)
    run = project.crawl("plain")
    assert (run.items, run.outcome, run["diagnosis/moved"]) == ([], "escalated", 1)
    assert f"is now {site.url}/garden/" in project.escalation("plain")
    assert run["refetched"] <= 20


def test_a_redirect_to_a_sign_in_page_is_named(project, site):
    site.routes["login"] = lambda _: WALLS["sign-in wall"][0]
    site.show(lambda plant: Reply("", 302, {"Location": f"/login?next={plant.code}"}), after=30)
    assert project.crawl("plain")["diagnosis/withheld"]
    assert "redirect to a sign-in wall" in project.escalation("plain")


def test_one_refused_page_of_a_pager_is_escalated(project, site):
    site.routes["shelf"] = lambda request: Reply("No.", 403) if request.number == 4 else Shop().answer(request)
    assert project.crawl("plain")["diagnosis/blocked"]


def test_challenge_pages_from_the_start_of_a_first_crawl_are_escalated_but_prove_nothing(project, site):
    site.show(layouts.challenge)
    run = project.crawl("plain", CONCURRENT_REQUESTS=1, DOWNLOAD_DELAY=0.01)
    assert len(run.items) == site.plants
    assert (run.outcome, run["diagnosis/blocked"]) == ("escalated", 1)


def test_short_pages_that_all_mention_a_captcha_are_no_challenge(project, site):
    site.show(lambda plant: layouts.classic(plant).replace("<footer>", "<footer>Protected by reCAPTCHA. "))
    run = project.crawl("plain")
    assert (run.items, run.outcome) == (site.items, "quiet")


def test_one_page_that_is_down_is_no_block(project, site):
    site.plants = 8
    site.show(lambda plant: Reply("Down.", 503) if plant == make_plant(3) else layouts.classic(plant))
    run = project.crawl("plain")
    assert (run.outcome, len(run.items)) == ("quiet", 7)
