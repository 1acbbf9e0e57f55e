"""What any earlier version stored opens whole, and what a later one stored is refused clearly."""

import json
import re
import shutil
import sqlite3
from base64 import b64decode, b64encode
from contextlib import closing
from hashlib import sha256
from pathlib import Path

import pytest

from tests.support.project import read_lines
from tests.support.server import running

SAMPLES = sorted(Path(__file__).with_name("samples").iterdir())
CASES = 4
SIGNED, UNFINISHED, UPLOADED = (
    f".gate/runs/{name}" for name in ("signed", "unfinished", "uploaded")
)
RELEASES = ".gate/releases/advisor.jsonl"


@pytest.fixture(params=SAMPLES, ids=lambda path: path.name)
def stored(request, project):
    shutil.copytree(request.param, project.path, dirs_exist_ok=True)
    (project.path / "home").rename(project.path / ".gate")
    return project


def restore_database(stored, folder):
    (folder / ".gate").mkdir(parents=True)
    with closing(sqlite3.connect(folder / ".gate/server.db")) as database:
        database.executescript((stored.path / "server.sql").read_text("utf-8"))
    return folder


def reseal(record, text):
    """Makes the seal cover `text`, as it would had a later version written both."""
    path = record.with_name("envelope.json")
    envelope = json.loads(path.read_bytes())
    old, new = (sha256(data).hexdigest().encode() for data in (record.read_bytes(), text.encode()))
    payload = b64encode(b64decode(envelope["payload"]).replace(old, new)).decode()
    path.write_text(json.dumps(envelope | {"payload": payload, "signatures": []}))


def test_every_case_of_the_baseline_is_paired(stored):
    assert stored.gate("baseline", "--json").json["cases"] == CASES
    agent = stored.path / "advisor.py"
    agent.write_text(agent.read_text().replace("return prompt", 'return "wrong"'))
    done = stored.run()
    assert (done.code, done.json["comparison"]["newly_failing"]) == (1, CASES - 1)


def test_a_case_replays_from_its_recording_without_a_model(stored):
    done = stored.gate("replay", "--json")
    (result,) = done.results
    assert (done.code, result["output"], result["execution"]["hermetic"]) == (
        0,
        "It will rain.",
        True,
    )
    assert [check["name"] for check in result["checks"]] == ["tools", "contains"]


def test_a_windows_checkout_changes_no_case(stored):
    for path in [*stored.path.glob("*.*l"), *stored.path.glob("regressions/*")]:
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    done = stored.run()
    assert (done.json["gate_verdict"], done.json["warnings"]) == ("pass", [])
    assert done.json["comparison"]["paired"] == CASES


def test_a_signed_run_is_authentic_and_a_release(stored):
    found = stored.gate("verify", SIGNED, "--public-key", "gate.pub", "--json").json
    assert (found["authentic"], found["faults"]) == (True, [])
    assert found["releases"].startswith("This is release 1;")


def test_a_run_is_listed_and_rendered_again(stored):
    listed = stored.gate("runs").stdout
    assert all(name in listed for name in ("signed", "unfinished", "uploaded"))
    done = stored.gate("report", SIGNED, "--json", "--artifact-dir", "out")
    assert (done.code, done.json["counts"]["passed"]) == (0, CASES)
    (page,) = stored.path.glob("out/*.html")
    assert all(text in page.read_text("utf-8") for text in ("café", "It will rain.", "forecast"))


def test_the_release_record_goes_on(stored):
    stored.gate("keygen", "--force")
    key = {"GATE_SIGNING_KEY": (stored.path / "gate.key").read_text()}
    assert stored.run("--promote", env=key).code == 0
    first, second = read_lines(stored.path / RELEASES)
    assert (second["sequence"], second["previous"]) == (2, first["digest"])


def test_an_unfinished_run_pays_only_for_what_is_left(stored):
    done = stored.gate("resume", "unfinished", "--json")
    assert (done.code, done.json["counts"]["passed"]) == (0, CASES)
    assert (stored.path / "asked.log").read_text() == "third\n"


def test_the_database_serves_its_run_and_takes_another(stored, tmp_path):
    with running(restore_database(stored, tmp_path / "server")) as server:
        (run_id,) = server.run_ids()
        results = (stored.path / UPLOADED / "results.jsonl").read_bytes()
        assert server.lines(run_id) == results.splitlines()
        verify = ("verify", UPLOADED, "--public-key", "server.pub", "--json")
        found = stored.gate(*verify, env=server.client_env).json
        assert (found["authentic"], found["faults"]) == (True, [])
        assert found["releases"].startswith("This is release 1;")
        assert (
            stored.run("--promote", env=server.client_env).json["reports"]["release"]["sequence"]
            == 2
        )


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("gate-baseline.jsonl", "run"),
        ("regressions/trip.yaml", "run"),
        ("regressions/trip.recording.json", "run"),
        (f"{SIGNED}/run.json", f"report {SIGNED}"),
        (f"{SIGNED}/run.json", "runs signed"),
        (f"{SIGNED}/run.json", f"verify {SIGNED}"),
        (f"{SIGNED}/release.json", f"verify {SIGNED}"),
        (RELEASES, f"verify {SIGNED}"),
        (f"{UNFINISHED}/request.json", "resume unfinished"),
    ],
)
def test_a_file_of_a_later_version_asks_for_an_upgrade(stored, name, command):
    """It also has a key that this version does not know."""
    path = stored.path / name
    text, count = re.subn(
        r'"format": ?\d+', '"new": 1, "format": 99', path.read_text("utf-8"), count=1
    )
    text, in_yaml = re.subn(r"(?m)^version: \d+", "new: 1\nversion: 99", text)
    assert count + in_yaml == 1
    if path.name == "run.json":
        reseal(path, text)
    path.write_text(text, "utf-8")
    done = stored.gate(*command.split())
    assert done.code == 10
    assert path.name in done.output
    assert "upgrade gate-action" in done.output.lower()


def test_a_database_of_a_later_version_asks_for_an_upgrade(stored):
    dump = stored.path / "server.sql"
    later = "UPDATE alembic_version SET version_num = '9999';"
    dump.write_text(dump.read_text("utf-8") + later, "utf-8")
    shutil.rmtree(stored.path / ".gate")
    restore_database(stored, stored.path)
    done = stored.gate("serve", "--port", "0")
    assert (done.code, "Upgrade gate-action" in done.output) == (20, True)


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
def test_a_sample_holds_no_private_key_and_no_machines_path(sample):
    held = b"".join(path.read_bytes() for path in sample.rglob("*") if path.is_file())
    for mark in (b"PRIVATE KEY", b"/tmp/", b"/home/", b"site-packages"):
        assert mark not in held
        assert mark.hex().upper().encode() not in held  # As a blob in the database's dump.
