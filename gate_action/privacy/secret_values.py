"""The secrets that this process was given."""

import os
import re
import sys
from collections.abc import Iterable, Mapping
from itertools import chain

SHORTEST_SECRET = 6  # Masking anything shorter would garble ordinary text.
SHORTEST_LEAK = 16  # A shorter value of a secret variable may be an ordinary word.

_SECRET_NAME = re.compile(
    r"(?:^|[_-])(?:KEY|PASS|PAT|AUTH|AUTHORIZATION|CREDENTIALS?|DSN|WEBHOOK)(?:$|[_-])"
    r"|(?:^|[_-])(?:JWT|BEARER|COOKIE|CONNECTION_STRING)$|[_-]PWD$"
    r"|(?:APIKEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE)(?:$|[_-])"
)
# Settings about a secret, and the Action's `key` input, which names its comment.
_HARMLESS_NAME = re.compile(
    r"(?<!WEBHOOK)[_-](?:URL|FILE|PATH|DIR|SOCK|NAME|ENV|TYPE|MODE|METHOD|RATE|LIMIT|ENABLED)$"
    r"|PUBLIC|^INPUT_KEY$|^GIT_CONFIG_KEY"
)
_URL_PASSWORD = re.compile(r"://[^\s:/@]*:([^\s/@]+)@")
_VARIABLE = re.compile(r"\$\{(\w+)\}")

_declared: set[str] = set()


def declare_secrets(values: Iterable[str]) -> None:
    """Secrets by their use, such as being sent in a header. Every later `Masker` knows them."""
    _declared.update(values)


def declared_secrets() -> frozenset[str]:
    return frozenset(_declared)


def hide_from_log(secret: str) -> str:
    """Has GitHub's runner mask it from here on. Standard error keeps a JSON result clean."""
    if secret.strip() and os.environ.get("GITHUB_ACTIONS"):
        data = secret.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
        print(f"::add-mask::{data}", file=sys.stderr, flush=True)
    return secret


def environment_secrets(environ: Mapping[str, str]) -> list[str]:
    """The values of variables that are named like secrets, and passwords inside URLs."""
    values = []
    for name, value in environ.items():
        if _SECRET_NAME.search(name.upper()) and not _HARMLESS_NAME.search(name.upper()):
            values.append(value.strip())
        values += _URL_PASSWORD.findall(value)
    return [value for value in values if len(value) >= SHORTEST_SECRET]


def sent_secrets(headers: Mapping[str, str], *urls: str | None) -> list[str]:
    """Of headers and queries: a value with a secret's name, and any long variable in them."""
    queries = (re.findall("[?&]([^=&]+)=([^&]+)", url or "") for url in urls)
    values = []
    for name, written in chain(headers.items(), *queries):
        variables = (os.environ.get(each, "").strip() for each in _VARIABLE.findall(written))
        values += [value for value in variables if len(value) >= SHORTEST_LEAK]
        if "{" not in (sent := os.path.expandvars(written)):
            values += environment_secrets({name: sent})
    return values
