"""Rules 5 and 7, through real crawls. The simulator tries them on many more sites."""

from shop import layouts
from shop.layouts import classic, frame
from shop.plants import make_plant


def test_a_real_page_that_reads_like_a_challenge_reaches_its_callback_with_no_wait(project, site):
    site.show(lambda plant: frame("<p>Access denied: a bramble</p>") if plant == make_plant(44) else classic(plant))
    run = project.crawl("plain")
    assert (len(run.items), run.outcome, run["pages_blocked"]) == (site.plants, "quiet", 0)
    assert "Paused for" not in run.log


def test_a_lasting_challenge_reaches_the_callback_and_only_its_hollow_items_are_withheld(project, site):
    site.show(layouts.challenge, after=30)
    run = project.crawl("careful")
    assert run.outcome == "escalated"
    assert sum("was_challenged" in item for item in run.items) == run["items_withheld"] == site.plants - 30
    assert sum(bool(item.get("name")) for item in run.items) == 30 == len(run.items) - run["items_withheld"]


def test_no_default_or_flag_goes_out_in_an_item_that_only_a_repair_made(project, site):
    site.show(lambda plant: layouts.sign_in(plant).replace("h1", "h2"), after=30)
    run = project.crawl("careful")
    assert [item["name"] for item in run.items] == [item["name"] for item in site.items]
    after = [item for item in run.items if not item["is_on_sale"]]
    assert [(item["price"], item["is_on_sale"]) for item in after] == [(None, None)] * (site.plants - 30)


def test_no_repair_answers_where_a_broken_flag_might_be_right(project, site):
    site.show(lambda plant: layouts.sign_in(plant).replace("h1", "h2"), after=30)
    run = project.crawl("lenient")
    assert sum(item["name"] is None and item["is_on_sale"] is False for item in run.items) == site.plants - 30
    assert run["pages_left_unrepaired"] == site.plants - 30
