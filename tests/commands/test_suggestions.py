import re

import pytest
from shop import layouts


@pytest.fixture
def suggested(project, site):
    """The id of a repair that lacks proof only because its place has a new label."""
    site.show(lambda plant: layouts.renamed(plant).replace("<span", "<label>Trade</label><span"), after=30)
    run = project.crawl("plain")
    assert run.outcome == "escalated"
    assert sum(item["price"] is None for item in run.items) >= site.plants - 30
    site.show(site.look)
    return re.search(r"scrapy selfheal approve (\w+)", run.log)[1]


def test_a_suggestion_shows_what_it_would_deliver_and_is_one_approval_away(project, site, suggested):
    shown = re.findall(r"/plant/(\d+)` .*would deliver `\['€([\d.]+)'\]`", project.escalation("plain"))
    assert len(shown) > 5
    assert all(site.plant(int(number)).price == float(price) for number, price in shown)
    assert "Trade" in project.escalation("plain")
    assert project.crawl("plain").outcome == "escalated"
    assert project.command("approve", suggested).returncode == 0
    run = project.crawl("plain")
    assert (run.items, run.outcome) == (site.items, "quiet")


def test_a_rejected_suggestion_is_not_made_again(project, suggested):
    recipe = re.search(r"waiting for approval: (.*)", project.log)[1]
    assert project.command("reject", suggested).returncode == 0
    run = project.crawl("plain")
    assert run.outcome == "escalated"
    assert f"waiting for approval: {recipe}" not in run.log
