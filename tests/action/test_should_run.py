import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate_action.pipeline.globs import Globs
from tests.support.project import Project, rows

TRIGGER = {"paths": ["prompts/**", "!prompts/**/*.md"], "labels": ["gate/run"]}
PATHS, LABELS = "changed files matched trigger.paths", "labels matched trigger.labels"
UNMATCHED = "no changed files or labels matched manifest triggers"
UNKNOWN = "cannot tell which files changed"


@pytest.fixture
def gated(project):
    project.write("advisor.py", "def run(prompt): return prompt")
    return project.setup(rows(1), agent={"entrypoint": "advisor:run"}, trigger=TRIGGER)


def ask(project, *args, env=None):
    done = project.gate("should-run", "--json", *args, env=env)
    assert done.code == 0, done.output
    return done.json


def test_the_whole_answer(gated):
    files = ("--changed-file", "./prompts/a.txt", "--changed-file", "docs/b.txt")
    assert ask(gated, *files, "--labels", "bug, gate/run", "--labels", "docs") == {
        "path": "gate.yaml",
        "should_run": True,
        "reason": f"{PATHS} and {LABELS}",
        "changed_files": ["prompts/a.txt", "docs/b.txt"],
        "labels": ["bug", "gate/run", "docs"],
        "checked_path_globs": TRIGGER["paths"],
        "checked_labels": ["gate/run"],
        "matched_paths": [{"pattern": "prompts/**", "file": "prompts/a.txt"}],
        "matched_labels": ["gate/run"],
    }


@pytest.mark.parametrize(
    ("args", "runs", "reason"),
    [
        ("--labels gate/run", True, LABELS),
        ("--changed-file prompts/a.md --changed-file docs/b.txt", False, UNMATCHED),
        ("", False, "no changed files or labels were provided"),
        ("--base origin/main", True, UNKNOWN),
    ],
)
def test_reasons(gated, args, runs, reason):
    answer = ask(gated, *args.split())
    assert (answer["should_run"], answer["reason"]) == (runs, reason)


def test_without_a_trigger_it_runs(project):
    assert ask(project.setup(rows(1)), "--changed-file", "docs/b.txt")["should_run"]


def test_a_ci_job_without_a_range_runs(gated):
    job = {"GITHUB_ACTIONS": "true", "GITHUB_EVENT_NAME": "schedule"}
    assert ask(gated, env=job)["reason"] == UNKNOWN


def test_files_that_the_manifest_names_always_count(project):
    project.write("agent/advisor.py", "def run(prompt): return prompt")
    project.write("data/real.jsonl", rows(1))
    (project.path / "agent/[id].jsonl").symlink_to("../data/real.jsonl")
    suite = {"dataset": "[id].jsonl", "scenarios": ["talks/*.yaml"], "regression_suites": ["cases"]}
    Project(project.path / "agent").setup(
        agent={"entrypoint": "advisor:run"}, suite=suite, trigger={"paths": ["x", "!agent/**"]}
    )
    inside = ("gate.yaml", "advisor.py", "[id].jsonl", "talks/a.yaml", "cases/deep/a.yaml")
    named = ["data/real.jsonl", *(f"agent/{name}" for name in inside)]
    others = ["gate.yaml", "agent/notes.md", "agent/cases.md"]
    files = [f"--changed-file={name}" for name in named + others]
    answer = ask(project, "--manifest", "agent/gate.yaml", *files)
    assert [match["file"] for match in answer["matched_paths"]] == named


def test_git_gives_odd_names_and_both_sides_of_a_rename(gated):
    gated.write("prompts/old.txt", "text")
    gated.commit()
    gated.git("switch", "-qc", "topic")
    gated.git("mv", "prompts/old.txt", "attic.txt")
    gated.write("prompts/menú del día.txt", "sopa")
    gated.commit()
    gated.git("switch", "-q", "main")
    gated.write("prompts/only-on-main.txt", "text")
    gated.commit()
    answer = ask(gated, "--base", "main", "--head", "topic")
    matched = [match["file"] for match in answer["matched_paths"]]
    assert matched == ["prompts/menú del día.txt", "prompts/old.txt"]


def test_a_shallow_clone_cannot_tell_and_a_full_one_can(gated, tmp_path):
    base = gated.commit()
    gated.write("docs/b.txt", "text")
    gated.commit()
    gated.git("clone", "-q", "--depth=1", gated.path.as_uri(), str(tmp_path / "shallow"))
    job = {"GITLAB_CI": "true", "CI_MERGE_REQUEST_DIFF_BASE_SHA": base}
    assert ask(gated, env=job)["reason"] == UNMATCHED
    answer = ask(Project(tmp_path / "shallow"), env=job)
    assert (answer["should_run"], answer["reason"]) == (True, UNKNOWN)


def test_a_base_is_never_an_option_of_git(gated):
    gated.commit()
    assert ask(gated, "--base=--output=written")["reason"] == UNKNOWN
    assert not list(gated.path.glob("written*"))


@pytest.mark.parametrize("glob", ["!", "{a,b}" * 40])
def test_a_bad_glob_is_an_error_at_its_line(project, glob):
    done = project.setup(rows(1), trigger={"paths": [glob]}).gate("should-run")
    assert done.code == 10 and "gate.yaml:" in done.stderr


@pytest.mark.parametrize(
    ("globs", "taken", "left"),
    [
        ("*.md", "a.md .hidden.md", "docs/a.md A.MD"),
        ("**/*.md", "a.md docs/x/a.md", "a.txt"),
        ("prompts", "prompts prompts/x/a", "x/prompts/a prompts2"),
        ("./prompts/*", "prompts/a", "x/prompts/a"),
        ("prompts/**.md", "prompts/a.md prompts/x/y/a.md", "prompts/a.txt a.md"),
        ("src/{a,b/{c,d}}/*.{py,js}", "src/a/x.py src/b/d/x.js", "src/b/x.py src/a/x.go"),
        ("#notes", "#notes", "notes"),
        (r"app/\[id\]/**", "app/[id]/page", "app/i/page"),
        (r"prompts\**", "prompts/x/a", "a"),
        ("!docs/**", "a src/a", "docs/a"),
        ("a/** !a/b/** a/b/keep", "a/x a/b/keep", "a/b/x"),
        (".", "a x/.y", ""),
    ],
)
def test_globs(globs, taken, left):
    match = Globs(globs.split()).match
    assert [path for path in f"{taken} {left}".split() if match(path)] == taken.split()


@pytest.mark.filterwarnings("ignore:Possible (nested )?set:FutureWarning")
@given(st.text("ab/.*?[]{},!\\-# ", max_size=12), st.text("ab/.[", min_size=1, max_size=8))
def test_any_glob_is_refused_or_answers(glob, path):
    try:
        globs = Globs([glob])
    except ValueError:
        return
    assert globs.match(path) in (glob, "**", None)
