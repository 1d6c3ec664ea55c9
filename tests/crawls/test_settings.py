import pytest
from shop import layouts


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("SELFHEAL_DEADLINE", "soon", "SELFHEAL_DEADLINE must be a number above 0, not 'soon'"),
        ("SELFHEAL_REQUIRED_FIELD", ["price"], "Did you mean SELFHEAL_REQUIRED_FIELDS?"),
        ("SELFHEAL_ACTIONS", ["no.such.Action"], "SELFHEAL_ACTIONS must name Spidermon actions"),
    ],
)
def test_a_wrong_setting_stops_the_crawl_at_start(project, site, name, value, message):
    run = project.crawl(**{name: value})
    assert message in run.log
    assert (run.returncode, "Traceback" in run.log) == (1, False)
    assert site.requests == []


def test_observing_changes_nothing_and_can_be_set_for_one_spider(project, site):
    site.show(layouts.renamed, after=30)
    run = project.crawl("observed", SELFHEAL_REQUIRED_FIELDS=["price"])
    assert sum(item["price"] is None for item in run.items) == site.plants - 30
    assert len(site.requests) == site.plants + 4
    assert (run.outcome, run["pages_held"]) == ("quiet", 0)
    assert "Would hold" in run.log
    assert "Observed: price was suspect on 50 of 80 pages" in run.log


def test_the_folder_can_be_moved(project, site, tmp_path):
    project.crawl(SELFHEAL_DIR=str(tmp_path / "elsewhere"))
    assert (tmp_path / "elsewhere" / "selfheal.db").exists()
    assert not project.data.exists()
