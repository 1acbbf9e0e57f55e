import json
import shutil

import pytest

from tests.baselines.test_baselines import ON_MAIN
from tests.support.project import Project, rows


@pytest.fixture(scope="module")
def sharded(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("sharded")).setup(rows(40))
    project.gate("baseline", "update")
    project.setup(rows(33, 7)).commit()
    for index in range(1, 5):
        shard = project.run("--shard", f"{index}/4", "--run-id", index)
        assert (shard.code, shard.json["comparison"]) == (0, None)
        shutil.copytree(shard.run_dir, project.path / "shards" / str(index))
    return project


@pytest.fixture
def project(sharded, tmp_path):
    return Project(shutil.copytree(sharded.path, tmp_path / "repo"))


def merged(project, *indexes):
    return project.gate("merge", "--json", *(f"shards/{index}" for index in indexes))


def assert_incomplete(done, told):
    assert (done.code, done.json["release_gate"]["status"]) == (3, "INCOMPLETE")
    assert told in done.json["failure_reason"]


def test_four_shards_give_the_verdict_and_results_of_one_run(project):
    whole = project.run()
    for done in (merged(project, 3, 1, 4, 2), merged(project, ""), merged(project, "*")):
        assert (done.code, done.results) == (1, whole.results)
        for key in ("release_gate", "counts", "comparison", "warnings", "failure_reason"):
            assert done.json[key] == whole.json[key]
    assert project.gate("verify", done.run_dir).code == 0


def test_a_missing_or_doubled_shard_is_incomplete(project):
    assert_incomplete(merged(project, 1, 2, 4), "1 shard missing: `3/4`")
    assert_incomplete(merged(project, 1, 2, 3, 4, 2), "more than once: `2/4`")
    assert merged(project, "none").code == 10


def test_an_unfinished_or_edited_shard_is_incomplete(project):
    (project.path / "shards/1/run.json").unlink()
    results = project.path / "shards/2/results.jsonl"
    results.write_bytes(results.read_bytes().replace(b"right", b"other"))
    done = merged(project, "")
    assert_incomplete(done, "`shards/1` did not finish")
    assert_incomplete(done, "`shards/2` is not as it was sealed")


@pytest.mark.parametrize(
    ("options", "told"),
    [
        (("--shard", "4/4", "--ci-commit", "f" * 40), "one commit"),
        (("--shard", "4/4", "--max-score-drop", "0.5"), "one configuration"),
        (("--shard", "4/5"), "different ways"),
        (("--shard", "4/4", "--where", "id=case-none"), "appeared in no shard"),
        ((), "is not a shard"),
    ],
)
def test_a_shard_of_another_run_is_incomplete(project, options, told):
    other = project.run(*options).run_dir
    assert_incomplete(project.gate("merge", "--json", "shards/[123]", other), told)


def test_a_merge_takes_its_options_from_the_shards_or_its_own_flags(project):
    def levels(*args):
        done = project.gate("merge", "--json", *args)
        decision = json.loads((done.run_dir / "run.json").read_text())["decision"]
        return [drop["level"] for drop in decision["comparison"]["score_drops"]]

    assert levels("shards", "--max-score-drop", 0.15) == ["fail"]
    assert levels(project.run("--shard", "1/1", "--max-score-drop", 0.15).run_dir) == ["fail"]
    assert levels("shards") == ["warn"]


def test_whole_runs_beside_the_shards_are_passed_over(project):
    assert merged(project, "../.gate/runs").json["comparison"]["newly_failing"] == 7
    assert merged(project, "../.gate/runs").code == 1


def test_doubled_shards_refresh_no_baseline(project):
    project.setup(rows(2), baseline={"refresh": "propose", "file": "new.jsonl"})
    shard = project.run("--shard", "1/1").run_dir
    project.gate("merge", shard, shard, *ON_MAIN)
    assert not (project.path / "new.jsonl").exists()
    project.gate("merge", shard, *ON_MAIN)
    assert (project.path / "new.jsonl").exists()


def test_an_empty_shard_does_not_block(project):
    project.setup(rows(1))
    shards = [project.run("--shard", f"{index}/2") for index in (1, 2)]
    assert [shard.code for shard in shards] == [0, 0]
    assert project.gate("merge", *(shard.run_dir for shard in shards)).code == 0
