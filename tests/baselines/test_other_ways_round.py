"""Changes that leave every setting and case as it was, and still lower the bar."""

import pytest

from tests.baselines.test_base_commit import proposed, weakenings
from tests.baselines.test_baselines import FILE, record
from tests.support.action import Runner
from tests.support.github import fake_github
from tests.support.project import rows


def move(project, *names):
    (project.path / "evals").mkdir(exist_ok=True)
    for name in names:
        (project.path / name).rename(project.path / "evals" / name)
    project.git("add", "--all")


def moved(project):
    return proposed(project, "--manifest", "evals/gate.yaml")


def test_a_moved_manifest_keeps_the_bar_of_its_old_place(project):
    record(project.setup(rows(20)))
    project.commit()
    record(project.setup(rows(9, 10), gate={"min_pass_rate": 0.1}))
    move(project, "gate.yaml", "golden.jsonl", FILE)
    done = moved(project)
    assert (done.code, done.json["comparison"]["newly_failing"]) == (1, 10)
    assert "from the default to 10%" in weakenings(done)
    assert "1 case removed: `case-19`" in weakenings(done)


def test_a_move_alone_is_a_plain_pass(project):
    record(project.setup(rows(3), trigger={"paths": ["prompts/**"]}))
    project.commit()
    move(project, "gate.yaml", "golden.jsonl", FILE)
    done = moved(project)
    assert (done.json["gate_verdict"], done.json["comparison"]["newly_failing"]) == ("pass", 0)


def test_a_check_that_moves_with_its_manifest_is_not_edited_unseen(project):
    project.write("checks.py", "def short(output):\n    return len(output) < 9\n")
    project.setup(rows(1), ["checks:short"]).commit()
    project.write("checks.py", "def short(output):\n    return True\n")
    move(project, "gate.yaml", "golden.jsonl", "checks.py")
    assert "`evals/checks.py`" in weakenings(moved(project))


def test_another_agents_deleted_manifest_sets_no_bar(project):
    project.write("deploy.yaml", "kind: [")
    project.setup(rows(5), agent={"agent_id": "retired"}).commit()
    (project.path / "deploy.yaml").unlink()
    project.setup(rows(1))
    move(project, "gate.yaml", "golden.jsonl")
    assert moved(project).json["gate_verdict"] == "pass"


def test_the_action_follows_a_moved_manifest(project):
    names = ["gate.yaml", "golden.jsonl"]
    project.setup(rows(10))
    with fake_github() as github:
        github.base_files = {name: (project.path / name).read_bytes() for name in names}
        github.changed = [*names, *(f"evals/{name}" for name in names)]
        project.setup(rows(5, 5), gate={"min_pass_rate": 0.5}).commit()
        move(project, *names)
        step = Runner(project, github).run(manifest="evals/gate.yaml")
    assert (step.code, step.result["release_gate"]["reason_code"]) == (1, "pass_rate_below_floor")


@pytest.mark.parametrize(
    ("before", "after", "told"),
    [
        (["prompts/**"], ["prompts/a.md"], "1 file taken out of `trigger`: `prompts/b.md`."),
        (["**"], ["**", "!**/b.md"], "1 file taken out of `trigger`: `prompts/b.md`."),
        (None, ["prompts/a.md"], "1 file taken out of `trigger`: `prompts/b.md`."),
        (["prompts/a.md"], ["prompts/**"], ""),
        (["prompts/a.md"], None, ""),
    ],
)
def test_a_narrower_trigger_warns(project, before, after, told):
    def setup(paths):
        return project.setup(rows(1), **({"trigger": {"paths": paths}} if paths else {}))

    project.write("prompts/a.md", "Be kind.")
    project.write("prompts/b.md", "Be brief.")
    setup(before).commit()
    assert weakenings(proposed(setup(after))) == told


def regression(project, name, **keys):
    case = {"id": name, "input": "?", "recording": f"{name}.recording.json"}
    project.write(f"regressions/{name}.yaml", case | keys)
    project.write(f"regressions/{name}.recording.json", '{"format": 1}')


def test_a_changed_recording_warns_and_a_new_one_does_not(project):
    project.setup(rows(1), suite={"regression_suites": ["regressions"]})
    for name in ("edited", "both", "swapped", "loosened", "kept"):
        regression(project, name)
    project.commit()
    regression(project, "new")
    regression(project, "both", source={"trace": "9f2c"})
    regression(project, "swapped", recording="kept.recording.json")
    regression(project, "loosened", replay={"on_miss": "live"})
    for name in ("edited", "both"):
        project.write(f"regressions/{name}.recording.json", '{"format":  1}')
    project.git("add", "--all")
    assert weakenings(proposed(project)) == (
        "2 cases edited: `loosened`, `swapped`. 2 cases got another recording: `both`, `edited`."
    )


def test_a_recording_or_a_check_that_only_moves_is_unchanged(project):
    project.write("checks.py", "def short(output):\n    return len(output) < 9\n")
    project.setup(rows(1), ["checks:short"], suite={"regression_suites": ["regressions"]})
    regression(project, "inc")
    project.commit()
    move(project, "gate.yaml", "golden.jsonl", "checks.py", "regressions")
    assert weakenings(moved(project)) == ""
    project.write("evals/regressions/inc.recording.json", '{"format":  1}')
    assert weakenings(moved(project)) == "1 case got another recording: `inc`."


def test_a_renamed_check_is_held_to_the_floor_until_the_baseline_has_it(project):
    project.setup(rows(10, 10), ["ExactMatchEvaluator", "PIIEvaluator"])
    record(project)
    project.commit()
    project.setup(rows(0, 20), [{"name": "ExactMatchEvaluator", "id": "answer"}, "PIIEvaluator"])
    done = project.gate("run", "--base", "main")
    assert done.code == 1
    for told in ("Pass rate on shared checks", "baseline lacks: `answer`", "gate baseline update"):
        assert told in done.stdout
    record(project)
    assert proposed(project, "--labels", "gate/accept").code == 0


def test_a_new_check_that_few_rows_fail_leaves_the_floor_a_warning(project):
    record(project.setup(rows(10, 10)))
    polite = {"name": "ContainsEvaluator", "args": {"text": "nope"}, "where": {"id": "case-0"}}
    assert project.setup(rows(10, 10), ["ExactMatchEvaluator", polite]).run().code == 0
    polite["where"]["id"] = ["case-0", "case-1"]
    assert project.setup(rows(10, 10), ["ExactMatchEvaluator", polite]).run().code == 1


def test_a_change_that_gives_every_row_an_id_is_told_of_the_label(project):
    record(project.setup([{**row, "id": None} for row in rows(3)]))
    project.commit()
    record(project.setup(rows(3)))
    done = proposed(project)
    assert (done.code, "Add the label `gate/accept`" in done.json["failure_reason"]) == (3, True)
