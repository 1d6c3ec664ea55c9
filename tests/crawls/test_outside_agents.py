import asyncio
import json
import sys
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import mcp
from shop import layouts

from tests.harness import needs_the_setting, wait_until
from tests.messages_api import css, looks_up_each_field

NO_PROPOSER = {"SELFHEAL_PROPOSERS": []}


def over_mcp(project, script):
    """Plays a script as a real client does, over stdio. Gives the tools' results."""

    async def play():
        command = ["-m", "scrapy", "selfheal", "mcp"]
        server = mcp.StdioServerParameters(
            command=sys.executable, args=command, cwd=project.folder, env=project.environment
        )
        async with mcp.Client(server) as client:

            async def call(name, arguments):
                result = await client.call_tool(name, arguments)
                results.append("error: " * result.is_error + result.content[0].text)
                return results[-1]

            results = []
            steps = script(await call("brief", {}))
            try:
                step = next(steps)
                while True:
                    step = steps.send(await call(*step))
            except StopIteration:
                return results

    with ThreadPoolExecutor() as pool:  # the tests' own thread has a running loop
        return pool.submit(asyncio.run, play()).result()


def test_an_mcp_client_heals_a_paused_crawl(project, site):
    site.show(layouts.renamed, after=30)
    process = project.start(**NO_PROPOSER, SELFHEAL_WAIT_FOR_HELP=60)
    wait_until(lambda: "waits 60 s for help with price" in project.log)
    assert over_mcp(project, looks_up_each_field)[-1].startswith("Approved.\nprice: approved")
    run = project.finish(process)
    assert run.items == site.items
    assert run.outcome == "healed"


def test_a_stored_incident_is_worked_on_and_the_next_crawl_gates_the_result(project, site):
    def script(brief):
        assert "open: spider plants" in (yield "status", {})
        assert "price finds nothing" in (yield "history", {})
        assert "give up" in (yield "preview_brief", {})
        assert "no page is called 'x'" in (yield "view", {"page": "x"})
        assert "no open incident" in (yield "pages", {"incident": "nope"})
        yield from looks_up_each_field(brief)

    site.show(layouts.renamed)
    assert project.crawl(**NO_PROPOSER).outcome == "escalated"
    assert "The next crawl gates" in over_mcp(project, script)[-1]
    run = project.crawl(**NO_PROPOSER)
    assert run.items == site.items
    assert run.outcome == "healed"


def test_a_wait_that_nobody_answers_ends_in_an_escalation(project, site):
    site.show(layouts.sign_in, after=30)
    run = project.crawl(SELFHEAL_WAIT_FOR_HELP=0.3)
    assert (run.outcome, len(run.items)) == ("escalated", site.plants)
    assert "no repair came within 0.3 s" in project.escalation()


@needs_the_setting("REMOTE_CONTROL_ENABLED")
def test_remote_control_reaches_the_bridge(project, site, tmp_path):
    site.show(layouts.renamed, after=30)
    remote = {"REMOTE_CONTROL_ENABLED": True, "REMOTE_CONTROL_JOBS_DIR": str(tmp_path / "jobs")}
    process = project.start(**NO_PROPOSER, **remote, SELFHEAL_WAIT_FOR_HELP=60)
    wait_until(lambda: "for help" in project.log)
    job = json.loads(next((tmp_path / "jobs").glob("*.json")).read_text())

    def execute(call):
        body = json.dumps({"code": f"print(await crawler.selfheal.{call})"}).encode()
        headers = {"Authorization": f"Bearer {job['token']}", "Content-Type": "application/json"}
        with urllib.request.urlopen(
            urllib.request.Request(f"http://127.0.0.1:{job['port']}/execute", body, headers)
        ) as reply:
            return json.load(reply)["output"]

    assert "waits for help" in execute("status()")
    assert "## Field 'price'" in execute("brief()")
    assert execute(f"submit({ {'price': css('span.plant__cost')} })").startswith("Approved")
    assert project.finish(process).items == site.items
