from collections import Counter

from shop import layouts
from shop.server import Reply


def repeated(site):
    return Counter(path for _, path, _ in site.requests).total() - len({path for _, path, _ in site.requests})


def test_refetches_go_through_the_users_middlewares(project, site):
    site.show(layouts.renamed, after=30)
    run = project.crawl("plain", DOWNLOADER_MIDDLEWARES={"tests.probes.SignsRequests": 100})
    assert run["refetched"] == repeated(site) > 0
    assert all(headers["X-Signed"] == "yes" for _, _, headers in site.requests)


def test_refetches_go_past_the_http_cache(project, site):
    site.show(layouts.renamed, after=30)
    run = project.crawl("plain", HTTPCACHE_ENABLED=True)
    assert run.items == site.items
    assert run.outcome == "healed"


def test_the_budget_of_an_incident_is_kept(project, site):
    site.show(layouts.sign_in, after=30)
    run = project.crawl("plain", SELFHEAL_INCIDENT_REQUESTS=3)
    assert run.outcome == "escalated"
    assert repeated(site) <= 3 * sum(count for name, count in run.stats.items() if "/diagnosis/" in name)


def test_the_budget_of_a_crawl_is_kept(project, site):
    site.show(layouts.sale, after=30)
    run = project.crawl("plain", SELFHEAL_CRAWL_REQUESTS=0)
    assert repeated(site) == 0
    assert run.outcome == "escalated"


def test_a_post_is_not_repeated(project, site):
    site.show(layouts.sale, after=30)
    run = project.crawl("posting")
    assert site.served == site.plants
    assert run.outcome == "escalated"
    assert "SELFHEAL_REPEAT_METHODS" in project.escalation("posting")


def test_a_post_is_repeated_once_allowed(project, site):
    site.show(layouts.sale, after=30)
    run = project.crawl("posting", SELFHEAL_REPEAT_METHODS=["GET", "POST"])
    assert run.items == site.items
    assert {method for method, path, _ in site.requests if "/plant/" in path} == {"POST"}


def test_a_download_that_the_spider_awaits_is_never_held(project, site):
    site.routes["side"] = lambda _: Reply(layouts.frame("<p>Nothing of a plant here</p>"))
    run = project.crawl("downloads")
    assert run.items == site.items
    assert run.outcome == "quiet"


def test_credentials_are_sent_again_but_kept_nowhere(project, site):
    site.show(lambda plant: Reply(layouts.sign_in(plant), headers={"Set-Cookie": "id=COOKIEMARKER"}), after=30)
    run = project.crawl("secrets", SELFHEAL_ACTIONS=["tests.probes.Notify"])
    assert run.outcome == "escalated"
    assert all(headers["Authorization"] == "Bearer AUTHMARKER" for _, path, headers in site.requests if "plant" in path)
    told = f"{run.log} {run.events} {project.escalation('secrets')}"
    assert "MARKER" not in told
    stored = (project.data / "selfheal.db").read_bytes()
    assert b"AUTHMARKER" not in stored
    assert b"COOKIEMARKER" not in stored
