"""A pull request does not set its own bar."""

import pytest

from tests.baselines.test_baselines import FILE, age, record
from tests.support.project import read_lines, rows


def weakenings(done):
    return " ".join(w["message"] for w in done.json["warnings"] if w["code"] == "gate_weakened")


def proposed(project, *args):
    return project.run("--base", "main", *args)


def test_a_lowered_floor_applies_only_once_accepted(project):
    project.setup(rows(10)).commit()
    project.setup(rows(6, 4), gate={"min_pass_rate": 0.5})
    done = proposed(project)
    assert (done.code, done.json["release_gate"]["reason_code"]) == (1, "pass_rate_below_floor")
    assert "from the default to 50%" in weakenings(done)
    accepted = proposed(project, "--labels", "gate/accept")
    assert (accepted.code, accepted.json["gate_verdict"]) == (0, "warn")
    assert proposed(project, "--ci-event", "merge_group").json["gate_verdict"] == "pass"


@pytest.mark.parametrize("has_baseline", [False, True])
def test_deleted_and_edited_rows_warn_once(project, has_baseline):
    project.setup(rows(4))
    if has_baseline:
        record(project)
    project.commit()
    edited = {**rows(3)[2], "response": "wrong", "expected": "wrong"}
    done = proposed(project.setup([*rows(2), edited]))
    assert done.json["gate_verdict"] == "warn"
    assert weakenings(done) == "1 case removed: `case-3`. 1 case edited: `case-2`."


def test_a_waived_row_cannot_be_edited_unseen(project):
    waiver = {"case": "case-1", "until": "2999-01-01", "reason": "x"}
    project.write("policy.yaml", {"waivers": [waiver]})
    record(project.setup(rows(1, 1), gate={"policy_file": "policy.yaml"}))
    project.commit()
    project.write("golden.jsonl", [*rows(1), {**rows(1, 1)[1], "expected": "wrong"}])
    assert weakenings(proposed(project)) == "1 case edited: `case-1`."


def test_a_row_that_is_newer_than_the_baseline_is_guarded_too(project):
    record(project.setup(rows(2)))
    private = {**rows(1)[0], "id": "ana@corp-mail.com"}
    project.setup([*rows(2), private]).commit()
    done = proposed(project.setup(rows(2)))
    assert "1 case removed" in weakenings(done)
    assert "ana@corp" not in done.output


@pytest.mark.parametrize("has_baseline", [False, True])
def test_new_metadata_does_not_take_a_row_from_under_its_check(project, has_baseline):
    checks = [{"name": "ExactMatchEvaluator", "where": {"topic": "fees"}}, "PIIEvaluator"]
    project.setup([{**rows(1)[0], "metadata": {"topic": "fees"}}], checks)
    if has_baseline:
        record(project)
    project.commit()
    project.setup([{**rows(0, 1)[0], "metadata": {"topic": "other"}}], checks)
    assert weakenings(proposed(project))


def test_a_check_that_becomes_a_control_keeps_the_floor(project):
    project.setup(rows(4), [{"name": "ExactMatchEvaluator", "id": "EXACT"}]).commit()
    project.setup(rows(2, 2), [], suite={"controlbook": "controls.yaml"})
    control = {"id": "EXACT", "evaluator": "ExactMatchEvaluator", "min_pass_rate": 0.1}
    project.write("controls.yaml", {"controls": [control]})
    done = proposed(project)
    assert (done.code, "1 control loosened" in weakenings(done)) == (1, True)


def test_editing_a_checks_code_or_the_judge_warns(project):
    def setup(body, model):
        project.write("checks.py", f"def short(case, attempt):\n    return {body}\n")
        project.setup(rows(1), ["checks:short"], judge={"provider": "openai", "model": model})

    setup("len(attempt.output) < 9", "large")
    project.commit()
    setup("True", "small")
    assert weakenings(proposed(project)) == (
        "The judge was changed; it was `large`. 1 file that a check uses changed: `checks.py`."
    )


def test_a_link_or_a_committed_cache_is_no_way_round(project):
    project.setup(rows(2)).commit()
    (project.path / "golden.jsonl").unlink()
    (project.path / "golden.jsonl").symlink_to(project.write("few.jsonl", rows(1)).name)
    project.git("add", "--force", project.write(".gate/cache/answers", "yes"))
    told = weakenings(proposed(project))
    assert "`golden.jsonl`" in told
    assert "`.gate/cache/answers`" in told


def test_added_rows_and_stricter_settings_are_a_plain_pass(project):
    record(project.setup(rows(3)))
    project.commit()
    project.setup(rows(5)[::-1], ["ExactMatchEvaluator", "PIIEvaluator"], gate={"min_pass_rate": 1})
    assert proposed(project).json["gate_verdict"] == "pass"


def test_a_rerecorded_baseline_hides_nothing(project):
    record(project.setup(rows(20)))
    project.commit()
    record(project.setup(rows(10, 10)))
    done = proposed(project)
    assert (done.code, done.json["comparison"]["newly_failing"]) == (1, 10)
    assert "50.0%, from 100.0%" in weakenings(done)
    assert "pass on `main`" in done.json["failure_reason"]
    assert proposed(project, "--labels", "gate/accept").code == 0
    (project.path / FILE).unlink()
    assert "The baseline was removed" in weakenings(proposed(project))


