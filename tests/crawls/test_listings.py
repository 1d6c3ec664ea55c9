import json

import pytest
from shop.layouts import frame
from shop.plants import make_plant
from shop.server import Reply

from tests.harness import by_code
from tests.messages_api import as_json


def rows(numbers):
    return [{name: make_plant(n).as_item()[name] for name in ("code", "name", "price")} for n in numbers]


def cards(plants, following=None):
    card = '<li class="card" data-code="{code}"><h3>{name}</h3><b class="price">€{price:.2f}</b></li>'
    pager = f'<a class="next" href="{following}">Next</a>' * bool(following)
    return frame(f"<ul>{''.join(card.format(**plant) for plant in plants)}</ul>{pager}")


def tiles(plants, following=None):
    tile = '<div class="tile" data-ref="{code}"><s>€99.00</s><i class="cost">€{price:.2f}</i><a>{name}</a></div>'
    pager = f'<nav><a rel="next" href="{following}">Next</a></nav>' * bool(following)
    return frame(f"<section>{''.join(tile.format(**plant) for plant in plants)}</section>{pager}")


def paged(draw, pages=4):
    def answer(request):
        page = request.number
        return draw(rows(range(page * 15 - 15, page * 15)), f"/list/{page + 1}" if page < pages else None)

    return answer


def test_a_listing_is_healed_mid_crawl_and_its_last_page_is_quiet(project, site):
    site.routes["list"] = paged(lambda *page: (cards if len(site.requests) < 4 else tiles)(*page), 8)
    run = project.crawl("cards")
    assert run.items == by_code(rows(range(120)))
    assert run.outcome == "healed"


@pytest.mark.parametrize("identity", ["", "code"])
def test_one_response_heals_from_its_rows_though_they_churn(project, site, identity):
    site.routes["list"] = lambda _: cards(rows(range(20)))
    project.crawl("cards")
    churned = rows([*range(26, 19, -1), *range(19, 6, -1)])
    site.routes["list"] = lambda _: tiles(churned)
    run = project.crawl("cards", SELFHEAL_IDENTITY_FIELD=identity)
    assert run.items == by_code(churned)
    assert run.outcome == "healed"


def test_an_old_request_tells_a_quiet_day_from_a_break(project, site):
    def crawl_day(day, draw):
        site.routes["list"] = lambda r: draw(rows(range(r.number * 10, r.number * 10 + 10 * (r.number != 2))))
        return project.crawl("cards", "-a", f"day={day}")

    crawl_day(1, cards)
    quiet = crawl_day(2, cards)
    assert (quiet.items, quiet.outcome) == ([], "quiet")
    redesigned = crawl_day(3, tiles)
    assert (redesigned.items, redesigned.outcome) == (rows(range(30, 40)), "healed")


def test_xml_is_healed(project, site):
    def feed(row):
        return Reply(
            f"<feed>{''.join(row.format(**p) for p in rows(range(12)))}</feed>", headers={"Content-Type": "text/xml"}
        )

    site.routes["list"] = lambda _: feed('<plant code="{code}"><name>{name}</name><price>{price}</price></plant>')
    project.crawl("xml")
    site.routes["list"] = lambda _: feed('<entry><id>{code}</id><Title>{name}</Title><offer net="{price}"/></entry>')
    assert project.crawl("xml").items == rows(range(12))


def renamed_key(plants, following):
    return {
        "plants": [{"code": p["code"], "title": p["name"], "cost": {"net": str(p["price"])}} for p in plants],
        "next": following,
    }


def new_wrapper(plants, following):
    return {"data": {"edges": [{"node": plant} for plant in plants]}, "links": {"next": following}}


def in_cents(plants, following):
    return {"plants": [plant | {"price": round(plant["price"] * 100)} for plant in plants], "next": following}


SERVED_AS = {
    "jmespath": as_json,
    "python": as_json,
    "script": lambda data: frame(f"<script>var state = {json.dumps(data)};</script>"),
}


@pytest.mark.parametrize("change", [renamed_key, new_wrapper, in_cents])
@pytest.mark.parametrize("spider", SERVED_AS)
def test_json_is_healed(project, site, spider, change):
    def draw(plants, following):
        return SERVED_AS[spider](
            change(plants, following) if len(site.requests) > 4 else {"plants": plants, "next": following}
        )

    site.routes["list"] = paged(draw, 8)
    run = project.crawl(spider)
    assert run.items == by_code(rows(range(120)))
    assert run.outcome == "healed"
    assert project.crawl(spider).items == run.items


def test_a_bare_list_that_gains_a_wrapper_is_healed(project, site):
    site.routes["list"] = lambda _: json.dumps(rows(range(12)))  # served as HTML
    project.crawl("bare-list")
    site.routes["list"] = lambda _: json.dumps({"count": 12, "results": rows(range(12))})
    assert project.crawl("bare-list").items == rows(range(12))


def test_a_key_that_the_spider_never_reads_may_go(project, site):
    site.routes["list"] = paged(
        lambda plants, following: as_json({"plants": plants, "next": following, "took": "12 ms"})
    )
    project.crawl("python")
    site.routes["list"] = paged(lambda plants, following: as_json({"plants": plants, "next": following}))
    assert project.crawl("python").outcome == "quiet"
