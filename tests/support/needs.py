"""What some tests need from the machine, and the skip that says so when it is missing."""

import os
import shutil
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
PUBLIC_DATA = Path(os.environ.get("GATE_TEST_DATA", REPOSITORY.parent / "shared" / "data"))


def lacking(reason):
    if os.environ.get("GATE_TESTS_NEED_PROGRAMS"):
        pytest.fail(reason)
    pytest.skip(reason)


def program(name, path=None):
    return shutil.which(name, path=path) or lacking(f"needs `{name}`; `make tools` installs it")


def public_data(name):
    """Public data sets are read in place, from a folder beside the repository."""
    path = PUBLIC_DATA / name
    if not path.exists():
        pytest.skip(f"needs the public data file {name}; set GATE_TEST_DATA to its folder")
    return path
