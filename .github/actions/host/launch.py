"""Runs the Action on the runner, from a private environment that the job never sees.

Whichever `python3` the job has runs this file, so it keeps to the syntax of old versions.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
LOCK = ROOT / "requirements" / "action.txt"
SUITABLE = "import ensurepip, sys; sys.exit(sys.version_info < (3, 15))"
# The job's index and certificates apply to our install; where and what its pip installs does not.
NOT_OURS = ("PIP_CONSTRAINT", "PIP_PREFIX", "PIP_PYTHON", "PIP_ROOT", "PIP_TARGET", "PIP_USER")
FAILED = """gate-verdict=error
gate-status=ERROR
passed=false
regression=false
should-run=true
exit-code=20
"""


def find_python():
    on_path = map(shutil.which, ("python3", "python3.15"))
    cached = Path(os.environ.get("RUNNER_TOOL_CACHE", ROOT)).glob("Python/3.*/*/bin/python3")
    for python in filter(None, [*on_path, *sorted(cached)]):
        if not subprocess.call([python, "-I", "-c", SUITABLE], stderr=subprocess.DEVNULL):
            return python
    raise OSError("the runner has no Python 3.15 or later. Add actions/setup-python before it")


def prepare():
    """The environment's Python. A job's later steps use the same one again."""
    name = "gate-action-" + hashlib.sha256(LOCK.read_bytes()).hexdigest()[:12]
    home = Path(os.environ.get("RUNNER_TEMP") or tempfile.mkdtemp()) / name
    python, ready = home / "bin" / "python", home / "ready"
    if not ready.exists():
        env = {name: value for name, value in os.environ.items() if name not in NOT_OURS}
        options = "--quiet --no-compile --disable-pip-version-check --require-hashes --no-deps"
        subprocess.check_call([find_python(), "-I", "-m", "venv", "--clear", home], env=env)
        install = [python, "-I", "-m", "pip", "install", *options.split(), "-r", LOCK]
        subprocess.check_call(install, env=env)
        ready.touch()
    return python


if __name__ == "__main__":
    try:
        python = prepare()
    except (OSError, subprocess.CalledProcessError) as error:
        print(f"::error title=Gate Action::The gate could not be installed: {error}")
        with Path(os.environ.get("GITHUB_OUTPUT") or os.devnull).open("a") as outputs:
            outputs.write(FAILED)
        sys.exit(20)
    os.execv(python, [python, "-E", "-s", ROOT / "entrypoint.py"])
