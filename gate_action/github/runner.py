"""Talking to GitHub's runner: a step's outputs, and values to hide in the log."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path


def set_outputs(outputs: Mapping[str, str]) -> None:
    """A later value replaces an earlier one. Outside a runner there is nowhere to write."""
    if path := os.environ.get("GITHUB_OUTPUT"):
        with Path(path).open("a", encoding="utf-8", errors="replace") as file:
            file.write("".join(_assignment(name, value) for name, value in outputs.items()))


def _assignment(name: str, value: str) -> str:
    if "\n" not in value and "\r" not in value:
        return f"{name}={value}\n"
    delimiter = os.urandom(16).hex()
    return f"{name}<<{delimiter}\n{value}\n{delimiter}\n"


def add_mask(secret: str) -> None:
    """Hides a value in the rest of the job's log. Standard error keeps a JSON result clean."""
    if secret.strip() and os.environ.get("GITHUB_ACTIONS"):
        data = secret.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
        print(f"::add-mask::{data}", file=sys.stderr, flush=True)
