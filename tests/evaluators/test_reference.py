"""The docs say what the code does."""

import re

import yaml

from gate_action.evaluators.catalog import BUILT_IN
from tests.evaluators.reference import generated
from tests.support.models import fake_models, verdict
from tests.support.needs import REPOSITORY


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (REPOSITORY / "docs" / page).read_text(), re.S)


def test_the_tables_of_evaluators_are_current():
    pages = generated()
    stale = [path.name for path, text in pages.items() if path.read_text() != text]
    assert not stale, "run `python -m tests.evaluators.reference`"
    assert all(f"| `{name}` |" in "".join(pages.values()) for name in BUILT_IN)


def test_the_examples_of_evaluators_run(project):
    suites = [yaml.safe_load(text)["suite"] for text in examples("evaluators.md", "yaml")]
    project.write("checks.py", *examples("evaluators.md", "python"))
    row = {"prompt": "Fee?", "response": "A: 5", "expected": "5", "metadata": {"topic": "fees"}}
    done = project.setup([row], [e for suite in suites for e in suite["evaluators"]]).run()
    assert [check["status"] for check in done.results[0]["checks"]] == ["PASS"] * 4


def test_the_examples_of_judges_run(project):
    manifest, controls = examples("judges.md", "yaml")
    project.write("gate.yaml", manifest)
    project.write("controls.yaml", controls)
    row = {"prompt": "Fee?", "response": "1%", "context_docs": ["1%"], "policies": ["FEE-1"]}
    project.write("golden.jsonl", [row])
    with fake_models(lambda asked: verdict(True)) as models:
        done = project.run(env=models.env)
    assert (done.code, len(models.asked)) == (0, 3)
