import os
import uuid

import pytest
from hypothesis import settings
from shop.server import serve

from tests import servers
from tests.crawls.nights import Nights, marina
from tests.harness import Project, Site
from tests.messages_api import KEY, MessagesApi

os.environ["TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS"] = ""
for name in [name for name in os.environ if name.startswith(("ANTHROPIC_", "CLAUDE"))]:
    del os.environ[name]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


@pytest.fixture
def site():
    site = Site()
    with serve(site.answer) as site.url:
        yield site


@pytest.fixture
def project(tmp_path, site):
    project = Project(tmp_path / "project", site)
    yield project
    project.kill_all()


@pytest.fixture
def api(monkeypatch, tmp_path):
    api = MessagesApi()
    with serve(api.answer) as url:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
        monkeypatch.setenv("ANTHROPIC_CONFIG_DIR", str(tmp_path / "no profile"))
        yield api
    assert api.problems == []


@pytest.fixture(scope="session")
def postgresql():
    with servers.postgresql() as url:
        yield url


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    """A value for SELFHEAL_DATABASE_URL."""
    if request.param == "sqlite":
        return ""
    import psycopg

    url, name = request.getfixturevalue("postgresql"), f"test_{uuid.uuid4().hex}"
    with psycopg.connect(f"{url}/postgres", autocommit=True) as connection:
        connection.execute(f"create database {name}")
    return f"{url}/{name}"


@pytest.fixture
def on_each_database(project, database):
    project.always["SELFHEAL_DATABASE_URL"] = database
    project.configure()


@pytest.fixture
def nights(tmp_path):
    with marina() as site:
        yield Nights(tmp_path / "store", site)
