import pytest

from tests.baselines.test_baselines import ON_MAIN
from tests.support.project import rows
from tests.support.server import running

PULL = ("--ci-branch", "topic", "--ci-default-branch", "main", "--ci-pull-request", 7)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with running(tmp_path_factory.mktemp("server")) as server:
        yield server


def test_the_server_holds_the_baseline(project, server):
    def run(cases, *args, **settings):
        project.setup(cases, gate={"min_pass_rate": 0}, **settings)
        return project.run(*args, env=server.client_env).json

    green = run(rows(3), *ON_MAIN)
    assert (green["exit_code"], green["baseline_resolution"]["found"]) == (0, False)
    assert "Run the gate on `main`" in green["baseline_resolution"]["next_action"]
    assert "renews it" in project.gate("baseline", env=server.client_env).stdout
    run_id = green["candidate"]["run_id"]
    assert run(rows(1, 2), *ON_MAIN)["exit_code"] == 1
    (project.path / ".gate").rename(project.path / "elsewhere")
    for strategy, baseline in (
        ("branch_latest_green", {}),
        ("branch_latest_green", {"branch": "main"}),
        ("locked_run", {"run_id": run_id}),
    ):
        done = run(rows(2, 1), *PULL, baseline=baseline)
        assert (
            done["baseline_resolution"].items() >= {"strategy": strategy, "run_id": run_id}.items()
        )
        assert (done["exit_code"], done["comparison"]["newly_failing"]) == (1, 1)


def test_a_server_that_refuses_hides_no_failure_and_gives_no_pass(project, server):
    env = server.client_env | {"GATE_API_TOKEN": "wrong"}
    assert project.setup(rows(1, 1)).run(env=env).code == 1
    done = project.setup(rows(2)).run(env=env)
    assert (done.code, len(done.results)) == (20, 2)
    assert project.gate("baseline", env=env).code == 20
    done = project.setup(rows(2), baseline={"branch": "main"}).run(env=env)
    assert (done.code, project.gate("report", done.run_dir).code) == (20, 3)


def test_renaming_the_suite_does_not_shake_off_the_baseline(project, server):
    settings = {"agent": {"agent_id": "renamed"}, "gate": {"min_pass_rate": 0}}
    project.setup(rows(3), **settings).commit()
    assert project.run(*ON_MAIN, env=server.client_env).code == 0
    project.setup(rows(1, 2), suite={"name": "other"}, **settings)
    assert project.run(*PULL, "--base", "main", env=server.client_env).code == 1


def test_a_suite_of_all_new_cases_can_become_the_last_green_run(project, server):
    def run(cases, *args):
        project.setup(cases, agent={"agent_id": "rewritten"})
        return project.run(*args, env=server.client_env).code

    assert run(rows(1), *ON_MAIN) == 0
    assert [run(rows(2)[1:], *where) for where in (PULL, ON_MAIN, PULL)] == [3, 0, 0]
