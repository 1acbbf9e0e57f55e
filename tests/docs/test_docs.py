"""The docs' links lead somewhere, and their examples are what the product takes."""

import re
import shlex
import subprocess

import click
import pytest
import yaml

from gate_action.cases.schemas import MODELS
from gate_action.cli import COMMANDS, gate
from gate_action.manifest.yaml_file import YamlFile
from tests.support.needs import REPOSITORY
from tests.support.project import clean_environment

PAGES = sorted(
    [*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/*.md"), *REPOSITORY.glob("examples/*/*.md")]
)
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda p: str(p.relative_to(REPOSITORY)))


def blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", page.read_text())


def anchors(page):
    headings = re.findall("(?m)^#+ (.*)", re.sub("(?s)```.*?```", "", page.read_text()))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@every_page
def test_links_lead_to_a_file_and_a_heading(page):
    broken = []
    for link in re.findall(r'(?:\]\(|src=")(?!http)([^)" ]+)', page.read_text()):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert not broken


def test_the_readme_leads_to_every_page():
    readme = (REPOSITORY / "README.md").read_text()
    assert not [p.name for p in REPOSITORY.glob("docs/*.md") if f"(docs/{p.name})" not in readme]


def test_every_command_is_listed():
    assert set(re.findall(r"`gate ([a-z-]+)`", (REPOSITORY / "docs/cli.md").read_text())) == {
        *COMMANDS
    }


@every_page
def test_commands_and_options_exist(page):
    unknown = []
    for line in re.findall(r"(?m)(?:^|`|\$ |run: )gate ([a-z][^`\n#|;>]*)", page.read_text()):
        words, command = line.split(), gate
        while isinstance(command, click.Group) and words and words[0].replace("-", "x").isalpha():
            if words[0].startswith("-"):
                break
            command = command.get_command(None, words.pop(0))
        if command is None:
            is_prose = f"\ngate {line}" in re.sub("(?s)```.*?```", "", page.read_text())
            unknown += [] if is_prose else [line]
            continue
        known = {"--help", *(name for p in command.params for name in p.opts + p.secondary_opts)}
        unknown += [line for word in words if re.fullmatch("--[a-z-]+", word) and word not in known]
    assert not unknown


@every_page
def test_parts_of_manifests_are_valid(page):
    for text in blocks(page, "yaml"):
        part = next(yaml.safe_load_all(text))
        if isinstance(part, dict) and part.keys() & {"agent", "suite", "judge", "trigger", "gate"}:
            if "script" in part.get("gate", ()):  # A GitLab job of that name.
                continue
            part["agent"] = {"agent_id": "example", **part.get("agent", {})}
            assert YamlFile(yaml.safe_dump(part).encode(), page.name).read_as(MODELS["manifest"])


def test_the_readme_leads_from_nothing_to_a_failing_and_a_passing_gate(project):
    readme = REPOSITORY / "README.md"
    first, own = (
        [shlex.split(line, comments=True)[1:] for line in block.splitlines()]
        for block in blocks(readme, "sh")
    )
    assert [project.gate(*command).code for command in first] == [0, 0]
    project.write("gate.yaml", blocks(readme, "yaml")[1])
    project.write("golden.jsonl", [{"prompt": word, "expected": word.upper()} for word in "aB"])
    project.write("my_agent.py", "def run(prompt): return prompt")
    assert [project.gate(*command).code for command in own] == [1, 0]
    assert project.run().json["gate_verdict"] == "warn"
    project.write("my_agent.py", "def run(prompt): return prompt.upper()")
    assert project.run().json["gate_verdict"] == "pass"


def test_completion_in_bash():
    (line,) = re.findall(r"\| bash \| `(.*)` \|", (REPOSITORY / "docs/cli.md").read_text())
    script = f"{line}; COMP_WORDS=(gate run --sha); COMP_CWORD=2; _gate_completion gate"
    command = ["bash", "-c", f'{script}; echo "${{COMPREPLY[@]}}"']
    assert subprocess.check_output(command, env=clean_environment(), text=True) == "--shard\n"
