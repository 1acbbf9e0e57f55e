"""The pages in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from gate_action.model.ci import CiContext
from gate_action.model.run import Outcome
from gate_action.reports.html import report
from gate_action.reports.html.run_view import Signatures
from tests.support import jobs, spans
from tests.support.action import Runner
from tests.support.github import fake_github
from tests.support.pages import HOSTILE, said_everywhere, tab
from tests.support.project import Project
from tests.support.server import result

# The least ratio of any text's luminance to its background's, as WCAG defines it.
LEAST_CONTRAST = """() => {
  const parts = (colour) => colour.match(/[\\d.]+/g).map(Number);
  const light = (colour) => {
    const linear = parts(colour).map((v) => v / 255)
      .map((v) => v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4);
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05;
  };
  const behind = (node) => {
    const colour = getComputedStyle(node).backgroundColor;
    return parts(colour).length === 3 ? colour : behind(node.parentElement);
  };
  const ratios = [...document.body.querySelectorAll("*")]
    .filter((node) => [...node.childNodes].some((child) => child.data?.trim()))
    .map((node) => light(getComputedStyle(node).color) / light(behind(node)));
  return Math.min(...ratios.map((ratio) => Math.max(ratio, 1 / ratio)));
}"""


def sign_in(page, site, url=None):
    page.goto(url or site.url)
    expect(page.get_by_label("Token")).to_be_focused()
    page.keyboard.type(site.token)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def tab_to(page, target):
    """Reaches it with the Tab key alone, and sees that the focus shows."""
    target.wait_for()
    for _ in range(80):
        if target.evaluate("node => node === document.activeElement"):
            assert target.evaluate("node => getComputedStyle(node).outlineStyle") == "solid"
            return
        page.keyboard.press("Tab")
    pytest.fail(f"the Tab key never reaches {target}")


def press(page, role, name):
    tab_to(page, page.get_by_role(role, name=name).first)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def test_a_reviewer_goes_from_the_link_to_a_fixed_case_by_keyboard(
    browser, site, project, tmp_path, make_run
):
    failing = jobs.trace("pricer", tool=spans.tool("get_price", error="quota spent"))
    project.write("trace.json", failing)
    cases = [jobs.CASE, {**jobs.CASE, "id": "later", "input": "Later?", "status": "archived"}]
    jobs.register(project, site, "pricer", cases, agent={"traces": "trace.json"})
    jobs.register(Project(tmp_path / "other"), site, "greeter", (), [jobs.SCENARIO])
    jobs.send_trace(site, failing)
    site.upload(make_run(agent_id="pricer"))
    by_cli = project.run(env=site.client_env).json
    with fake_github() as github:
        by_action = Runner(project, github).run(api_url=site.url, token=site.token).outputs

    with tab(browser, site.url) as page:
        banner, news = page.locator(".banner"), page.get_by_role("status")
        sign_in(page, site, by_action["report_url"])
        assert page.url == by_action["report_url"]
        expect(banner).to_contain_text("FAIL")

        press(page, "link", "Runs")
        tab_to(page, page.get_by_role("combobox", name="Result"))
        page.keyboard.type("F")
        press(page, "button", "Filter")
        expect(page.locator("#runs .badge")).to_have_text(["✕FAIL"] * 2)

        # Run gate grades the same candidate as the CLI and the Action did.
        picker = page.get_by_label("Agent to gate")
        expect(picker.locator("option")).to_have_text(["pricer", "greeter"])
        tab_to(page, picker)
        for key, line in {"ArrowDown": "0 cases · 1 scenario", "ArrowUp": "1 case · 0"}.items():
            page.keyboard.press(key)
            expect(page.locator("#will-run")).to_contain_text(line)
        press(page, "button", "Run gate")
        expect(news).to_contain_text("Gate for pricer has ended: 0 of 1 case passed")
        expect(page.locator("#runs .badge")).to_have_text(["✕FAIL"] * 3 + ["✓PASS"])
        by_page = site.get("/v1/runs")["runs"][0]
        assert by_page["status"] == by_cli["release_gate"]["status"] == by_action["gate-status"]
        assert by_page["gate_verdict"] == by_cli["gate_verdict"] == by_action["gate-verdict"]

        press(page, "link", "See the result")
        press(page, "link", "trace")
        failed_span = page.locator("#trace [aria-level='2']").filter(has_text="quota spent")
        expect(failed_span).to_be_in_viewport()

        jobs.send_trace(site, jobs.trace("pricer"))
        press(page, "button", "Replay")
        expect(news).to_contain_text(re.compile(r"PASS.*Replay of price", re.DOTALL))
        expect(page.locator("#history .badge").first).to_have_text("✓PASS")
        press(page, "link", "See the result")
        expect(banner).to_contain_text("2 checks passed")

        press(page, "button", "Sign out")
        page.goto(by_action["report_url"])
        expect(page.get_by_role("heading")).to_have_text("Sign in")


def test_a_page_follows_its_job_through_a_restart_and_without_a_script(browser, site, project):
    jobs.register(project, site, "patient")
    job_id = jobs.ended(site, jobs.start_job(site, "patient"))["id"]
    address = f"{site.url}/runs/{job_id}"
    for scripted in (True, False):
        site.sql("UPDATE jobs SET due_at = 1e12, tries = 0 WHERE job_id = :id", id=job_id)
        with tab(browser, site.url, java_script_enabled=scripted) as page:
            sign_in(page, site, address)
            expect(page.get_by_role("status")).to_contain_text("QUEUED")
            if scripted:
                with page.expect_event("requestfailed"):
                    site.kill()
                site.start()
            site.sql("UPDATE jobs SET due_at = 0 WHERE job_id = :id", id=job_id)
            expect(page.locator(".banner")).to_contain_text("NO_COVERAGE")


@pytest.mark.parametrize(("scheme", "width"), [("light", 360), ("dark", 1280)])
def test_any_text_is_shown_as_text_legibly_and_within_the_screen(
    browser, site, make_run, tmp_path, scheme, width
):
    text = f"{HOSTILE} {'W' * 100}"
    ci = CiContext(
        repository=text, branch=text, commit=text, workflow_run_url="javascript:alert(3)"
    )
    cases = [said_everywhere(text), result(1), result(2, "INCOMPLETE"), result(3, "SKIP")]
    named = dict.fromkeys(("agent_id", "agent_version", "suite", "environment"), text)
    run = make_run(cases, ci=ci, **named)
    site.upload(run)
    file = tmp_path / "report.html"
    file.write_text(report.render(Outcome.of(run), Signatures((text,))))

    def look():
        expect(
            page.get_by_text("<script>alert(1)</script>").locator("visible=true").first
        ).to_be_visible()
        assert page.locator("img, main script, [href^=javascript]").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(LEAST_CONTRAST) >= 4.5

    options = {"color_scheme": scheme, "viewport": {"width": width, "height": 800}}
    with tab(browser, (site.url, file.as_uri()), **options) as page:
        sign_in(page, site)
        look()
        for url in (f"{site.url}/runs/{run.record.run_id}", file.as_uri()):
            page.goto(url)
            look()
            transcript = page.get_by_role("heading", name="Transcript")
            expect(transcript).to_be_hidden()
            page.locator(".cases").get_by_role("link", name="trace", exact=True).click()
            expect(transcript).to_be_visible()
            page.locator("summary").click()
            look()
        page.get_by_role("link", name="All cases").click()
        expect(page.get_by_role("heading", name="Execution manifest")).to_be_visible()
