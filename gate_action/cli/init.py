"""`gate init`."""

import os
import shlex
from pathlib import Path

import click

from gate_action.cli.common import PATH, json_option, say, say_json
from gate_action.manifest.paths import YAML_SUFFIXES, shown_path, write_atomically
from gate_action.manifest.starter import starter_files
from gate_action.model.errors import InputError
from gate_action.pipeline.request import DEFAULT_MANIFEST


@click.command()
@click.argument("path", type=PATH, required=False)
@click.option("--manifest", "--config", default=DEFAULT_MANIFEST, hidden=True)
@click.option("--force", is_flag=True, help="Overwrite files that are already there.")
@json_option
def init(path: str | None, manifest: str, force: bool, as_json: bool) -> None:
    """Write a manifest, a sample dataset and a workflow.

    PATH is the manifest to write, or its folder.
    """
    given = Path(path or manifest)
    if given.suffix not in YAML_SUFFIXES:
        given /= DEFAULT_MANIFEST
    target = given.parent.resolve() / given.name
    files, shown = starter_files(target), shown_path(target)
    kept = [] if force else [file for file in files if os.path.lexists(file)]
    if target in kept:
        fix = "Edit it, or pass `--force` to overwrite it, `golden.jsonl` and the workflow."
        raise InputError("this manifest already exists.", fix=fix, file=shown, code="exists")
    written = [file for file in files if file not in kept]
    for file in reversed(written):  # The manifest last, so that a failed try can be repeated.
        file.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(file, files[file].encode())
    if as_json:
        names = {"written": [*map(shown_path, written)], "kept": [*map(shown_path, kept)]}
        say_json({"path": shown, **names})
        return
    for file in files:
        say(f"{'Kept your' if file in kept else 'Wrote'} {shown_path(file)}")
    option = "" if shown == DEFAULT_MANIFEST else f" --manifest {shlex.quote(shown)}"
    say(f"\nNext: `gate run{option}`. Then put in your own cases, and name your agent in {shown}.")
