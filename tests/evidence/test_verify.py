import base64
import hashlib
import json

import pytest
from cryptography.hazmat.primitives.serialization import load_pem_public_key
from securesystemslib.dsse import Envelope
from securesystemslib.signer import SSlibKey

from tests.evidence.test_merkle import path_of, tree_hash
from tests.support.project import rows


def rewrite(folder, change):
    path = folder / "results.jsonl"
    path.write_bytes(b"".join(change(path.read_bytes().splitlines(keepends=True))))


def test_keygen_keeps_the_key_private_and_never_overwrites_it(project, signing):
    assert (project.path / "gate.key").stat().st_mode & 0o777 == 0o600
    assert project.gate("keygen").code == 10
    assert (project.path / "gate.key").read_text() == signing["GATE_SIGNING_KEY"]


def test_git_leaves_a_new_key_out(project):
    project.git("init")
    project.write(".gitignore", "*.log")
    for _ in range(2):
        assert project.gate("keygen", "--force").code == 0
    assert (project.path / ".gitignore").read_text().split() == ["*.log", "gate.key"]
    assert "gate.key" not in project.git("status", "-s")


def test_authentic_is_said_only_against_a_supplied_key(project, signing):
    folder = project.run(env=signing).run_dir
    alone = project.gate("verify", folder)
    keyed = project.gate("verify", folder, "--public-key", "gate.pub")
    assert (alone.code, "is authentic" in alone.stdout) == (0, False)
    assert (keyed.code, "is authentic" in keyed.stdout) == (0, True)
    project.gate("keygen", "other")
    other = project.gate("verify", folder, "--public-key", "other/gate.pub")
    assert (other.code, "is authentic" in other.stdout) == (1, False)


def test_an_unsigned_run_says_so_and_fails_against_a_key(project, signing):
    run = project.run()
    assert "unsigned" in [notice["code"] for notice in run.json["notices"]]
    alone = project.gate("verify", run.run_dir)
    assert (alone.code, "unsigned" in alone.stdout) == (0, True)
    assert project.gate("verify", run.run_dir, "--public-key", "gate.pub").code == 1


def test_a_bad_key_is_an_error_that_does_not_show_it(project, signing):
    run = project.run(env={"GATE_SIGNING_KEY": "not-a-key-at-all"})
    assert (run.code, run.json["gate_verdict"]) == (20, "error")
    assert "not-a-key-at-all" not in run.output


def test_another_implementation_verifies_the_envelope(project, signing):
    commit = project.commit()
    folder = project.run(env=signing).run_dir
    envelope = Envelope.from_dict(json.loads((folder / "envelope.json").read_text()))
    public = load_pem_public_key((project.path / "gate.pub").read_bytes())
    assert envelope.verify([SSlibKey.from_crypto(public, next(iter(envelope.signatures)))], 1)

    def digest(path):
        return hashlib.sha256(path.read_bytes()).hexdigest()

    statement = json.loads(envelope.payload)
    predicate = statement["predicate"]
    assert statement["_type"] == "https://in-toto.io/Statement/v1"
    assert statement["subject"][0]["digest"]["sha256"] == digest(folder / "run.json")
    assert (predicate["verdict"], predicate["commit"]) == ("pass", commit)
    assert predicate["digests"]["manifest"] == digest(project.path / "gate.yaml")
    assert predicate["digests"]["dataset"] == digest(project.path / "golden.jsonl")
    lines = (folder / "results.jsonl").read_bytes().splitlines()
    assert predicate["digests"]["results"] == tree_hash(lines).hex()


@pytest.mark.parametrize(
    ("change", "told"),
    [
        (
            lambda r: [r[0], r[1].replace(b"right", b"wrong"), *r[2:]],
            "line 2 of results.jsonl (case `case-1`) was edited",
        ),
        (lambda r: r[:2] + r[3:], "the row sealed as line 3 of results.jsonl was dropped"),
        (lambda r: r[:-1], "the row sealed as line 5 of results.jsonl was dropped"),
        (lambda r: [*r, r[0]], "line 6 of results.jsonl (case `case-0`) was repeated"),
        (lambda r: [*r, b"\xff\n"], "line 6 of results.jsonl was added"),
        (
            lambda r: [r[1], r[0], *r[2:]],
            "line 2 of results.jsonl (case `case-0`) was reordered: it was sealed as line 1",
        ),
    ],
)
def test_a_changed_row_is_named(project, signing, change, told):
    folder = project.run(env=signing).run_dir
    rewrite(folder, change)
    found = project.gate("verify", folder, "--public-key", "gate.pub", "--json")
    assert (found.code, found.json["faults"], found.json["authentic"]) == (1, [told], False)


@pytest.mark.parametrize("name", ["run.json", "envelope.json", "results.jsonl"])
@pytest.mark.parametrize("content", [None, b"", b"[1"])
def test_a_missing_or_broken_file_is_a_mismatch(project, signing, name, content):
    path = project.run(env=signing).run_dir / name
    path.unlink() if content is None else path.write_bytes(content)
    assert project.gate("verify", path.parent).code == 1


def test_a_forged_verdict_fails_even_with_a_statement_to_match(project, signing):
    folder = project.setup(rows(1, 1)).run(env=signing).run_dir
    honest = (folder / "run.json").read_bytes()
    forged = honest.replace(b'"FAIL"', b'"PASS"')
    (folder / "run.json").write_bytes(forged)
    assert "run.json was edited" in project.gate("verify", folder).stdout

    envelope = json.loads((folder / "envelope.json").read_text())
    digests = (hashlib.sha256(record).hexdigest().encode() for record in (honest, forged))
    payload = base64.b64decode(envelope["payload"]).replace(*digests)
    envelope["payload"] = base64.b64encode(payload).decode()
    (folder / "envelope.json").write_text(json.dumps(envelope))
    assert project.gate("verify", folder, "--public-key", "gate.pub").code == 1


def test_one_row_is_proved_without_the_rest(project, signing):
    folder = project.run(env=signing).run_dir
    lines = (folder / "results.jsonl").read_bytes().splitlines()
    rewrite(folder, lambda r: [r[3]])
    ask = ("verify", folder, "--public-key", "gate.pub", "--json", "--case")
    found = project.gate(*ask, "case-3")
    assert (found.code, found.json["authentic"]) == (0, True)
    assert found.json["proof"]["path"] == path_of(3, lines)
    assert project.gate(*ask, "case-2").code == 1
    rewrite(folder, lambda r: [r[0].replace(b"right", b"wrong")])
    assert project.gate(*ask, "case-3").code == 1
