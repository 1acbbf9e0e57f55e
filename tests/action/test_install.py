"""What `pip install` gives works away from the checkout, with only its declared dependencies."""

import shutil
import subprocess
import sys
import venv

import pytest

from tests.support.needs import REPOSITORY
from tests.support.project import Project, clean_environment


def call(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of the files as they are now, committed or not."""
    copy = Project(tmp_path_factory.mktemp("source"))
    shutil.copytree(REPOSITORY / "gate_action", copy.path / "gate_action")
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(REPOSITORY / name, copy.path)
    copy.commit()
    return copy.path


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder)
    return folder / "bin"


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_the_installed_command_gates_a_new_project(source, environment, tmp_path, way):
    target = f"git+{source.as_uri()}"
    if way == "wheel":
        call(sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, source)
        [target] = tmp_path.glob("*.whl")
    pip = (sys.executable, "-m", "pip", "--quiet", "--python", environment / "python")
    call(*pip, "install", "--no-compile", target)
    folder = Project(tmp_path / "new").path
    for command in ("init", "validate", "run --artifact-dir reports"):
        output = call(environment / "gate", *command.split(), cwd=folder, env=clean_environment())
    assert "PASS" in output
    call(*pip, "uninstall", "--yes", "gate-action")