def test_a_baseline_that_trades_one_failure_for_another_warns(project):
    record(project.setup(rows(1, 1)))
    project.commit()
    first, second = rows(1, 1)
    record(project.setup([first | {"response": "wrong"}, second | {"response": "right"}]))
    assert "not in the new: `case-0`" in weakenings(proposed(project.setup(rows(2))))


def test_a_first_baseline_does_not_lower_the_floor_of_its_own_change(project):
    project.setup(rows(20)).commit()
    record(project.setup(rows(10, 10)))
    assert proposed(project).code == 1


def test_the_change_that_renews_a_stale_baseline_is_not_blocked_by_it(project):
    record(project.setup(rows(2), baseline={"max_age_days": 30}))
    age(project, 40)
    project.commit()
    assert proposed(project).code == 3
    record(project)
    assert proposed(project).json["gate_verdict"] == "pass"


def test_a_waiver_or_a_dropped_check_is_not_the_changes_to_grant(project):
    project.setup(rows(3), ["ExactMatchEvaluator", "PIIEvaluator"]).commit()
    project.setup(rows(2, 1), gate={"policy_file": "policy.yaml"})
    project.write(
        "policy.yaml", {"waivers": [{"case": "case-2", "until": "2999-01-01", "reason": "x"}]}
    )
    done = proposed(project)
    assert done.code == 1
    assert (
        weakenings(done) == "1 waiver added or extended: `case-2`. 1 check dropped: `PIIEvaluator`."
    )


def test_case_files_that_were_deleted_or_switched_off(project):
    suite = {"regression_suites": ["regressions"], "scenarios": ["scenarios/*.yaml"]}
    project.setup(rows(1), suite=suite)
    for name in ("deleted", "archived"):
        project.write(f"regressions/{name}.yaml", {"id": name, "input": "?", "expected": "x"})
    project.write("scenarios/talk.yaml", {"id": "talk", "turns": [{"user": "Hi"}]})
    project.commit()
    project.setup(rows(1), suite={"regression_suites": ["regressions"]})
    (project.path / "regressions/deleted.yaml").unlink()
    project.write(
        "regressions/archived.yaml", {"id": "archived", "input": "?", "status": "archived"}
    )
    assert weakenings(proposed(project)) == "3 cases removed: `archived`, `deleted`, `talk`."


def test_swapping_the_agent_for_recorded_responses_warns(project):
    project.setup(rows(1), agent={"command": "false"}).commit()
    assert "no longer runs" in weakenings(proposed(project.setup(rows(1))))


def test_a_base_without_the_manifest_is_only_a_notice(project):
    project.commit()
    assert proposed(project.setup(rows(1))).json["gate_verdict"] == "pass"


def test_a_base_that_cannot_be_read_is_never_a_plain_pass(project):
    project.write("gate.yaml", "agent: [")
    project.commit()
    project.setup(rows(1))
    assert [each["code"] for each in proposed(project).json["warnings"]] == ["base_unreadable"]
    assert project.run("--base", "no-such-branch").code == 10
    env = {
        "GITLAB_CI": "1",
        "CI_MERGE_REQUEST_IID": "7",
        "CI_MERGE_REQUEST_DIFF_BASE_SHA": "1" * 40,
    }
    assert [each["code"] for each in project.run(env=env).json["warnings"]] == ["base_unreadable"]


def test_the_bases_settings_hold_when_its_baseline_is_damaged(project):
    project.setup(rows(2)).write(FILE, "damaged")
    project.commit()
    record(project.setup(rows(1, 1), gate={"min_pass_rate": 0.5}))
    assert proposed(project).code == 1


def test_in_ci_the_pull_requests_base_is_found_without_a_flag(project):
    project.write("agents/fees/rows.jsonl", rows(2))
    manifest = {
        "agent": {"agent_id": "a"},
        "suite": {"dataset": "rows.jsonl", "evaluators": ["ExactMatchEvaluator"]},
    }
    project.write("agents/fees/gate.yaml", manifest)
    env = {
        "GITLAB_CI": "1",
        "CI_MERGE_REQUEST_IID": "7",
        "CI_MERGE_REQUEST_DIFF_BASE_SHA": project.commit(),
    }
    project.write("agents/fees/rows.jsonl", rows(1))
    project.commit()
    done = project.run("--manifest", "agents/fees/gate.yaml", env=env)
    assert weakenings(done) == "1 case removed: `case-1`."


def test_a_file_that_claims_the_locked_runs_id_does_not_stand_in_for_it(project):
    settings = {"gate": {"min_pass_rate": 0}}
    project.setup(rows(4), **settings).run("--run-id", "locked")
    project.setup(rows(4), baseline={"run_id": "locked"}, **settings).commit()
    record(project.setup(rows(2, 2), **settings))
    top, *cases = read_lines(project.path / FILE)
    project.write(FILE, [top | {"run_id": "locked"}, *cases])
    done = proposed(project)
    assert (done.code, done.json["comparison"]["newly_failing"]) == (1, 2)
