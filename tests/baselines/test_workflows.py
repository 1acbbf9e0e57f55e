"""The example workflows' own steps, against a real remote and a stand-in for GitHub's `gh`."""

import subprocess

import pytest
import yaml

from tests.baselines.test_baselines import FILE
from tests.support.action import Runner
from tests.support.github import fake_github
from tests.support.needs import REPOSITORY
from tests.support.project import Project, clean_environment, rows


@pytest.mark.parametrize(
    ("name", "mode", "branch"),
    [("propose", "propose", "gate/baseline"), ("auto", "auto_on_main", "main")],
)
def test_a_refreshed_baseline_reaches_the_remote(project, tmp_path, name, mode, branch):
    workflow = yaml.safe_load((REPOSITORY / f"examples/workflows/baseline-{name}.yml").read_text())
    [(_, gate, commit)] = (job["steps"] for job in workflow["jobs"].values())
    remote = Project(tmp_path / "remote")
    remote.git("init", "-q", "--bare")
    project.setup(rows(2), baseline={"refresh": mode}).commit()
    project.git("remote", "add", "origin", remote.path)
    project.git("push", "-q", "origin", "main")
    gh = Project(tmp_path / "bin").write("gh", '#!/bin/sh\necho "$1 $2" >> "$0.calls"\n')
    gh.chmod(0o755)
    env = clean_environment(GITHUB_REF_NAME="main")
    env["PATH"] = f"{gh.parent}:{env['PATH']}"

    def last_step():
        subprocess.run(["bash", "-ec", commit["run"]], cwd=project.path, env=env, check=True)

    last_step()
    assert remote.git("rev-list", "--all", "--count") == "1"
    with fake_github() as github:
        assert Runner(project, github).run("schedule", event={}, **gate["with"]).code == 0
    last_step()
    assert remote.git("show", "--name-only", "--format=", branch) == FILE
    assert ("pr create" in gh.with_suffix(".calls").read_text()) == (mode == "propose")
