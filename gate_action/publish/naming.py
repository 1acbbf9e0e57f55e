"""Which comment and status are a gate's own, also when its manifest no longer says."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from gate_action.manifest.yaml_file import YamlFile
from gate_action.model.digest import value_digest
from gate_action.model.errors import InputError
from gate_action.model.run import Outcome
from gate_action.reports.escape import one_line, printable
from gate_action.reports.standing import standing

MAX_KEY = 120

_STAMP = re.compile(r"<!-- gate-report key=(\S+) source=(\w+) attempt=(\w+) blocks=([01]) -->")


class Stamp(NamedTuple):
    """A comment's hidden line, which says what it is about."""

    key: str
    source: str  # Digest of the manifest's path, the dataset given to it and a partial run's name.
    attempt: str  # Digest of the commit and the workflow run.
    blocks: bool

    def __str__(self) -> str:
        return (
            f"<!-- gate-report key={quote(self.key)} source={self.source} "
            f"attempt={self.attempt} blocks={self.blocks:d} -->"
        )


def stamp(outcome: Outcome, key: str) -> Stamp:
    ci = outcome.ci
    attempt = value_digest([ci.commit, ci.workflow_run_id])
    return Stamp(key, value_digest(source_key(outcome)), attempt, standing(outcome).blocks)


def read_stamps(comments: Iterable[str]) -> list[Stamp]:
    found = filter(None, map(_STAMP.search, comments))
    return [Stamp(unquote(each[1]), each[2], each[3], each[4] == "1") for each in found]


def named_key(outcome: Outcome, chosen: str | None) -> str:
    """The `key` input, else the agent and suite; empty when neither is known."""
    name = chosen or "/".join(filter(None, (outcome.agent_id, outcome.suite)))
    return name and _key(name, outcome.partial)


def guessed_key(outcome: Outcome) -> str:
    """The name in a manifest that was refused, if that much of it can still be read."""
    with suppress(OSError, InputError, LookupError, TypeError, AttributeError):
        manifest = YamlFile(Path(outcome.manifest_path).read_bytes(), "").value
        names = manifest["agent"]["agent_id"], (manifest.get("suite") or {}).get("name")
        return named_key(outcome, "/".join(filter(None, names)))
    return ""


def source_key(outcome: Outcome) -> str:
    """A name that needs no manifest to be read."""
    paths = filter(None, (outcome.manifest_path, outcome.dataset_path))
    return _key(" ".join(map(os.path.relpath, paths)) or "gate", outcome.partial)


def context(key: str) -> str:
    return f"gate/{key}"


def _key(name: str, partial: str | None) -> str:
    """Long names that differ only near their ends stay different."""
    name = printable(f"{name} ({partial})" if partial else name)
    short = one_line(name, MAX_KEY)
    return short if len(name) <= MAX_KEY else f"{short[:-8]}~{value_digest(name)[:7]}"
