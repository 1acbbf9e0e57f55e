"""Talking to GitHub's runner: a step's outputs."""

import os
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
