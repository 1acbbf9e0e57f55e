"""Finds the user's Python, and installs the agent's requirements for it."""

import fcntl
import os
import shutil
import sys
from pathlib import Path

from gate_action.manifest.project import Project
from gate_action.model.digest import value_digest
from gate_action.model.errors import AgentError
from gate_action.process.child import Children, hand_over, obituary

INSTALL_SECONDS = 900
_ENVIRONMENTS = Path(".gate", "environments")


def interpreter(project: Project, children: Children) -> str:
    python = _named(project) if project.manifest.agent.python else _usual(project)
    if not (written := project.manifest.agent.requirements):
        return python
    keys = ("agent", "requirements")
    if not (requirements := project.resolve(written, keys)).is_file():
        raise project.missing(keys, written)
    return _with_requirements(python, requirements, children)


def _named(project: Project) -> str:
    """Links are not resolved: a virtual environment's `python` is one."""
    name = project.manifest.agent.python or ""
    if name.replace(".", "").isdigit():
        name = f"python{name}"
    found = shutil.which(project.folder / Path(name).expanduser() if "/" in name else name)
    if not found:
        raise AgentError(
            f"there is no interpreter `{name}`.",
            fix="Name a program on the PATH, or give its path from the manifest's folder.",
            file=project.shown,
            line=project.source.line(("agent", "python")),
        )
    return str(Path(found).absolute())


def _usual(project: Project) -> str:
    """The active virtual environment's, else the project's own, else the PATH's, else ours."""
    homes = (os.environ.get("VIRTUAL_ENV"), project.folder / ".venv", project.root / ".venv")
    names = [*(f"{home}/bin/python" for home in homes if home), "python3", "python"]
    return str(Path(next(filter(None, map(shutil.which, names)), sys.executable)).absolute())


def _with_requirements(python: str, requirements: Path, children: Children) -> str:
    """A virtual environment of the agent's own. pip runs each time: a file may include others."""
    name = value_digest([python, str(requirements), requirements.read_bytes()])
    home = _ENVIRONMENTS.absolute() / name
    home.mkdir(parents=True, exist_ok=True)
    hand_over(home)
    own = str(home / "bin" / "python")
    with (home / ".gitignore").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Shards and other runs may share the folder.
        hand_over(lock.fileno())
        lock.write("*\n")
        if not (home / "bin" / "pip").exists():
            _run(children, "making a virtual environment", [python, "-m", "venv", str(home)])
        pip = [own, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-input"]
        _run(children, f"installing {requirements.name}", [*pip, "-r", str(requirements)])
    return own


def _run(children: Children, doing: str, command: list[str]) -> None:
    child = children.start(command)
    if (code := child.finish(INSTALL_SECONDS)) != 0:
        late = f"{doing} took over {INSTALL_SECONDS} s."
        raise AgentError(
            late if code is None else str(obituary(doing, code, child.log.last_words())),
            fix="Mend the requirements, or install them yourself and name that `python`.",
        )
