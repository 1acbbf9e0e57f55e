"""Child processes: in a group of their own, and without the gate's credentials."""

import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any
lazy import ctypes
lazy import signal
lazy from subprocess import DEVNULL, PIPE, Popen, TimeoutExpired

CONTAINER_WORKSPACE = Path("/github/workspace")
GIT_TIMEOUT = 120

_TOKENS = frozenset(
    {
        "ACTIONS_ID_TOKEN_REQUEST_TOKEN",
        "ACTIONS_RUNTIME_TOKEN",
        "CI_JOB_TOKEN",
        "GATE_API_TOKEN",
        "GATE_CI_OIDC_TOKEN",
        "GATE_SIGNING_KEY",
        "GATE_SLACK_WEBHOOK_URL",
        "GATE_WEBHOOK_SECRET",
        "GATE_WEBHOOK_URL",
        "GH_ENTERPRISE_TOKEN",
        "GH_TOKEN",
        "GITHUB_TOKEN",
        "INPUT_GITHUB-TOKEN",
        "INPUT_GITHUB_TOKEN",
        "INPUT_TOKEN",
        "SYSTEM_ACCESSTOKEN",
    }
)
_FILE_COMMANDS = frozenset(
    {"GITHUB_ENV", "GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STATE", "GITHUB_STEP_SUMMARY"}
)
_PREFIXES = ("ACTIONS_", "INPUT_", "GATE_CI_OIDC_", "GATE_DATABASE_")
_SHORTEST_TOKEN = 12  # A shorter value could turn up in another variable by chance.
_PR_SET_DUMPABLE = 4


def is_gate_credential(name: str) -> bool:
    name = name.upper()
    return name in _TOKENS or name in _FILE_COMMANDS or name.startswith(_PREFIXES)


def agent_environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """Ours, less the credentials and any variable that holds a copy of one."""
    tokens = [v for name in _TOKENS if len(v := os.environ.get(name, "")) >= _SHORTEST_TOKEN]
    kept = {
        name: value
        for name, value in os.environ.items()
        if not is_gate_credential(name) and not any(token in value for token in tokens)
    }
    if workspace_owner() and Path(kept.get("HOME", "/root")) == Path("/root"):
        kept["HOME"] = "/tmp"
    return {**kept, **(extra or {})}


@cache
def workspace_owner() -> tuple[int, int] | None:
    """User and group to run children as: in the Action's container, the gate itself is root."""
    if os.geteuid() != 0 or not Path.cwd().is_relative_to(CONTAINER_WORKSPACE):
        return None
    status = CONTAINER_WORKSPACE.stat()
    return (status.st_uid, status.st_gid) if status.st_uid else None


def start(
    command: str | Sequence[str], *, cwd: Path, env: Mapping[str, str], **streams: Any
) -> Popen[bytes]:
    """Text is run by the shell. `env` comes from `agent_environment`. Raises OSError."""
    if owner := workspace_owner():
        streams |= {"user": owner[0], "group": owner[1], "extra_groups": []}
    shell = isinstance(command, str)
    return Popen(command, shell=shell, cwd=cwd, env=env, start_new_session=True, **streams)


def signal_group(child: Popen[bytes] | int, number: int) -> bool:
    """Signals a child and all that it started. False when none of them is left."""
    try:
        os.killpg(child if isinstance(child, int) else child.pid, number)
    except ProcessLookupError, PermissionError:  # macOS refuses a group of zombies.
        return False
    return True


@cache
def hide_own_environment() -> None:
    """Keeps children from reading our credentials through procfs. Call before starting any.

    /proc/PID/environ shows the block that the process started with, whatever has been unset since,
    so the variables are moved out of it and it is wiped. A process that is not dumpable also
    keeps /proc/PID/mem from others of the same user.
    """
    if sys.platform != "linux":
        return
    with suppress(OSError, ValueError):
        fields = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()
        first, last = map(int, fields[47:49])  # env_start and env_end in proc(5).
        for name, value in os.environb.items():
            os.putenv(name, value)
        ctypes.memset(first, 0, last - first)
    ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, ctypes.c_ulong(0))


def git(*args: str, cwd: Path) -> bytes | None:
    """Git's standard output; None when it fails or is not installed."""
    # Without `safe.directory`, git refuses a checkout that belongs to another user.
    command = ["git", "-c", "safe.directory=*", *args]
    env = agent_environment({"GIT_TERMINAL_PROMPT": "0"})
    try:
        child = start(command, cwd=cwd, env=env, stdin=DEVNULL, stdout=PIPE, stderr=DEVNULL)
    except OSError:
        return None
    with child:
        try:
            output = child.communicate(timeout=GIT_TIMEOUT)[0]
        except TimeoutExpired:
            return None
        finally:
            if child.returncode is None:
                signal_group(child, signal.SIGKILL)
    return output if child.returncode == 0 else None
