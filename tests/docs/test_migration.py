"""What the migration page promises to people who bring another gate's files."""

import re
from functools import reduce

import pytest

from tests.support.needs import REPOSITORY

PAGE = (REPOSITORY / "docs/migration.md").read_text()


def documented_keys():
    """Each key that the page maps to another, with the first name that it gives for it."""
    table = PAGE.partition("'s key | Here |")[2].partition("\n\n")[0]
    for theirs, here in re.findall(r"(?m)^\| (.*) \| (?!The same)(.*) \|$", table):
        ours = re.search(r"`([\w.]+)`", here)[1]
        yield from ((key, ours) for key in re.findall("`(.*?)`", theirs))


KEYS = dict(documented_keys())


def test_every_key_that_differs_is_on_the_page():
    assert len(KEYS) == 12


@pytest.mark.parametrize("key", KEYS)
def test_a_key_gets_an_error_that_names_ours(project, key):
    theirs = reduce(lambda value, name: {name: value}, reversed(key.split(".")), "x")
    project.write("gate.yaml", {"version": 1, **theirs})
    (error,) = project.gate("validate", "--json").json["errors"]
    advice = re.search(f"In place of `{key.rpartition('.')[2]}`, use (.*)", error["fix"])[1]
    assert (error["exit_code"], error["file"]) == (10, "gate.yaml")
    assert f"`{KEYS[key]}`" in advice


def test_keys_that_were_moved_under_ours_get_their_advice_at_once(project):
    project.setup(agent={"model": "m", "runtime_profile_id": "1"}, suite={"input_set_id": "2"})
    told = project.gate("validate").stderr
    assert re.findall(r"In place of `(\w+)`", told) == [
        "model",
        "runtime_profile_id",
        "input_set_id",
    ]


def test_files_said_to_work_as_they_are_do(project):
    def row(response):
        agent = {"agent_id": "advisor", "agent_version": "1.1.0"}
        return {"prompt": f"Is it {response}?", "response": response, "expected": "yes", **agent}

    (command,) = re.findall("(?m)^gate (run .*) >", PAGE)
    suite = {"name": "release", "evaluators": ["ExactMatchEvaluator", {"name": "PIIEvaluator"}]}
    manifest = {"agent": {"agent_id": "advisor", "agent_version": "1.1.0"}, "suite": suite}
    project.write(re.search(r"--config (\S+)", command)[1], manifest)
    for last, code in (("yes", 0), ("no", 1)):
        project.write("golden.jsonl", [*[row("yes")] * 3, row(last)])
        done = project.gate(*command.split(), "--fail-on-gate-failure")
        assert done.code == code
        assert f'tests="4" failures="{code}"' in done.stdout


def test_each_variable_of_ours_on_the_page_is_read():
    source = "".join(path.read_text() for path in REPOSITORY.glob("gate_action/**/*.py"))
    assert [name for name in re.findall(r"\bGATE_\w+", PAGE) if name not in source] == []
