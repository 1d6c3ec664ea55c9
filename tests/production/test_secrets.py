"""This test plants a marker in each sort of secret, has the site echo them, and seeks them in all that we write."""

import base64
import json
import re
import sqlite3
import zlib
from contextlib import closing, suppress

from shop import layouts
from shop.server import Reply, serve

from tests.messages_api import looks_up_each_field
from tests.production.test_downloaders import passed_on

NEEDED_TO_REFETCH = {"URLMARKER", "BODYMARKER"}
PROXY_HEADER = base64.b64encode(b"me:PROXYMARKER").decode()
TOKENS = '<input name="_csrf" value="f3a9-c07e1CSRFMARKER"><script>var me = {"idToken": "81c4eIDMARKER"}</script>'
LOGIN = {"http_user": "USERMARKER", "http_pass": "PASSMARKER"}


def markers_in(text):
    return set(re.findall(rf"[\w-]*MARKER|{PROXY_HEADER}", text))


def everything_in(path):
    with closing(sqlite3.connect(path)) as database:
        tables = [name for (name,) in database.execute("select name from sqlite_master where type = 'table'")]
        for cell in (cell for table in tables for row in database.execute(f"select * from {table}") for cell in row):
            with suppress(zlib.error, TypeError):
                cell = zlib.decompress(cell)
            yield str(cell)


def test_no_credential_leaves_the_crawl(project, site, api):
    def proxy(request):
        page = passed_on(site, request.path)
        echo = f"<pre>{request.headers}{request.path} {request.body.decode()} SETCOOKIEMARKER PASSMARKER</pre>"
        return Reply(
            page.body.replace("</footer>", f"{echo}{TOKENS}</footer>"), headers={"Set-Cookie": "sid=SETCOOKIEMARKER"}
        )

    def script(brief):
        for page in ("known-1", "old-1", "held-1"):
            yield "view", {"page": page}
        yield from looks_up_each_field(brief) if "plant__cost" in api.results[-1] else ()

    api.script = script
    site.plants = 120
    site.show(lambda plant: (layouts.renamed if site.served < 90 else layouts.sign_in)(plant), after=30)
    with serve(proxy) as url:
        run = project.crawl(
            "all_secrets",
            META={"proxy": url.replace("//", "//me:PROXYMARKER@"), "api_token": "METAMARKER", **LOGIN},
            SELFHEAL_REPEAT_METHODS=["POST"],
            SELFHEAL_MODEL="claude-sonnet-5-6",
            SELFHEAL_PROPOSERS=["model"],
            SELFHEAL_ACTIONS=["tests.probes.Notify"],
            LOG_LEVEL="DEBUG",
        )
    assert run.outcome == "healed+escalated"
    assert "Authorization" in "".join(api.results), "the model was shown the echo"

    commands = [("status",), ("history", "--json"), ("golden", "list", "all_secrets"), ("serve", "--export", "out")]
    commands += [("golden", "export", "all_secrets", "out/rows.csv"), ("patch", "all_secrets", "--write")]
    told = {" ".join(words): (done := project.command(*words)).stdout + done.stderr for words in commands}
    files = [*project.folder.glob("out/**/*.*"), *project.folder.glob("fixtures/**/*.*"), *project.data.glob("*/*.md")]
    told |= {str(file): file.read_text() for file in files if file.is_file()}
    told |= {"log": "\n".join(run.own_log), "notified": json.dumps(run.events), "model": json.dumps(api.requests)}
    assert {place: found for place, text in told.items() if (found := markers_in(text))} == {}
    assert markers_in(" ".join(everything_in(project.data / "selfheal.db"))) == NEEDED_TO_REFETCH
