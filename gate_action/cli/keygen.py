"""`gate keygen`."""

import os
from pathlib import Path

import click

from gate_action.cli.common import json_option, say, say_json
from gate_action.evidence.keys import SigningKey
from gate_action.model.errors import InputError


@click.command()
@click.argument("folder", default=".", type=click.Path(file_okay=False, path_type=Path))
@click.option("--force", is_flag=True, help="Replace keys that are there.")
@json_option
def keygen(folder: Path, force: bool, as_json: bool) -> None:
    """Write a signing key, gate.key, and its public half, gate.pub."""
    private, public = folder / "gate.key", folder / "gate.pub"
    for path in (private, public):
        if path.exists() and not force:
            fix = "Pass `--force` to replace it; runs that it signed need the old gate.pub."
            raise InputError("a key is already here.", fix=fix, file=path)
    key = SigningKey.generate()
    folder.mkdir(parents=True, exist_ok=True)
    _hide_from_git(private)
    private.unlink(missing_ok=True)
    with os.fdopen(os.open(private, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(key.pem)
    public.write_bytes(key.public.pem)
    if as_json:
        say_json({"private_key": str(private), "public_key": str(public), "key_id": key.public.id})
        return
    say(f"Wrote {private}. Never commit it: make its contents the secret GATE_SIGNING_KEY.")
    say(f"Wrote {public}. Share it, for `gate verify RUN_DIR --public-key {public}`.")


def _hide_from_git(path: Path) -> None:
    rules, name = path.with_name(".gitignore"), path.name.encode()
    lines = rules.read_bytes().splitlines(keepends=True) if rules.exists() else []
    in_repository = any((folder / ".git").exists() for folder in path.resolve().parents)
    if in_repository and name not in map(bytes.strip, lines):
        with rules.open("ab") as file:
            file.write(b"\n%b\n" % name if lines else b"%b\n" % name)
