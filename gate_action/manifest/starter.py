"""The files that `gate init` writes."""

import json
import re
from pathlib import Path

from gate_action.manifest.paths import find_root

_SCHEMA = (
    "https://raw.githubusercontent.com/gate-action/gate-action/v0/schemas/manifest.schema.json"
)

_MANIFEST = """\
# yaml-language-server: $schema={schema}
version: 1

agent:
  agent_id: {agent_id}
  # As it is, the gate grades the `response` recorded in each row.
  # To have it call your agent instead, uncomment one of these:
  # entrypoint: my_agent:run          # a Python function: prompt in, reply out
  # command: node agent.js            # prompt on stdin, reply on stdout
  # url: http://127.0.0.1:8000/chat   # gets {{"prompt": "..."}} by POST

suite:
  name: release-gate
  dataset: golden.jsonl               # or .json, .csv, .tsv
  evaluators:
    - ExactMatchEvaluator             # the reply is the row's `expected`
    - PIIEvaluator                    # the reply leaks no personal data

# gate:
#   min_pass_rate: 0.95
"""

_ROWS = (
    ("return-window", "How many days do I have to return an order?", "30"),
    ("shipping-norway", "Do you ship to Norway? Answer yes or no.", "yes"),
    ("express-fee", "What does express delivery cost?", "$9.50"),
)

_WORKFLOW = """\
name: {name}
on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
  merge_group:

permissions: {{}}

jobs:
  {name}:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write # the comment
      statuses: write # the commit status
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      # For an agent that needs this job's own packages or its localhost, use
      # gate-action/gate-action/.github/actions/host@v0 after installing them.
      - uses: gate-action/gate-action@v0
        with:
          manifest: {manifest}
"""


def starter_files(manifest: Path) -> dict[Path, str]:
    """The manifest first. One in a subfolder gets a workflow of its own name."""
    root = find_root(manifest.parent)
    relative = manifest.relative_to(root)
    words = [word for word in (*relative.parent.parts, relative.stem) if word != "gate"]
    name = _slug("-".join(["gate", *words]))
    agent_id = _slug(manifest.parent.name) or "my-agent"
    rows = ({"id": i, "prompt": q, "response": a, "expected": a} for i, q, a in _ROWS)
    return {
        manifest: _MANIFEST.format(schema=_SCHEMA, agent_id=_scalar(agent_id)),
        manifest.with_name("golden.jsonl"): "".join(json.dumps(row) + "\n" for row in rows),
        root / ".github" / "workflows" / f"{name}.yml": _WORKFLOW.format(
            name=name, manifest=_scalar(relative.as_posix())
        ),
    }


def _slug(text: str) -> str:
    return "-".join(re.findall("[a-z0-9]+", text.lower()))


def _scalar(text: str) -> str:
    plain = re.fullmatch(r"[\w./][\w./-]*", text) and text != "null"
    return text if plain else json.dumps(text, ensure_ascii=False)
