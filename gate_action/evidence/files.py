"""The gate's own files: where they live, and how they are read and written."""

from pathlib import Path

from msgspec import DecodeError, Struct, json

from gate_action.model.errors import InputError

HOME = Path(".gate")


class _Versioned(Struct):
    format: int = 1


def make_home(home: Path = HOME) -> Path:
    """The folder for runs and caches, which ignores itself in git."""
    home.mkdir(parents=True, exist_ok=True)
    if not (home / ".gitignore").exists():
        (home / ".gitignore").write_text("*\n")
    return home


def readable_json(value: object) -> bytes:
    return json.format(json.encode(value), indent=2) + b"\n"


def decode_stored[T](data: bytes, kind: type[T], path: Path, newest_format: int = 1) -> T:
    try:
        if (found := json.decode(data, type=_Versioned).format) > newest_format:
            raise InputError(
                f"this file has format {found}; this version reads up to {newest_format}.",
                fix="Upgrade gate-action.",
                file=path,
                code="format_too_new",
            )
        return json.decode(data, type=kind)
    except (DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise damaged(path, error) from None


def damaged(path: Path, error: Exception, line: int = 0) -> InputError:
    return InputError(
        f"this is not as the gate wrote it ({error}).",
        fix="Restore the file, or run the gate again.",
        file=path,
        line=line,
        code="damaged",
    )
