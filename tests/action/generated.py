"""The parts of both action.yml files and of docs/action.md that follow from the model.

`python -m tests.action.generated` rewrites them, and a test fails when they are out of date.
"""

import re

import yaml
from tabulate import tabulate

from gate_action.action.inputs import Inputs
from gate_action.action.outputs import OUTPUTS
from tests.support.needs import REPOSITORY

# What the host action says when the gate could not even be installed.
UNSTARTED = {
    "gate-verdict": "error",
    "gate-status": "ERROR",
    "passed": "false",
    "regression": "false",
    "should-run": "true",
    "exit-code": "20",
}
LAUNCH = 'exec python3 -I "$GITHUB_ACTION_PATH/launch.py"'


def inputs():
    defaults = {"github-token": "${{ github.token }}"}
    return {
        field.alias: {
            "description": field.description,
            "default": defaults.get(field.alias, field.default or ""),
        }
        for field in Inputs.model_fields.values()
    }


def dump(**sections):
    return "\n".join(
        yaml.safe_dump({name: value}, sort_keys=False, width=200)
        for name, value in sections.items()
    )


def container_action():
    outputs = {name: {"description": text} for name, text in OUTPUTS.items()}
    return dump(inputs=inputs(), outputs=outputs)


def host_action():
    def value(name):
        fallback = f" || '{UNSTARTED[name]}'" if name in UNSTARTED else ""
        return f"${{{{ steps.gate.outputs.{name}{fallback} }}}}"

    outputs = {name: {"description": text, "value": value(name)} for name, text in OUTPUTS.items()}
    # With underscores, since a shell may drop a variable whose name has a hyphen.
    env = {f"INPUT_{n.upper().replace('-', '_')}": f"${{{{ inputs.{n} }}}}" for n in inputs()}
    step = {"id": "gate", "shell": "bash", "run": LAUNCH, "env": env}
    return dump(inputs=inputs(), outputs=outputs, runs={"using": "composite", "steps": [step]})


def manual():
    def table(headers, rows):
        padded = tabulate(rows, headers, "github", disable_numparse=True)
        return re.sub("-{4,}", "---", re.sub(" {2,}", " ", padded))

    given = [
        (f"`{name}`", spec["default"] and f"`{spec['default']}`", spec["description"])
        for name, spec in inputs().items()
    ]
    returned = [(f"`{name}`", text) for name, text in OUTPUTS.items()]
    return (
        f"\n### Inputs\n\n{table(['Input', 'Default', 'Meaning'], given)}\n\n"
        f"### Outputs\n\n{table(['Output', 'Value'], returned)}\n\n"
    )


PARTS = {
    "action.yml": container_action,
    ".github/actions/host/action.yml": host_action,
    "docs/action.md": manual,
}


def current(name):
    """The file's text, with what lies between its two markers made anew."""
    between = r"(?ms)(begin generated[^\n]*\n).*?(^[^\n]*end generated)"
    text, found = re.subn(
        between, lambda ends: ends[1] + PARTS[name]() + ends[2], (REPOSITORY / name).read_text()
    )
    assert found == 1, name
    return text


if __name__ == "__main__":
    for name in PARTS:
        (REPOSITORY / name).write_text(current(name))
