import re

import pytest
from shop import layouts


def repairs(selfheal, code=0):
    return selfheal("status", "--json", code=code)["spiders"][0]["repairs"]


def test_a_repair_waits_for_approval_and_can_be_rolled_back(project, site, selfheal):
    site.show(layouts.renamed)
    assert project.crawl(SELFHEAL_MODE="approve").outcome == "escalated"
    (repair,) = repairs(selfheal, code=1)
    history = selfheal("history", "plants")
    assert "undecided (search" in history
    assert "the old query finds [], the repair ['€" in history

    selfheal("approve", repair["id"])
    assert [r["status"] for r in repairs(selfheal)] == ["active"]
    assert project.crawl(SELFHEAL_MODE="approve").items == site.items

    selfheal("rollback", repair["id"])
    assert "broken" in selfheal("status", code=1)
    assert project.crawl().outcome == "escalated"
    (again,) = repairs(selfheal, code=1)
    selfheal("reject", again["id"])
    assert repairs(selfheal, code=1) == []


def test_a_smaller_run_can_be_accepted(project, site, selfheal):
    project.crawl("plain")
    site.plants = 40
    assert project.crawl("plain").outcome == "escalated"
    selfheal("approve", selfheal("history", "--json")[0]["id"])
    assert project.crawl("plain").outcome == "quiet"


def test_spiders_that_break_at_one_line_are_grouped_and_not_patched_blindly(project, site, selfheal):
    project.crawl("nested")
    site.show(layouts.renamed, after=30)
    project.crawl()
    assert "spider nested uses the line" in selfheal("patch", "plants", code=1)
    site.show(layouts.sign_in)
    for spider in ("plants", "nested"):
        project.crawl(spider)
    assert "nursery/pages.py:15 breaks 2 spiders: nested, plants" in selfheal("status", code=1)


def test_known_pages_are_listed_pinned_dropped_and_exported(project, site, selfheal):
    site.show(lambda plant: layouts.classic(plant).replace("<h1>", "<h1>=1+1 \x1b[2J"))
    project.crawl("plain")
    listed = selfheal("golden", "list", "plain", "--json")
    assert {"field": "price", "filled": 1, "looks": "€9.9"}.items() <= next(
        f for f in listed["fields"] if f["field"] == "price"
    ).items()
    first, second, *_ = [page["url"] for page in listed["pages"] if page["items"]]
    selfheal("golden", "pin", "plain", first)
    selfheal("golden", "drop", "plain", second)
    selfheal("golden", "export", "plain", "known.csv")
    exported = (project.folder / "known.csv").read_text()
    assert f"{first},'=1+1" in exported
    assert f"{second}," not in exported
    project.crawl("plain")
    assert [p["url"] for p in selfheal("golden", "list", "plain", "--json")["pages"] if p["pinned"]] == [first]
    assert selfheal("golden", "import", "plain", "known.csv", "--json")[0]["items"][0]["name"].startswith("=1+1")


def test_bad_input_gets_one_line_and_changes_nothing(project, site, selfheal):
    assert "there is no store" in selfheal("status", code=2)
    assert not project.data.exists()
    project.crawl("plain")
    before = (project.data / "selfheal.db").read_bytes()
    (project.folder / "no-url.csv").write_text(f"url,price\n{site.url}/plant/1,2\n,3\n")
    (project.folder / "odd.jsonl").write_text(f'{{"url": "{site.url}/plant/1", "colour": "red"}}')
    for arguments, message in {
        ("check", "plian"): "did you mean plain?",
        ("status", "nobody"): "nothing is stored",
        ("replay", "0000"): "no incident has the id",
        ("approve", "0000"): "no repair or incident has the id",
        ("golden", "import", "plain", "no-url.csv"): "no-url.csv, line 3 has no URL",
        ("golden", "import", "plain", "odd.jsonl"): "no field called 'colour'",
        ("golden", "import", "plain", "absent.csv"): "No such file",
    }.items():
        assert message in selfheal(*arguments, code=2)
    assert (project.data / "selfheal.db").read_bytes() == before


def test_doctor_names_each_problem_and_its_remedy(project, site, selfheal, api, monkeypatch):
    project.configure(SELFHEAL_MODEL="claude-sonnet-5-6")
    assert "ok   fixtures: 3 pass" in selfheal("doctor")
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    project.configure(
        ADDONS={}, SELFHEAL_MODEL="claude-sonnet-5-6", SELFHEAL_ACTIONS=["no.Such"], SELFHEAL_DIR="scrapy.cfg/x"
    )
    project.edit("nursery/pages.py", "span.price", "span.tariff")
    failed = {entry["check"] for entry in selfheal("doctor", "--json", code=1) if not entry["ok"]}
    assert failed == {"add-on", "Spidermon", "store", "fixtures", "model"}
    assert api.requests == site.requests == []


NOTIFIERS = {
    "slack.notifiers.SendSlackMessageSpiderFinished": {
        "SLACK_SENDER_TOKEN": "x",
        "SLACK_SENDER_NAME": "x",
        "SLACK_RECIPIENTS": ["#x"],
    },
    "telegram.notifiers.SendTelegramMessageSpiderFinished": {
        "TELEGRAM_SENDER_TOKEN": "x",
        "TELEGRAM_RECIPIENTS": ["x"],
    },
    "sentry.SendSentryMessage": {"SENTRY_DSN": "http://x@127.0.0.1/1", "SENTRY_PROJECT_NAME": "x"},
    "email.smtp.SendSmtpEmail": {
        **{f"SMTP_{name}": value for name, value in {"HOST": "127.0.0.1", "USER": "x", "PASSWORD": "x"}.items()},
        "EMAIL_SENDER": "a@example.org",
        "EMAIL_TO": ["b@example.org"],
        "EMAIL_SUBJECT": "x",
        "BODY_TEXT": "x",
    },
}


@pytest.mark.parametrize(
    ("look", "words"), [(layouts.renamed, "Healed price"), (layouts.sign_in, "Could not heal price")]
)
def test_spidermons_notifiers_carry_the_summary(project, site, look, words):
    settings = {f"SPIDERMON_{name}": value for own in NOTIFIERS.values() for name, value in own.items()}
    settings |= {f"SPIDERMON_{channel}_FAKE": True for channel in ("SLACK", "TELEGRAM", "SENTRY", "EMAIL")}
    site.show(look, after=30)
    run = project.crawl(SELFHEAL_ACTIONS=[f"spidermon.contrib.actions.{name}" for name in NOTIFIERS], **settings)
    records = run.log.split(" [spidermon.contrib.actions.")[1:]
    assert {re.match(r"\w+", record)[0] for record in records if words in record.partition("[Spidermon]")[0]} == {
        "slack",
        "telegram",
        "sentry",
        "email",
    }
