"""`report.html`, and foreign text in it."""

import subprocess
import sys
import zipfile
from datetime import date
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

from gate_action.evidence.keys import SigningKey
from gate_action.model.attempt import Exchange, ToolCall
from gate_action.model.decision import ScoreDrop
from gate_action.model.policy import Control, Waiver
from gate_action.reports.html import report
from gate_action.reports.html.excerpt import excerpt
from gate_action.reports.html.run_view import Signatures
from tests.support import outcomes
from tests.support.needs import REPOSITORY
from tests.support.pages import HOSTILE, Document, said_everywhere
from tests.support.project import rows


def rendered(outcome):
    return report.render(outcome, Signatures())


def written(project, *args, **options):
    project.run("--artifact-dir", "out", *args, **options)
    return Document((project.path / "out/report.html").read_text())


def test_it_tells_the_whole_run_and_needs_no_other_file(project):
    key = SigningKey.generate()
    page = written(project.setup(rows(3, 1)), env={"GATE_SIGNING_KEY": key.pem.decode()})
    for said in (
        "FAIL · advisor",
        "must not ship",
        "75.0% of 4 cases passed",
        "gate run --case case-3",
        "no agent ran",
        f"naming key {key.public.id[:16]}",
    ):
        assert said in page.text
    assert page.text.index("Question 3?") < page.text.index("Question 0?")
    targets = {f"#{found['id']}" for _, found in page.elements if "id" in found}
    assert set(page.links()) <= targets
    assert not {"script", "link", "img", "form"} & {tag for tag, _ in page.elements}


def test_an_ending_without_a_run_replaces_the_last_report(project):
    assert written(project.setup(rows(1))).text.startswith("PASS")
    project.write("golden.jsonl", "{")
    text = written(project).text
    assert text.startswith("ERROR") and "golden.jsonl:1" in text and "Fix:" in text


@pytest.mark.parametrize(
    ("verdicts", "label", "meaning"),
    [
        ([], "NO_COVERAGE", "nothing that it could check"),
        (["PASS", "INCOMPLETE"], "INCOMPLETE", "half-checked"),
        (["UNGRADED"], "UNGRADED", "no required check"),
    ],
)
def test_the_banner_says_what_the_status_means(tmp_path, verdicts, label, meaning):
    results = [outcomes.result(each, verdict=each) for each in verdicts]
    text = Document(rendered(outcomes.outcome(tmp_path, results))).text
    assert text.startswith(label) and meaning in text


def test_score_drops_controls_and_waivers_are_shown(tmp_path):
    results = [outcomes.result("waived", "wrong"), outcomes.result("broken", "wrong")]
    policy = {
        "controls": (Control(outcomes.EXACT, "FINRA 2210"),),
        "waivers": (Waiver("waived", date(2027, 3, 1), "RISK-412"),),
    }
    record = outcomes.outcome(tmp_path, results, outcomes.baseline(results), **policy).run.record
    drop = ScoreDrop("goal_success", 0.9, 0.68, "warn", "refund")
    comparison = structs.replace(record.decision.comparison, score_drops=(drop,))
    decision = structs.replace(record.decision, comparison=comparison)
    text = Document(rendered(excerpt(structs.replace(record, decision=decision), results))).text
    assert "Mean goal_success score in refund0.900.68 !-0.22 warns" in text
    assert "FINRA 2210" in text and "✕missed" in text
    assert "waived until 2027-03-01" in text and "Until 2027-03-01: RISK-412" in text


def test_it_stays_small_and_keeps_what_broke(tmp_path):
    call = ToolCall("search", "<" * 5000, "<" * 5000)
    talk = (Exchange("問" * 5000, "答" * 5000, (call,) * 4),) * 3
    for more in ({}, {"transcript": talk}):
        results = [outcomes.result(f"c{n}", "<" * 5000, **more) for n in range(300)]
        against = outcomes.baseline(results, {f"c{n}": (1,) for n in range(299)})
        page = rendered(outcomes.outcome(tmp_path, results, against))
        shown = page.count("<article")
        assert len(page.encode()) < 1.25 * report.MAX_DETAIL_BYTES
        assert f"{300 - shown} more cases left out" in page
        assert page.index("Question c299?") < page.index("Question c0?")


@settings(max_examples=15)
@given(st.lists(st.sampled_from([*HOSTILE.split(), "`", "{{ 7*7 }}", "\x1b[2J"]), min_size=1))
def test_no_text_adds_an_element_or_an_attribute(tmp_path_factory, pieces):
    def page(text):
        folder = tmp_path_factory.mktemp("run")
        return rendered(outcomes.outcome(folder, [said_everywhere(text)], agent=text))

    def shape(markup):
        return {(tag, *sorted(found)) for tag, found in Document(markup).elements}

    hostile = page(" ".join(pieces))
    assert shape(hostile) <= shape(page("`plain`"))
    assert not set(hostile) & set("\0\x1b\u202e")


def test_the_wheel_holds_the_templates_and_what_they_load(tmp_path):
    command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(command, cwd=REPOSITORY, check=True, capture_output=True)
    [wheel] = tmp_path.glob("*.whl")
    folder = Path(report.__file__).parent
    files = [*folder.glob("templates/*"), *folder.glob("static/*")]
    names = {file.relative_to(REPOSITORY).as_posix() for file in files}
    assert names and names <= set(zipfile.ZipFile(wheel).namelist())
