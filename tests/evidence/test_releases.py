import json

import pytest

from tests.support.project import read_lines, rows

RECORD = ".gate/releases/advisor.jsonl"


def test_concurrent_promotions_make_one_chain(project, signing):
    started = [project.start("run", "--json", "--promote", env=signing) for _ in range(8)]
    runs = [project.finish(process) for process in started]
    chain = read_lines(project.path / RECORD)
    assert {entry["run_id"] for entry in chain} == {r.json["candidate"]["run_id"] for r in runs}
    assert [entry["sequence"] for entry in chain] == list(range(1, 9))
    assert [entry["previous"] for entry in chain] == [None] + [e["digest"] for e in chain[:-1]]
    found = project.gate("verify", runs[0].run_dir, "--public-key", "gate.pub")
    assert (found.code, "chain of 8 holds" in found.stdout) == (0, True)


def test_promoting_a_run_again_adds_nothing(project, signing):
    run_id = project.run("--promote", env=signing).json["candidate"]["run_id"]
    assert project.gate("resume", run_id, "--promote", env=signing).code == 0
    assert len(read_lines(project.path / RECORD)) == 1


def test_only_a_passing_whole_signed_run_is_released(project, signing):
    assert project.run("--promote").code == 20
    project.run("--promote", "--case", "case-1", env=signing)
    project.run("--promote", "--ci-event", "pull_request", env=signing)
    assert project.setup(rows(1, 1)).run("--promote", env=signing).code == 1
    assert not (project.path / RECORD).exists()


@pytest.mark.parametrize(
    ("change", "told"),
    [
        (lambda r: [r[0].replace(b'"commit":""', b'"commit":"a"'), *r[1:]], "release 1 was edited"),
        (lambda r: r[1:], "release 2 does not follow"),
        (lambda r: r[:-1], "release 3, this run's, is missing"),
        (lambda r: [r[1], r[0], r[2]], "does not follow"),
    ],
)
def test_a_changed_record_is_caught(project, signing, change, told):
    *_, last = [project.run("--promote", env=signing) for _ in range(3)]
    path = project.path / RECORD
    path.write_bytes(b"".join(change(path.read_bytes().splitlines(keepends=True))))
    found = project.gate("verify", last.run_dir)
    assert (found.code, told in found.stdout) == (1, True)


@pytest.mark.parametrize("options", [[], ["--promote"]])
def test_an_edited_run_is_neither_reported_nor_released(project, signing, options):
    folder = project.setup(rows(1, 1)).run(env=signing).run_dir
    record = json.loads((folder / "run.json").read_text())
    record["decision"] |= {"status": "PASS", "gate_verdict": "pass", "exit_code": 0}
    (folder / "run.json").write_text(json.dumps(record))
    done = project.gate("resume", folder.name, *options, env=signing)
    assert (done.code, "run.json was edited" in done.output) == (10, True)
    assert not (project.path / RECORD).exists()


def test_a_run_that_another_key_signed_is_not_released(project, signing):
    folder = project.run(env=signing).run_dir
    project.gate("keygen", "other")
    other = {"GATE_SIGNING_KEY": (project.path / "other/gate.key").read_text()}
    done = project.gate("resume", folder.name, "--promote", env=other)
    assert (done.code, "valid for this key" in done.output) == (20, True)
    assert not (project.path / RECORD).exists()


def test_a_receipt_is_checked_away_from_its_record(project, signing):
    first, second = (project.run("--promote", env=signing).run_dir for _ in range(2))
    (project.path / RECORD).unlink()
    assert "claims to be release 1" in project.gate("verify", first).stdout
    receipt = (first / "release.json").read_text()
    (first / "release.json").write_text(receipt.replace('"sequence": 1', '"sequence": 7'))
    (second / "release.json").write_text(receipt)
    for folder, told in {first: "release 7 was edited", second: "of another run"}.items():
        found = project.gate("verify", folder)
        assert (found.code, told in found.stdout) == (1, True)


def test_a_missing_or_mistaken_key_gets_a_fix_that_can_be_followed(project, signing):
    done = project.run(env={"GATE_SIGNING_KEY": "gate.key"})
    assert "not to its path" in done.stderr and "[SECRET]" not in done.stderr
    done = project.gate("resume", project.run().run_dir.name, "--promote", env=signing)
    assert done.code == 20 and "run the gate again" in done.output
