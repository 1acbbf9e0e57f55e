"""Both action.yml files, the workflows, and the workflows that the manual shows."""

import re
import shutil
import subprocess

import pytest
import yaml

from tests.action.generated import PARTS, current
from tests.support import needs
from tests.support.needs import REPOSITORY
from tests.support.project import BIN

ACTIONS = ["action.yml", ".github/actions/host/action.yml"]


def passes(*command, cwd=REPOSITORY):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("name", PARTS)
def test_generated_parts_are_current(name):
    assert (REPOSITORY / name).read_text() == current(name), "run python -m tests.action.generated"


def test_the_actions_follow_githubs_schema():
    passes(BIN / "check-jsonschema", "--builtin-schema", "vendor.github-actions", *ACTIONS)


def test_zizmor():
    passes(BIN / "zizmor", "--offline", "--strict-collection", "action.yml", ".github")


def test_actionlint_on_our_workflows_and_on_every_one_shown_to_users(project):
    """Pointed at the local actions, it also checks the inputs and outputs that they use."""
    shutil.copytree(REPOSITORY / ".github", project.path / ".github")
    for name in ("action.yml", "Dockerfile"):
        shutil.copy(REPOSITORY / name, project.path)
    shown = {path.stem: path.read_text() for path in REPOSITORY.glob("examples/workflows/*.yml")}
    for page in [REPOSITORY / "README.md", *REPOSITORY.glob("docs/*.md")]:
        for number, block in enumerate(re.findall(r"(?s)```yaml\n(.*?)```", page.read_text())):
            if re.search("(?ms)^on:.*^jobs:", block):
                shown[f"{page.stem}-{number}"] = block
    assert {"action-0", "recipes-0"} <= shown.keys()
    for name, text in shown.items():
        local = re.sub(r"uses: gate-action/gate-action/?(\S*)@v0", r"uses: ./\1", text)
        project.write(f".github/workflows/shown-{name}.yml", local)
    project.git("init", "-q")
    passes(needs.program("actionlint"), cwd=project.path)


def test_a_release_pins_the_image_and_nothing_else(tmp_path):
    before = yaml.safe_load((REPOSITORY / "action.yml").read_text())
    shutil.copy(REPOSITORY / "action.yml", tmp_path)
    image = f"ghcr.io/gate-action/gate-action@sha256:{'0' * 64}"
    passes(REPOSITORY / ".ci/pin-image", image, cwd=tmp_path)
    pinned = {**before, "runs": {"using": "docker", "image": f"docker://{image}"}}
    assert yaml.safe_load((tmp_path / "action.yml").read_text()) == pinned
