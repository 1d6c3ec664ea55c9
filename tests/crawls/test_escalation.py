from shop import layouts

NOTIFY = {"SELFHEAL_ACTIONS": ["tests.probes.Notify"]}


def test_a_withheld_value_is_escalated_and_nothing_is_invented(project, site):
    site.show(layouts.sign_in, after=30)
    run = project.crawl(**NOTIFY)
    assert run.outcome == "escalated"
    assert run["diagnosis/withheld"] == 1
    assert all(item in (right, right | {"price": None}) for item, right in zip(run.items, site.items, strict=True))
    assert sum(item["price"] is not None for item in run.items) == 30
    for part in ("price (nursery/pages.py:15)", "withheld", f"{site.url}/plant/", "Tried", "**Next:**"):
        assert part in project.escalation()
    assert "ERROR: Could not heal price" in run.log
    escalated, notified = run.events
    assert escalated == ["escalated", "plants", ["price"]]
    assert notified[0] == "notified"
    assert "Could not heal price" in notified[1]
    assert notified[2] == 1


def test_actions_run_once_for_a_heal(project, site):
    site.show(layouts.sale, after=30)
    (notified,) = [event for event in project.crawl(**NOTIFY).events if event[0] == "notified"]
    assert "Healed price" in notified[1]
    assert notified[2] == 0


def test_items_without_a_required_field_are_not_delivered(project, site):
    site.show(layouts.sign_in, after=30)
    run = project.crawl(SELFHEAL_REQUIRED_FIELDS=["price"])
    assert len(run.items) == 30
    assert all(item in site.items for item in run.items)
    assert run["items_dropped"] == site.plants - 30


def test_fields_that_can_be_proved_are_healed_beside_one_that_cannot(project, site):
    site.show(lambda plant: layouts.sign_in(plant).replace("h1", "h2"), after=30)
    run = project.crawl()
    assert run.outcome == "healed+escalated"
    assert [item["name"] for item in run.items] == [item["name"] for item in site.items]


def test_a_break_with_no_evidence_is_escalated(project, site):
    site.show(layouts.sale)
    run = project.crawl("plain", SELFHEAL_REQUIRED_FIELDS=["price"])
    assert (run.outcome, run.items) == ("escalated", [])


def test_the_deadline_ends_an_incident(project, site):
    site.stall_refetches(3)
    site.show(layouts.renamed, after=30)
    run = project.crawl("plain", SELFHEAL_DEADLINE=0.3)
    assert run.outcome == "escalated"
    assert len(run.items) == site.plants
    assert "deadline of 0.3 s" in project.escalation("plain")
