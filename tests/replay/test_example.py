"""Follows examples/replay-loop/README.md, command by command."""

import re
import shlex
import shutil
import subprocess

from tests.support.models import Say, fake_models
from tests.support.needs import REPOSITORY

EXAMPLE = REPOSITORY / "examples" / "replay-loop"


def obedient_model(asked):
    if asked.tool_results:
        return f"I found this: {asked.tool_results[0]}"
    if "refund" not in asked.prompt:
        return Say(tools=[("get_order", {"number": 1182})])
    return Say(tools=[("get_refund_policy", {})]) if "policy" in asked.system else "90 days."


def test_the_loop_for_a_bug_in_the_code_and_for_a_prompt(project):
    shutil.copytree(EXAMPLE, project.path, dirs_exist_ok=True)
    commands = re.findall(r"(?m)^(?:gate|sed) .*", (EXAMPLE / "README.md").read_text())
    assert len(commands) == 11
    with fake_models(obedient_model) as models:
        for command in commands:
            program, *args = shlex.split(command, comments=True)
            if program == "sed":
                subprocess.run([program, *args], cwd=project.path, check=True)
                continue
            done = project.gate(*args, env=models.env if "record" in args else {})
            promised = re.search(r"# exits (\d)", command)
            assert done.code == int(promised[1] if promised else 0), (command, done.output)
            assert "answered no case" not in done.output
    assert len(models.asked) == 4
