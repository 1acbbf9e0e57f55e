"""What tests of live agents share."""

import json
import socket
import time
from pathlib import Path


def echoes(*prompts):
    """Rows that an agent passes by repeating the prompt."""
    return [{"id": f"case-{n}", "prompt": text, "expected": text} for n, text in enumerate(prompts)]


def numbered(count):
    return echoes(*(f"question {n}" for n in range(count)))


def verdicts(done):
    return [result["verdict"] for result in done.results]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never came to pass"
        time.sleep(0.02)


def assert_ended(pid_file):
    """Every process that the file names is gone, or dead and waiting for init to notice."""

    def is_dead(pid):
        try:
            return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
        except FileNotFoundError, ProcessLookupError:
            return True

    pids = pid_file.read_text().split()
    assert pids
    eventually(lambda: all(map(is_dead, pids)))


def sse(*parts):
    texts = (part if isinstance(part, str) else json.dumps(part) for part in parts)
    return "".join(f"data: {text}\n\n" for text in texts).encode()
